//go:build unix

package mcpwire

import (
	"os"
	"os/exec"
	"sync"
	"syscall"
)

// A family is the process group of a server, which npx and its like fill with
// several processes.
type family struct {
	group int
	guard *exec.Cmd

	mu    sync.Mutex
	ended bool // so the number of the group may be another's by now
}

// The guard leads the group, and ends it when its input does: when this process
// has gone, even by kill -9.
const guardScript = `trap "" HUP INT TERM; read -r _; kill -TERM 0; sleep 1; kill -KILL 0`

func startFamily(cmd *exec.Cmd) (*family, error) {
	f := &family{}
	guard := exec.Command("/bin/sh", "-c", guardScript)
	guard.SysProcAttr, guard.Env = &syscall.SysProcAttr{Setpgid: true}, []string{"PATH=/usr/bin:/bin:" + os.Getenv("PATH")}
	_, err := guard.StdinPipe()             // guard keeps it open until Wait
	if err == nil && guard.Start() == nil { // an image may have no shell
		f.group, f.guard = guard.Process.Pid, guard
	}
	cmd.SysProcAttr = &syscall.SysProcAttr{Setpgid: true, Pgid: f.group}
	if err := cmd.Start(); err != nil {
		f.end()
		return nil, err
	}
	if f.group == 0 {
		f.group = cmd.Process.Pid
	}
	return f, nil
}

// ask asks the processes to end.
func (f *family) ask() {
	f.mu.Lock()
	defer f.mu.Unlock()
	if !f.ended {
		_ = syscall.Kill(-f.group, syscall.SIGTERM) // they may have gone
	}
}

// end kills them.
func (f *family) end() {
	f.mu.Lock()
	defer f.mu.Unlock()
	if f.ended || f.group == 0 {
		return
	}
	f.ended = true
	_ = syscall.Kill(-f.group, syscall.SIGKILL)
	if f.guard != nil {
		_ = f.guard.Wait() // it was killed
	}
}

// exitCode is the one that a shell would give.
func exitCode(state *os.ProcessState) int {
	if status := state.Sys().(syscall.WaitStatus); status.Signaled() {
		return 128 + int(status.Signal())
	}
	return state.ExitCode()
}
