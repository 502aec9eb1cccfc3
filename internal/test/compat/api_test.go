package compat_test

import (
	"fmt"
	"go/importer"
	"go/token"
	"go/types"
	"io"
	"os"
	"os/exec"
	"slices"
	"strings"
	"testing"

	"github.com/sagalog/sagalog/internal/test/testenv"
)

func TestTheGoAPIKeepsItsPromises(t *testing.T) {
	list := exec.CommandContext(t.Context(), "go", "list", "-export", "-f", `{{if ne .Name "main"}}{{.ImportPath}} {{.Export}}{{end}}`, "./...")
	list.Dir, list.Stderr = testenv.Root(), os.Stderr
	out, err := list.Output()
	testenv.Must(t, err)
	compiled := map[string]string{}
	for line := range strings.Lines(string(out)) {
		if path, file, ok := strings.Cut(strings.TrimSpace(line), " "); ok && !strings.Contains(path, "/internal/") {
			compiled[path] = file
		}
	}
	packages := importer.ForCompiler(token.NewFileSet(), "gc", func(path string) (io.ReadCloser, error) { return os.Open(compiled[path]) })
	var offered []string
	for path := range compiled {
		pkg, err := packages.Import(path)
		testenv.Must(t, err)
		for _, name := range pkg.Scope().Names() {
			if token.IsExported(name) {
				offered = append(offered, declarations(pkg.Name()+"."+name, pkg.Scope().Lookup(name))...)
			}
		}
	}
	testenv.Promised(t, "go-api.txt", offered)
}

// only names the one method of an interface that its comment makes part of the API.
var only = map[string]string{"sagalog.Store": "Close", "anchor.Anchor": "String"}

// declarations describes an exported name and, for a type, its fields and methods.
func declarations(name string, object types.Object) []string {
	switch object := object.(type) {
	case *types.Const:
		return []string{fmt.Sprintf("%s const %s = %s", name, spell(object.Type()), object.Val().ExactString())}
	case *types.Var:
		return []string{name + " var " + spell(object.Type())}
	case *types.Func:
		return []string{name + " " + spell(object.Type())}
	}
	lines, receiver := []string{name + " type"}, object.Type()
	switch shape := receiver.Underlying().(type) {
	case *types.Struct:
		for i, field := range slices.Collect(shape.Fields()) {
			if field.Exported() {
				lines = append(lines, strings.TrimSpace(fmt.Sprintf("%s.%s %s %s", name, field.Name(), spell(field.Type()), shape.Tag(i))))
			}
		}
	case *types.Basic:
		lines[0] += " " + spell(shape)
	}
	if !types.IsInterface(receiver) {
		receiver = types.NewPointer(receiver)
	}
	for method := range types.NewMethodSet(receiver).Methods() {
		if m := method.Obj(); m.Exported() && (only[name] == "" || only[name] == m.Name()) {
			lines = append(lines, fmt.Sprintf("%s.%s %s", name, m.Name(), spell(m.Type())))
		}
	}
	return lines
}

func spell(t types.Type) string { return types.TypeString(unnamed(t), (*types.Package).Name) }

// unnamed drops the names of a function's parameters, which no program relies on.
func unnamed(t types.Type) types.Type {
	f, ok := t.(*types.Signature)
	if !ok {
		return t
	}
	strip := func(list *types.Tuple) *types.Tuple {
		var all []*types.Var
		for v := range list.Variables() {
			all = append(all, types.NewParam(token.NoPos, nil, "", unnamed(v.Type())))
		}
		return types.NewTuple(all...)
	}
	return types.NewSignatureType(nil, nil, nil, strip(f.Params()), strip(f.Results()), f.Variadic())
}
