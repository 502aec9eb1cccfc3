package server_test

import (
	"slices"
	"strings"
	"testing"

	"github.com/getkin/kin-openapi/openapi3"

	"github.com/sagalog/sagalog/internal/test/testenv"
)

// Other tests hold the OpenAPI file against the handler.
func TestRoutesAndTheirKeysKeepTheirPromises(t *testing.T) {
	var offered []string
	for path, item := range spec().Paths.Map() {
		for method, op := range item.Operations() {
			route := method + " " + path
			offered = append(offered, route)
			for _, p := range slices.Concat(item.Parameters, op.Parameters) {
				if p.Value.In != openapi3.ParameterInPath {
					offered = append(offered, route+" "+p.Value.In+" "+p.Value.Name)
				}
			}
			bodies := map[string]openapi3.Content{}
			if op.RequestBody != nil {
				bodies["takes"] = op.RequestBody.Value.Content
			}
			for status, response := range op.Responses.Map() {
				if strings.HasPrefix(status, "2") {
					bodies["gives"] = response.Value.Content
				}
			}
			for direction, content := range bodies {
				for _, media := range content {
					offered = append(offered, keys(route+" "+direction+" ", media.Schema)...)
				}
			}
		}
	}
	for name, schema := range spec().Components.Schemas {
		offered = append(offered, keys(name, &openapi3.SchemaRef{Value: schema.Value})...)
	}
	testenv.Promised(t, "routes.txt", offered)
}

// keys lists the members of a schema, as far as the schemas that have names.
func keys(at string, ref *openapi3.SchemaRef) (all []string) {
	switch {
	case ref == nil:
		return nil
	case ref.Ref != "":
		return []string{strings.TrimSpace(at) + " " + strings.TrimPrefix(ref.Ref, "#/components/schemas/")}
	case ref.Value.Items != nil:
		return keys(at+"[]", ref.Value.Items)
	case len(ref.Value.Properties) == 0:
		return []string{strings.Join(append(strings.Fields(at), ref.Value.Type.Slice()...), " ")}
	}
	for name, member := range ref.Value.Properties {
		all = append(all, keys(at+"."+name, member)...)
	}
	return all
}
