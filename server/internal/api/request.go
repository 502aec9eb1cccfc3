package api

import (
	"bytes"
	"errors"
	"fmt"
	"time"

	"github.com/go-json-experiment/json"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"github.com/sagalog/sagalog/internal/engine"
	"github.com/sagalog/sagalog/internal/limit"
	"github.com/sagalog/sagalog/server/internal/web"
)

// readJSON takes no body for an empty object. Unless options say otherwise, it
// refuses a member that is unknown or repeated.
func readJSON[T any](r *web.Request, options ...json.Options) (v T, _ error) {
	body, err := asUTF8(r.Content)
	if err == nil {
		err = limit.CheckDepth(body)
	}
	if err == nil && len(bytes.TrimSpace(body)) > 0 {
		err = json.Unmarshal(body, &v, json.RejectUnknownMembers(true), json.JoinOptions(options...))
	}
	if err != nil {
		return v, web.BadBody(plainly(err))
	}
	return v, nil
}

// asUTF8 removes a byte order mark. It copies only a body in UTF-16.
func asUTF8(body []byte) ([]byte, error) {
	if !bytes.HasPrefix(body, []byte("\xff\xfe")) && !bytes.HasPrefix(body, []byte("\xfe\xff")) {
		return bytes.TrimPrefix(body, []byte("\ufeff")), nil
	}
	converted, _, err := transform.Bytes(unicode.BOMOverride(transform.Nop), body)
	return converted, err
}

func pathSeq(r *web.Request) (int64, error) { return web.Number("seq", r.PathValue("seq"), web.MaxSeq) }

func pageLimit(r *web.Request) (int, error) {
	limit, err := web.Number("limit", r.URL.Query().Get("limit"), 1000)
	if limit == 0 {
		limit = 100
	}
	return int(limit), err
}

func paging(r *web.Request) (from engine.Place, limit int, err error) {
	limit, err = pageLimit(r)
	if err == nil {
		from, err = web.ParseCursor(r.URL.Query().Get("cursor"))
	}
	return from, limit, err
}

// plainly words an error without the names of Go's types.
func plainly(err error) error {
	e, ok := errors.AsType[*json.SemanticError](err)
	switch {
	case !ok:
		return err
	case errors.Is(e.Err, json.ErrUnknownName):
		return fmt.Errorf("this route takes no member %.80q", e.JSONPointer.LastToken())
	case e.JSONPointer == "":
		return errors.New("it must be a JSON object")
	}
	return fmt.Errorf("the member %.80q has a value of the wrong type", e.JSONPointer.LastToken())
}

func seconds(name string, n float64, most time.Duration) (time.Duration, error) {
	if n < 0 || n > most.Seconds() {
		return 0, web.Invalid("%s must be from 0 to %.0f, and is %v", name, most.Seconds(), n)
	}
	return time.Duration(n * float64(time.Second)), nil
}
