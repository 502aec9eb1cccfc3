package cli

import (
	"crypto/tls"
	"fmt"
	"log/slog"
	"sync"
	"time"
)

// A certificate is read again from its files now and then, so that renewing it
// needs no restart.
type certificate struct {
	certFile, keyFile string
	log               *slog.Logger

	mu   sync.Mutex
	pair *tls.Certificate
	read time.Time
}

const rereadEvery = time.Second

// loadCertificate reads a certificate chain and its key, both in PEM.
func loadCertificate(certFile, keyFile string, log *slog.Logger) (*certificate, error) {
	c := &certificate{certFile: certFile, keyFile: keyFile, log: log}
	return c, c.load()
}

func (c *certificate) load() error {
	c.read = time.Now()
	pair, err := tls.LoadX509KeyPair(c.certFile, c.keyFile)
	if err != nil {
		return fmt.Errorf("certificate %s with key %s: %w", c.certFile, c.keyFile, err)
	}
	c.pair = &pair
	return nil
}

func (c *certificate) forHandshake(*tls.ClientHelloInfo) (*tls.Certificate, error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if time.Since(c.read) > rereadEvery {
		if err := c.load(); err != nil { // a renewal may have written only one of the files so far
			c.log.Warn("keeping the last certificate", "cause", err)
		}
	}
	return c.pair, nil
}

func (c *certificate) names(host string) bool {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.pair.Leaf.VerifyHostname(host) == nil
}
