package server

import "github.com/sagalog/sagalog/server/internal/web"

func (s *Server) Routes() []web.Route { return s.routes }
