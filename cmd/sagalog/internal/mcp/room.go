package mcp

import "context"

const (
	// callRoom is how many bytes of calls the proxy holds that it has yet to send, as when
	// they wait for approval or for their turn.
	callRoom = 64 << 20
	// A call of up to smallCall bytes needs no room.
	smallCall = 64 << 10

	errNoRoom = notRun("This call did not run: the proxy is holding too many large calls. Make it again once those have ended")
)

// takeRoom waits until the proxy may hold a call of this size. The client's next message is
// not read meanwhile, which is what bounds the proxy's memory.
func (p *proxy) takeRoom(size int) (release func(), _ error) {
	if size <= smallCall {
		return func() {}, nil
	}
	ctx, cancel := context.WithTimeout(p.closing, journalTimeout)
	defer cancel()
	release, ok := p.room.Take(ctx, int64(size))
	if !ok {
		return nil, errNoRoom
	}
	return release, nil
}
