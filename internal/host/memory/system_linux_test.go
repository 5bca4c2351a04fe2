package memory

import (
	"errors"
	"fmt"
	"os"
	"runtime"
	"runtime/debug"
	"runtime/metrics"
	"syscall"
	"testing"

	"github.com/optcert/optcert/internal/fault"
)

// leaveAddressSpace caps the process at so many bytes more than it has mapped.
func leaveAddressSpace(t *testing.T, bytes uint64) {
	if testing.Short() {
		t.Skip("the race detector, which runs the short tests, maps memory of its own and dies at the cap")
	}
	t.Helper()
	threads := runtime.GOMAXPROCS(2) // Their stacks are kept back.
	t.Cleanup(func() { runtime.GOMAXPROCS(threads) })
	var pages uint64
	var old, now syscall.Rlimit
	statm, err := os.ReadFile("/proc/self/statm")
	_, scanErr := fmt.Sscan(string(statm), &pages)
	if err := errors.Join(err, scanErr, syscall.Getrlimit(syscall.RLIMIT_AS, &old)); err != nil {
		t.Fatal(err)
	}
	capped := syscall.Rlimit{Cur: pages*uint64(os.Getpagesize()) + bytes, Max: old.Max}
	if err := syscall.Setrlimit(syscall.RLIMIT_AS, &capped); err != nil {
		t.Skip(err)
	}
	t.Cleanup(func() { _ = syscall.Setrlimit(syscall.RLIMIT_AS, &old) })
	if err := syscall.Getrlimit(syscall.RLIMIT_AS, &now); err != nil || now != capped {
		t.Skip("an emulator ignores the cap")
	}
}

func TestCapOnAddressSpace(t *testing.T) {
	leaveAddressSpace(t, 1<<30)
	if small, large := Budget(0).Afford(1<<24, "128 MB"), Budget(0).Afford(1<<28, "2 GB"); small != nil || !errors.Is(large, fault.ErrInput) {
		t.Errorf("with 1 GB left, got %v and %v", small, large)
	}
}

// A failure of this test is Go's own crash.
func TestGrowthEndsInARefusal(t *testing.T) {
	leaveAddressSpace(t, 1<<29)
	var s []float64
	var err error
	for err == nil {
		s, err = Grow(s[:cap(s)], 1<<16, "values")
	}
	if !errors.Is(err, fault.ErrInput) {
		t.Error(err)
	}
}

// The goal is read, and no garbage made: whether the collector keeps to its goal
// depends on how the system schedules it.
func TestCollectorAimsWithinTheCap(t *testing.T) {
	const left, size = 1 << 30, 700 << 20
	leaveAddressSpace(t, left)
	defer debug.SetMemoryLimit(debug.SetMemoryLimit(-1))
	defer debug.SetGCPercent(debug.SetGCPercent(100)) // The goal is then twice what is held, unless limited.
	LimitHeap()
	held, err := Make[byte](size, "most of the memory")
	if err != nil {
		t.Fatal(err)
	}
	runtime.GC()
	goal := []metrics.Sample{{Name: "/gc/heap/goal:bytes"}}
	metrics.Read(goal)
	if got := goal[0].Value.Uint64(); got < size || got > left-slack {
		t.Errorf("with %d of %d bytes held, the heap may grow to %d", size, left, got)
	}
	runtime.KeepAlive(held)
}
