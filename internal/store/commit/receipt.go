package commit

import (
	"bytes"
	"slices"
	"strconv"
	"strings"

	"github.com/sagalog/sagalog/internal/store"
)

// receipts returns a receipt for each request that has Once and was not refused, and those
// that name writers. They are sorted by key, so that two writers cannot deadlock.
func (q *Queue) receipts(group []*waiter) (all []store.Receipt) {
	for _, w := range group {
		all = append(all, w.writerReceipts()...)
		if w.Once == nil || w.refusal != nil {
			continue
		}
		seqs := make([]string, len(w.Entries))
		for i := range w.Entries {
			seqs[i] = strconv.FormatInt(w.Entries[i].Seq, 10)
		}
		all = append(all, store.Receipt{Key: *w.Once, Time: q.now(), Note: strings.Join(seqs, " ")})
	}
	slices.SortFunc(all, func(a, b store.Receipt) int { return bytes.Compare(a.Key[:], b.Key[:]) })
	return all
}

// ReceiptSeqs returns the seq of each entry of a request, from the note of its
// receipt. A damaged note gives 0, which no entry has.
func ReceiptSeqs(note string) (seqs []int64) {
	for field := range strings.FieldsSeq(note) {
		seq, _ := strconv.ParseInt(field, 10, 64)
		seqs = append(seqs, seq)
	}
	return seqs
}
