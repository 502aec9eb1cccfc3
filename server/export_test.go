package server

import (
	"time"

	"github.com/sagalog/sagalog/server/internal/web"
)

func (s *Server) Routes() []web.Route { return s.routes }

// SetBudget must come before the first request.
func (s *Server) SetBudget(size int64, wait time.Duration) {
	s.budget = newBudget(size, s.backend.Engine)
	s.budget.wait = wait
}
