package saga

import (
	"crypto/sha256"
	"time"

	"github.com/sagalog/sagalog/chain"
)

// A pairing matches outcomes to intents. Appended entries do not say which
// belong together, so an outcome goes to the newest open intent with the same
// tool and input or, if it does not repeat the input, with the same tool.
type pairing struct {
	open    map[int64]time.Time
	byInput map[call][]int64
	byTool  map[string][]int64
}

type call struct {
	tool  string
	input [sha256.Size]byte
}

func (p *pairing) add(e *chain.Entry) Line {
	if p.open == nil {
		*p = pairing{map[int64]time.Time{}, map[call][]int64{}, map[string][]int64{}}
	}
	switch e.Phase {
	case PhaseIntent:
		key := call{e.ToolName, sha256.Sum256(e.Input)}
		p.open[e.Seq] = e.Time
		p.byInput[key] = append(p.byInput[key], e.Seq)
		p.byTool[key.tool] = append(p.byTool[key.tool], e.Seq)
	case PhaseExecuted, PhaseFailed:
		key := call{e.ToolName, sha256.Sum256(e.Input)}
		seq, sameInput := newestOpen(p, p.byInput, key)
		ok := sameInput
		if !ok {
			seq, ok = newestOpen(p, p.byTool, key.tool)
		}
		if ok {
			line := Line{Call: seq, Took: max(0, e.Time.Sub(p.open[seq])), SameInput: sameInput}
			delete(p.open, seq)
			newestOpen(p, p.byInput, key)
			newestOpen(p, p.byTool, key.tool)
			return line
		}
	}
	return Line{}
}

// newestOpen also drops the calls that have ended from the top of the stack.
func newestOpen[K comparable](p *pairing, stacks map[K][]int64, key K) (int64, bool) {
	for stack := stacks[key]; len(stack) > 0; stack = stack[:len(stack)-1] {
		if seq := stack[len(stack)-1]; p.isOpen(seq) {
			stacks[key] = stack
			return seq, true
		}
	}
	delete(stacks, key)
	return 0, false
}

func (p *pairing) isOpen(seq int64) bool {
	_, ok := p.open[seq]
	return ok
}
