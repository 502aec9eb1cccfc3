package server_test

import (
	"slices"
	"strings"
	"testing"

	"github.com/getkin/kin-openapi/openapi3"
)

func TestEachAPIRouteTakesExactlyTheQueryKeysThatItDescribes(t *testing.T) {
	t.Parallel()
	r := startSQLite(t)
	for _, route := range r.Routes() {
		if route.Fail != nil {
			continue
		}
		request := route.Method + " " + strings.NewReplacer("{id}", "s", "{seq}", "2").Replace(route.Path)
		who := approver
		if len(route.Roles) > 0 && route.Roles[0] == roles[agent] {
			who = agent
		}
		r.do(who, request+"?owner=x", "").want(400, "code", "invalid").has(`\"owner\"`)
		var described []string
		for _, p := range operationOf(request).Parameters {
			if p.Value.In == openapi3.ParameterInQuery {
				described = append(described, p.Value.Name)
			}
		}
		if !slices.Equal(slices.Sorted(slices.Values(described)), slices.Sorted(slices.Values(route.Query))) {
			t.Errorf("%s takes %q, and the file names %q", request, route.Query, described)
		}
	}
}

func TestNoPartOfAQueryIsIgnored(t *testing.T) {
	t.Parallel()
	r := startSQLite(t)
	for query, cause := range map[string]string{"Tool=a": "Tool", "owner": "owner", "tool=a&tool=b": "only once", "tool=%zz": "%zz", "tool=a;b": "semicolon"} {
		r.get(auditor, "/v1/sagas?"+query).want(400).has(cause)
	}
	r.get(auditor, "/v1/sagas?status=running&status=undone").want(200)
	r.get(auditor, "/sagas?utm_source=chat").want(200)
}
