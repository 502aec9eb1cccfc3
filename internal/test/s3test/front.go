package s3test

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"testing"

	"github.com/sagalog/sagalog/internal/test/testenv"
)

// Front returns the URL of a mock on loopback, which plays a service that differs
// from MinIO. It passes on each request that answer has not answered.
func (s *Server) Front(t testing.TB, answer func(http.ResponseWriter, *http.Request) (answered bool)) string {
	t.Helper()
	target, err := url.Parse(s.URL)
	testenv.Must(t, err)
	proxy := httputil.NewSingleHostReverseProxy(target) // it keeps the Host, which is signed
	proxy.Transport = &http.Transport{DisableKeepAlives: true}
	front := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if !answer(w, r) {
			proxy.ServeHTTP(w, r)
		}
	}))
	t.Cleanup(front.Close)
	return front.URL
}

// Refuse answers with an error of S3.
func Refuse(w http.ResponseWriter, status int, code string) {
	w.WriteHeader(status)
	fmt.Fprintf(w, "<Error><Code>%s</Code><Message>The mock refuses this.</Message></Error>", code)
}
