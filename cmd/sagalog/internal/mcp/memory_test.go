package mcp_test

import (
	"encoding/json"
	"fmt"
	"os"
	"slices"
	"strings"
	"sync"
	"testing"

	"pgregory.net/rapid"

	"github.com/sagalog/sagalog/internal/test/testenv"
)

// graph returns the server's file, without the order of its lines.
func (w *world) graph() string {
	file, err := os.ReadFile(w.path("memory.jsonl"))
	testenv.Must(w, err)
	return strings.Join(slices.Sorted(strings.SplitSeq(string(file), "\n")), "\n")
}

func entity(name string, observations ...string) object {
	return object{"name": name, "entityType": "thing", "observations": append([]string{}, observations...)}
}

func TestAnyChangesToTheGraphAreUndone(t *testing.T) {
	w := newWorld(t)
	server := reference(t, "memory")
	s, undo := w.connect(newClient(nil), server, "--preset", "memory"), w.undoer("memory", server)
	name := rapid.SampledFrom([]string{"depot", "Zürich", "order"})
	facts := rapid.SliceOfN(rapid.SampledFrom([]string{"x", "y", "z"}), 0, 3)
	list := func(item func(*rapid.T) object) *rapid.Generator[[]object] {
		return rapid.SliceOfN(rapid.Custom(item), 0, 3)
	}
	entities := list(func(t *rapid.T) object { return entity(name.Draw(t, "name"), facts.Draw(t, "facts")...) })
	relations := list(func(t *rapid.T) object {
		return object{"from": name.Draw(t, "from"), "to": name.Draw(t, "to"), "relationType": "near"}
	})
	observations := func(key string) *rapid.Generator[[]object] {
		return list(func(t *rapid.T) object {
			return object{"entityName": name.Draw(t, "name"), key: facts.Draw(t, "facts")}
		})
	}
	tools := []struct {
		name, key string
		value     *rapid.Generator[any]
	}{
		{"create_entities", "entities", entities.AsAny()},
		{"create_relations", "relations", relations.AsAny()},
		{"add_observations", "observations", observations("contents").AsAny()},
		{"delete_entities", "entityNames", rapid.SliceOfN(name, 0, 2).AsAny()},
		{"delete_observations", "deletions", observations("observations").AsAny()},
		{"delete_relations", "relations", relations.AsAny()},
	}
	runs := 0
	testenv.Check(t, func(t *rapid.T) {
		runs++
		w.write("memory.jsonl", "")
		s.saga = fmt.Sprint("set-up-", runs)
		s.call("create_entities", object{"entities": entities.Draw(t, "entities")})
		s.call("create_relations", object{"relations": relations.Draw(t, "relations")})
		want := w.graph()
		s.saga = fmt.Sprint("run-", runs)
		for range rapid.IntRange(1, 8).Draw(t, "calls") {
			tool := tools[rapid.IntRange(0, len(tools)-1).Draw(t, "tool")]
			args := object{tool.key: tool.value.Draw(t, tool.name)}
			if answer, ok := s.try(tool.name, args); !ok && !strings.Contains(answer, "not found") {
				t.Fatalf("%s: %s", tool.name, answer)
			}
		}
		if left, got := undo(s.saga), w.graph(); left != nil || got != want {
			t.Fatalf("got\n%s\nwant\n%s\nleft %+v", got, want, left)
		}
	})
}

func TestTheMemoryPresetAvoidsTheServersTraps(t *testing.T) {
	w := newWorld(t)
	server := reference(t, "memory")
	w.write("memory.jsonl", `{"type":"entity","name":"depot","entityType":"place","observations":["x","y"]}
{"type":"entity","name":"van","entityType":"thing","observations":[]}
{"type":"relation","from":"van","to":"depot","relationType":"at"}
{"type":"relation","from":"depot","to":"new-0","relationType":"expects"}`)
	want := w.graph()
	s := w.connect(newClient(nil), server, "--preset", "memory", "--saga", "s")
	var creates sync.WaitGroup
	for i := range 10 {
		creates.Go(func() {
			s.try("create_entities", object{"entities": []object{entity("depot"), entity(fmt.Sprint("new-", i))}})
		})
	}
	creates.Wait()
	var graph struct{ Entities []object }
	if testenv.Must(t, json.Unmarshal([]byte(s.call("read_graph", object{})), &graph)); len(graph.Entities) != 12 {
		t.Fatalf("ten parallel creates left %d entities, want 12", len(graph.Entities))
	}
	s.call("delete_observations", object{"deletions": []object{{"entityName": "depot", "observations": []string{"x", "never there"}}}})
	s.call("delete_relations", object{"relations": []object{{"from": "van", "to": "depot", "relationType": "never there"}}})
	s.call("delete_entities", object{"entityNames": []string{"van", "never there"}})
	s.end()

	other := w.connect(newClient(nil), server)
	other.call("add_observations", object{"observations": []object{{"entityName": "new-3", "contents": []string{"a person's"}}}})
	// The entity is back, and its relation is not.
	other.call("create_entities", object{"entities": []object{entity("van")}})
	other.end()
	w.match(w.undo(1, "memory", server), "delete_entities  undo failed.*create_entities  undo failed.*has changed since.*Left behind: 2 calls")
	w.match(w.graph(), "a person's")
	if w.undo(0, "memory", server, "--force"); w.graph() != want {
		t.Errorf("got\n%s\nwant\n%s", w.graph(), want)
	}
}

func TestADraftedPolicyHoldsWhatTheServerDoesNotCallReadOnly(t *testing.T) {
	w := newWorld(t)
	cmd, _ := w.command(append([]string{"policy", "draft", "--"}, reference(t, "memory")...)...)
	draft, err := cmd.Output()
	testenv.Must(t, err)
	w.match(w.run(0, "policy", "check", w.write("p.yaml", string(draft))), `create_entities  approve\n.*read_graph  read-only\n.*\(others\)  approve`)
}
