package sagalog_test

import (
	"context"
	"errors"
	"testing"

	"github.com/sagalog/sagalog"
)

func TestABodyThatAnotherProcessHasOvertakenIsNotTakenForDiverged(t *testing.T) {
	eachShop(t, func(s *shop) {
		body := calls(nil, s.tool("a"))
		err := s.run(func(ctx context.Context) error {
			must(s, s.process().Run(s.Context(), "s", body))
			return body(ctx)
		})
		if !errors.Is(err, sagalog.ErrSuspended) || errors.Is(err, sagalog.ErrDiverged) {
			s.Errorf("got %v", err)
		}
		must(s, s.run(body))
		s.wantEffects("a 1")
	})
}
