package server

import (
	"cmp"
	"errors"
	"slices"
	"time"

	"github.com/sagalog/sagalog/anchor"
)

// A Config says how a server is set up. Each field may be left out.
type Config struct {
	// URL is where the server is mounted: a path such as "/admin/sagalog/", or a whole
	// URL such as "https://example.com/admin/sagalog/". Notices have links only with
	// a whole URL. The default is the root.
	URL string

	// TokensFile is the file that `sagalog token` writes. Without one, the server
	// takes only its [Server.LocalToken].
	TokensFile string
	// AllowHost accepts the other host names that clients use for the server.
	AllowHost func(name string) bool

	// PolicyFile says which calls of agents over HTTP need approval or are refused.
	PolicyFile string
	// Webhook is the URL to which notices are posted, in the form that Slack takes.
	Webhook string

	// Anchors are what the journal is checked against. They need a Key or PublicKeys.
	Anchors []anchor.Anchor
	// Key makes the server seal the journal to Anchors. Checks trust its public key.
	Key *anchor.Key
	// PublicKeys are the other keys that checks trust, such as that of another
	// process which seals.
	PublicKeys []*anchor.PublicKey
	// SealEvery is the time between seals. Zero means a minute.
	SealEvery time.Duration
	// CheckEvery is the time between checks of the whole journal. With zero, the
	// server checks only when someone asks.
	CheckEvery time.Duration
}

// withDefaults fills in what c leaves out, and refuses fields that do not go together.
// Its errors name the flags too, since `sagalog serve` prints them.
func (c Config) withDefaults() (Config, error) {
	if c.Key != nil {
		c.PublicKeys = append(slices.Clip(c.PublicKeys), c.Key.Public())
	}
	c.SealEvery = cmp.Or(c.SealEvery, time.Minute)
	switch {
	case len(c.Anchors) > 0 && len(c.PublicKeys) == 0:
		return c, errors.New("an anchor needs a key: give Config.Key (--key) to seal, or Config.PublicKeys (--pubkey) to check what another process seals")
	case len(c.Anchors) == 0 && len(c.PublicKeys) > 0:
		return c, errors.New("a key needs an anchor: name a directory, a bucket or a witness in Config.Anchors (--anchor or SAGALOG_ANCHOR)")
	case c.SealEvery < 0 || c.CheckEvery < 0:
		return c, errors.New("neither Config.SealEvery nor Config.CheckEvery may be negative")
	}
	return c, nil
}
