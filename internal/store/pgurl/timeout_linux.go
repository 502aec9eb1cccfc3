package pgurl

import (
	"cmp"
	"net"
	"syscall"

	"golang.org/x/sys/unix"
)

// setUserTimeout limits how long sent data may go unacknowledged.
func setUserTimeout(dialer *net.Dialer, milliseconds int) {
	dialer.Control = func(network, _ string, conn syscall.RawConn) error {
		if network == "unix" {
			return nil
		}
		var setErr error
		err := conn.Control(func(fd uintptr) {
			setErr = unix.SetsockoptInt(int(fd), unix.IPPROTO_TCP, unix.TCP_USER_TIMEOUT, milliseconds)
		})
		return cmp.Or(err, setErr)
	}
}
