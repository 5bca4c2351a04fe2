package browser

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"
)

// stubborn is a cell that ignores its context. It leaves a file to show that it runs.
const stubborn = `%%
notebook.Context()
os.WriteFile(filepath.Join(os.Getenv("GONB_DIR"), "running"), nil, 0o600)
time.Sleep(time.Hour)`

func testCtrlC(t *testing.T, l *lab) {
	l.visit(t, l.write(t, "")) // An idle kernel must stop too.
	l.visit(t, l.write(t, stubborn)).start()
	leavesNothing(t, l, l.server.Process.Pid, func() { l.stop(t) })
}

func testCtrlCOnCheck(t *testing.T, l *lab) {
	cmd := exec.Command(l.server.Path, "check", filepath.Join(l.folder, l.write(t, stubborn)))
	cmd.Dir, cmd.SysProcAttr = checkout, &syscall.SysProcAttr{Setpgid: true}
	check(t, cmd.Start())
	leavesNothing(t, l, cmd.Process.Pid, func() {
		check(t, syscall.Kill(-cmd.Process.Pid, syscall.SIGINT))
		if cmd.Wait() == nil {
			t.Error("an interrupted check passed")
		}
	})
}

// leavesNothing stops a program once stubborn runs in it, and waits for all that it started to end.
func leavesNothing(t *testing.T, l *lab, pid int, stop func()) {
	eventually(func() bool { return os.Remove(filepath.Join(l.folder, "running")) == nil })
	// They include gopls, unless it was so slow to start that GoNB gave it up.
	started := descendants(processes(t), pid)
	if !slices.ContainsFunc(started, func(p process) bool { return strings.HasPrefix(p.name, "gonb_") }) {
		t.Errorf("the cell is not among %v", started)
	}
	stop()
	eventually(func() bool {
		running := processes(t)
		started = slices.DeleteFunc(started, func(p process) bool {
			return !slices.ContainsFunc(running, func(q process) bool { return q.pid == p.pid && q.name == p.name })
		})
		return len(started) == 0
	})
	if len(started) > 0 {
		t.Errorf("these still run: %v", started)
	}
}

type process struct {
	pid, parent int
	name        string
}

// processes lists those that have not ended.
func processes(t *testing.T) (list []process) {
	t.Helper()
	table, err := exec.Command("ps", "-A", "-o", "pid=,ppid=,state=,comm=").Output()
	check(t, err)
	for line := range strings.Lines(string(table)) {
		var p process
		var state string
		if _, err := fmt.Sscan(line, &p.pid, &p.parent, &state, &p.name); err == nil && state[0] != 'Z' {
			p.name = filepath.Base(p.name)
			list = append(list, p)
		}
	}
	return list
}

func descendants(all []process, pid int) (list []process) {
	for _, p := range all {
		if p.parent == pid {
			list = append(append(list, p), descendants(all, p.pid)...)
		}
	}
	return list
}
