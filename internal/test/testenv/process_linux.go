package testenv

import (
	"os"
	"os/exec"
	"os/user"
	"strconv"
	"syscall"
	"testing"
	"time"
)

// Tether makes cmd end with this process, even if that is killed.
func Tether(cmd *exec.Cmd) {
	if cmd.SysProcAttr == nil {
		cmd.SysProcAttr = &syscall.SysProcAttr{}
	}
	cmd.SysProcAttr.Pdeathsig = syscall.SIGKILL
}

// Unprivileged makes a child from [Command] subject to file permissions, even
// if this process is root.
func Unprivileged(cmd *exec.Cmd) error {
	cmd.Path = "/proc/self/exe" // the folder of a test binary is closed to other users
	return DropRoot(cmd)
}

// DropRoot makes cmd run as nobody, and gives that user the paths. It does
// nothing if this process is not root.
func DropRoot(cmd *exec.Cmd, paths ...string) error {
	if os.Geteuid() != 0 {
		return nil
	}
	nobody, err := user.Lookup("nobody")
	if err != nil {
		return err
	}
	uid, _ := strconv.Atoi(nobody.Uid) // always a number on Linux
	gid, _ := strconv.Atoi(nobody.Gid)
	Tether(cmd)
	cmd.SysProcAttr.Credential = &syscall.Credential{Uid: uint32(uid), Gid: uint32(gid)}
	for _, path := range paths {
		if err := os.Chown(path, uid, gid); err != nil {
			return err
		}
	}
	return nil
}

// ProcessorTime returns how much this process has used so far. Other work on the
// machine changes that far less than it changes the time on the clock.
func ProcessorTime(t testing.TB) time.Duration {
	var usage syscall.Rusage
	Must(t, syscall.Getrusage(syscall.RUSAGE_SELF, &usage))
	return time.Duration(usage.Utime.Nano() + usage.Stime.Nano())
}
