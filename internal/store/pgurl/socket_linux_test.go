package pgurl

import (
	"net"
	"testing"

	"golang.org/x/sys/unix"

	"github.com/sagalog/sagalog/internal/test/testenv"
)

func TestKeepaliveKeysReachTheSocket(t *testing.T) {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	testenv.Must(t, err)
	defer listener.Close()
	for parameter, c := range map[string]struct{ level, option, want int }{
		"keepalives=0":          {unix.SOL_SOCKET, unix.SO_KEEPALIVE, 0},
		"keepalives=1":          {unix.SOL_SOCKET, unix.SO_KEEPALIVE, 1},
		"keepalives_idle=31":    {unix.IPPROTO_TCP, unix.TCP_KEEPIDLE, 31},
		"keepalives_interval=7": {unix.IPPROTO_TCP, unix.TCP_KEEPINTVL, 7},
		"keepalives_count=4":    {unix.IPPROTO_TCP, unix.TCP_KEEPCNT, 4},
		"tcp_user_timeout=9000": {unix.IPPROTO_TCP, unix.TCP_USER_TIMEOUT, 9000},
	} {
		config, err := Parse("postgres://localhost/shop?" + parameter)
		testenv.Must(t, err)
		conn, err := config.ConnConfig.DialFunc(t.Context(), "tcp", listener.Addr().String())
		testenv.Must(t, err)
		raw, err := conn.(*net.TCPConn).SyscallConn()
		testenv.Must(t, err)
		testenv.Must(t, raw.Control(func(fd uintptr) {
			if got, err := unix.GetsockoptInt(int(fd), c.level, c.option); got != c.want || err != nil {
				t.Errorf("%s: got %d, %v", parameter, got, err)
			}
		}))
		testenv.Must(t, conn.Close())
	}
}
