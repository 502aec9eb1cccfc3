package watch

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"strconv"
	"time"

	"github.com/sagalog/sagalog/internal/backoff"
)

const (
	sendLimit = 10 * time.Second
	maxPause  = 5 * time.Minute
)

// A Webhook takes messages as Slack's incoming webhooks do. Its URL is a secret,
// and is in none of its errors.
type Webhook struct {
	url    string
	client http.Client

	pause     time.Duration // after the last failure
	notBefore time.Time
}

// NewWebhook checks the URL, and sends nothing.
func NewWebhook(address string) (*Webhook, error) {
	if u, err := url.Parse(address); err != nil || u.Host == "" || u.Scheme != "https" && u.Scheme != "http" {
		return nil, errors.New("the address for notices must be a URL that starts with https:// or http://")
	}
	return &Webhook{url: address, client: http.Client{
		Timeout: sendLimit,
		// A redirect would turn the POST into a GET, whose 200 would pass for a delivery.
		CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse },
	}}, nil
}

func (w *Webhook) ready(now time.Time) bool { return !now.Before(w.notBefore) }

// send posts one message. After a failure the webhook is not ready for a while.
func (w *Webhook) send(ctx context.Context, text string, now time.Time) error {
	asked, err := w.post(ctx, text)
	if err == nil {
		w.pause = 0
	} else {
		w.pause = backoff.Next(w.pause, max(time.Second, asked), maxPause)
	}
	w.notBefore = now.Add(w.pause)
	return err
}

func (w *Webhook) post(ctx context.Context, text string) (retryAfter time.Duration, _ error) {
	body, _ := json.Marshal(struct { // a string and a bool always encode
		Text   string `json:"text"`
		Unfurl bool   `json:"unfurl_links"`
	}{Text: text})
	request, _ := http.NewRequestWithContext(ctx, http.MethodPost, w.url, bytes.NewReader(body)) // NewWebhook parsed the URL
	request.Header.Set("Content-Type", "application/json")
	request.Close = true // notices are rare
	response, err := w.client.Do(request)
	if err != nil {
		return 0, errors.Unwrap(err)
	}
	defer response.Body.Close()
	if response.StatusCode/100 == 2 {
		return 0, nil
	}
	seconds, _ := strconv.ParseUint(response.Header.Get("Retry-After"), 10, 16)
	cause, _ := io.ReadAll(io.LimitReader(response.Body, 60))
	return time.Duration(seconds) * time.Second, fmt.Errorf("the webhook answered %s: %q", response.Status, cause)
}
