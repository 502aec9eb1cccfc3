package cli

import (
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/sagalog/sagalog/internal/test/storetest"
	"github.com/sagalog/sagalog/internal/test/testenv"
)

func TestColourIsOnlyForATerminalThatWantsIt(t *testing.T) {
	t.Parallel()
	if runtime.GOOS != "linux" {
		testenv.Skip(t, "a test in a terminal, which needs Linux's script")
	}
	script, db := testenv.Program(t, "script"), storetest.New(t, "sqlite")
	outputOn(t, db, 0, `{"sagaId":"s","phase":"X"}`, "append")
	for line, coloured := range map[string]bool{
		"sagalog verify": true, "sagalog verify | cat": false, "NO_COLOR=1 sagalog verify": false, "TERM=dumb sagalog verify": false,
	} {
		cmd := exec.CommandContext(t.Context(), script, "--quiet", "--return", "--command", line, os.DevNull)
		cmd.Env = commandOn(t, db).Env
		cmd.Env = append(cmd.Env, "SHELL=/bin/sh", "TERM=xterm", "NO_COLOR=")
		out, err := cmd.Output()
		if err != nil || !strings.Contains(string(out), "Intact:") || strings.Contains(string(out), "\x1b[") != coloured {
			t.Errorf("%s: %v, %q", line, err, out)
		}
	}
}

func TestProgressShowsOnlyForLongWorkOnATerminal(t *testing.T) {
	t.Parallel()
	for _, c := range []struct {
		isTTY, shown bool
		took         time.Duration
	}{{true, true, time.Second}, {true, false, time.Millisecond}, {false, false, time.Second}} {
		synctest.Test(t, func(t *testing.T) {
			f, err := os.Create(filepath.Join(t.TempDir(), "screen"))
			testenv.Must(t, err)
			defer f.Close()
			update, wipe := (&terminal{file: f, isTTY: c.isTTY}).progress("verifying")
			time.Sleep(c.took)
			update(25, 100)
			wipe()
			drawn, err := os.ReadFile(f.Name())
			testenv.Must(t, err)
			if c.shown && (!strings.Contains(string(drawn), "25%") || !strings.HasSuffix(string(drawn), " \r")) || !c.shown && len(drawn) > 0 {
				t.Errorf("%+v: drew %q", c, drawn)
			}
		})
	}
}
