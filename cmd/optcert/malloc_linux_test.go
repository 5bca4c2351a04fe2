//go:build !nomosek && (amd64 || arm64)

package main

import (
	"fmt"
	"os"
	"os/exec"
	"runtime"
	"testing"
)

// The cap must be there when the process starts, so the test starts itself again.
func TestThreadsTakeLittleAddressSpaceUnderACap(t *testing.T) {
	if testing.Short() {
		t.Skip("the race detector, which runs the short tests, dies at the cap")
	}
	if os.Getenv("OPTCERT_TEST_CAPPED") == "" {
		child := exec.CommandContext(t.Context(), "sh", "-c", `ulimit -s 8192; ulimit -v 16000000; exec "$0" -test.run "$1"`, os.Args[0], t.Name())
		child.Env = append(os.Environ(), "OPTCERT_TEST_CAPPED=1", "GOMAXPROCS=1")
		if out, err := child.CombinedOutput(); err != nil {
			t.Errorf("%v: %s", err, out)
		}
		return
	}
	mapped := func() (pages int) {
		statm, _ := os.ReadFile("/proc/self/statm")
		if _, err := fmt.Sscan(string(statm), &pages); err != nil {
			t.Fatal(err)
		}
		return pages * os.Getpagesize()
	}
	const threads = 12
	before, started := mapped(), make(chan bool)
	for range threads {
		go func() {
			runtime.LockOSThread()
			started <- true
			<-t.Context().Done()
		}()
		<-started
	}
	if each := (mapped() - before) / threads >> 20; each > 32 {
		t.Errorf("a thread takes %d MB, of which its stack is 8", each)
	}
}
