package evidence

import (
	"strings"
	"testing"
)

func (s *site) lacks(text, part string) {
	s.Helper()
	if strings.Contains(text, part) {
		s.Errorf("%q is in:\n%s", part, text)
	}
}

func TestAcknowledgingACleanSagaSaysThatThereIsNoForgery(t *testing.T) {
	eachStore(t, func(s *site) {
		(&program{site: s}).begin("a")
		out := s.exits(2, "acknowledge", "a")
		s.has(out, "there is no forgery to acknowledge")
		s.lacks(out, "already decided")
	})
}

func TestACallWithAForgedApprovalIsShownAsWaiting(t *testing.T) {
	eachStore(t, func(s *site) {
		(&program{site: s}).begin("a")
		s.forge(s.approval("a"))
		out := s.exits(1, "show", "a")
		s.has(out, "<- WAITING", "this entry is forged")
		s.lacks(out, "NOT YET RUN")
	})
}

func TestAfterAnAdoptionTheMessagesLeadToResolve(t *testing.T) {
	eachStore(t, func(s *site) {
		s.newKey("first")
		(&program{site: s}).begin("a")
		s.seal()
		s.has(s.run("adopt", "--anchor", s.anchor, "--pubkey", s.keyFile()+".pub"),
			"sagalog resolve a 6 --anchor ", "first.anchor", " --pubkey ", "first.key.pub")
		out := s.exits(2, "approve", "a", "4")
		s.has(out, "in doubt", "`sagalog resolve` and the seq 6")
		s.lacks(out, "already decided")
	})
}
