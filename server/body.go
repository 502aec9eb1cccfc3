package server

import (
	"bytes"
	"errors"
	"io"
	"net/http"
	"sync"
	"time"

	"github.com/sagalog/sagalog/server/internal/web"
)

const (
	// A body of up to tinyBody bytes arrives outside the budget, as the headers do. So no
	// sender, however slow, can keep it out.
	tinyBody = 64 << 10
	// bodyTimeout is how long any other body has to arrive, once there is room for it.
	bodyTimeout = 2 * time.Minute
)

// bodyLimit returns the most bytes that a route takes. A sender without a token never gets room in the budget.
func bodyLimit(route *web.Route) int64 {
	switch {
	case route.Open:
		return tinyBody
	case route.Large:
		return web.LargeBody
	}
	return web.SmallBody
}

// admit reads a request's body, of at most the given size, and takes room for working on it.
// Unless it fails, release must follow.
func (b *budget) admit(w *response, r *web.Request, most int64) (release func(), _ error) {
	if r.ContentLength > most {
		return nil, web.BadBody(&http.MaxBytesError{Limit: most})
	}
	r.EndWork = func() {}
	if r.Body == nil || r.Body == http.NoBody {
		return func() {}, nil
	}
	r.Body = http.MaxBytesReader(w.ResponseWriter, r.Body, most)
	body, releaseBody, err := b.receive(w, r, most)
	if err != nil {
		return nil, err
	}
	cost, share := workCost(body), b.smallWork
	if cost > b.smallCost {
		share = b.largeWork
	}
	releaseWork, err := b.take(r, share, cost)
	if err != nil {
		releaseBody()
		return nil, err
	}
	r.Content, r.Body = body, io.NopCloser(bytes.NewReader(body))
	if share == b.smallWork {
		// A client that is slow to read its answer must not hold up small calls either.
		r.EndWork, w.beforeWrite = releaseWork, releaseWork
	} else {
		r.EndWork = sync.OnceFunc(func() {
			r.Content, r.Body = nil, http.NoBody
			b.collect(cost)
			releaseWork()
		})
	}
	return func() {
		r.EndWork()
		releaseBody()
	}, nil
}

// receive reads a body. One of unknown length moves up from tiny to small to large as it arrives.
func (b *budget) receive(w *response, r *web.Request, most int64) (body []byte, release func(), err error) {
	sizes := []int64{r.ContentLength}
	if r.ContentLength <= 0 {
		sizes = []int64{tinyBody, web.SmallBody, most}
	}
	release = func() {}
	for _, size := range sizes {
		if size > tinyBody {
			releaseSmaller := release
			release, err = b.makeRoom(w, r, size)
			releaseSmaller()
			if err != nil {
				return nil, nil, err
			}
			if r.ContentLength > 0 {
				body = make([]byte, 0, size+1)
			}
		}
		body, err = readPast(r.Body, body, int(size))
		if err != nil {
			break
		}
	}
	if !errors.Is(err, io.EOF) {
		release()
		if err == nil {
			err = errors.New("it is longer than its Content-Length")
		}
		return nil, nil, web.BadBody(err)
	}
	return body, release, nil
}

// makeRoom takes room for a body of this size, and starts its time to arrive.
func (b *budget) makeRoom(w *response, r *web.Request, size int64) (release func(), _ error) {
	share := b.smallBodies
	if size > web.SmallBody {
		share = b.largeBodies
	}
	release, err := b.take(r, share, size)
	_ = http.NewResponseController(w.ResponseWriter).SetReadDeadline(time.Now().Add(bodyTimeout)) // a program's wrapper may not support it
	awaitsContinue := r.ContentLength > 0 && r.Header.Get("Expect") != ""
	if err != nil && !awaitsContinue {
		// Most clients send the whole body before they read, and would see a broken connection in place of the answer.
		_, _ = io.Copy(io.Discard, r.Body)
	}
	return release, err
}

// readPast appends to body until that has more than size bytes, or reading ends with an error or io.EOF.
func readPast(r io.Reader, body []byte, size int) ([]byte, error) {
	for len(body) <= size {
		if len(body) == cap(body) {
			body = append(make([]byte, 0, min(max(4<<10, 4*len(body)), size+1)), body...)
		}
		n, err := r.Read(body[len(body):cap(body)])
		body = body[:len(body)+n]
		if err != nil {
			return body, err
		}
	}
	return body, nil
}
