package sagalog_test

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"math"
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/sagalog/sagalog"
)

// returning is a tool that has no effect, and returns what it is given.
func returning[Out any](out Out, err error) *sagalog.Tool[int, Out] {
	return sagalog.NewTool("look", func(context.Context, int) (Out, error) { return out, err }).ReadOnly()
}

// sameOnReplay runs a body that looks at something and then waits for approval. It
// requires that the first run and the replay both see want.
func (s *shop) sameOnReplay(want string, see func(context.Context) string) {
	s.Helper()
	var seen []string
	body := func(ctx context.Context) error {
		seen = append(seen, see(ctx))
		return calls(nil, s.wire())(ctx)
	}
	s.wantIs(s.run(body), sagalog.ErrWaiting)
	s.approve()
	must(s, s.run(body))
	if !slices.Equal(seen, []string{want, want}) {
		s.Errorf("the runs saw %q, want %q in both", seen, want)
	}
}

func TestTheFirstRunSeesTheValueThatAReplayWill(t *testing.T) {
	eachShop(t, func(s *shop) {
		s.sameOnReplay("float64 3", func(ctx context.Context) string {
			m, _ := returning(map[string]any{"n": 3}, nil).Call(ctx, 1)
			return fmt.Sprintf("%T %[1]v", m["n"])
		})
	})
}

func TestNobodyIsAskedAfterAResultThatCannotBeReplayed(t *testing.T) {
	t.Parallel()
	for want, look := range map[string]func(context.Context) error{
		"digest": func(ctx context.Context) error { _, err := returning(math.NaN(), nil).Call(ctx, 1); return err },
		"hidden": func(ctx context.Context) error {
			_, err := returning(struct{ hidden int }{1}, nil).Call(ctx, 1)
			return err
		},
	} {
		t.Run(want, func(t *testing.T) {
			eachShop(t, func(s *shop) {
				err := s.run(func(ctx context.Context) error {
					must(s, look(ctx))
					return calls(nil, s.wire())(ctx)
				})
				if s.wantIs(err, sagalog.ErrRefused); !strings.Contains(err.Error(), want) {
					s.Errorf("the error does not give the cause: %v", err)
				}
				s.wantPhases("STARTED INTENT EXECUTED REFUSED ABORTED")
			})
		})
	}
}

type declined struct {
	code  int
	Limit int `json:"limit"`
}

func (d *declined) Error() string { return fmt.Sprint("declined with code ", d.code) }

func TestAReplayFindsInAnErrorWhatTheFirstRunDid(t *testing.T) {
	t.Parallel()
	_, missing := os.Open("no such file")
	for want, failure := range map[string]error{
		"code 51, limit 200":    fmt.Errorf("charge: %w", &declined{51, 200}),
		"no such file, missing": missing,
		"boom":                  errors.Join(errors.New("first"), errBoom),
		"nothing":               errors.New("card 42: not approved"),
	} {
		t.Run(want, func(t *testing.T) {
			eachShop(t, func(s *shop) {
				s.sameOnReplay(want, func(ctx context.Context) string {
					_, err := returning(0, failure).Call(ctx, 1)
					if d, ok := errors.AsType[*declined](err); ok {
						return fmt.Sprintf("code %d, limit %d", d.code, d.Limit)
					} else if p, ok := errors.AsType[*fs.PathError](err); ok && errors.Is(err, fs.ErrNotExist) {
						return p.Path + ", missing"
					} else if errors.Is(err, errBoom) {
						return "boom"
					} else if errors.Is(err, sagalog.ErrRejected) {
						return "a rejection"
					}
					return "nothing"
				})
			})
		})
	}
}

func TestABodyThatFailsBeforeItsRecordedCallsUndoesNothing(t *testing.T) {
	eachShop(t, func(s *shop) {
		body := calls(nil, s.tool("a"), s.wire())
		s.wantIs(s.run(body), sagalog.ErrWaiting)
		s.approve()
		s.wantIs(s.run(calls(errBoom, s.tool("a"))), sagalog.ErrDiverged, errBoom)
		s.wantIs(s.run(func(context.Context) error { panic("oops") }), sagalog.ErrDiverged)
		must(s, s.run(body))
		s.wantEffects("a 1", "wire 2")
	})
}
