package memory

import (
	"errors"
	"fmt"
	"os"
	"syscall"
	"testing"

	"github.com/optcert/optcert/internal/fault"
)

func TestCapOnAddressSpace(t *testing.T) {
	var pages uint64
	var old syscall.Rlimit
	statm, err := os.ReadFile("/proc/self/statm")
	_, scanErr := fmt.Sscan(string(statm), &pages)
	if err := errors.Join(err, scanErr, syscall.Getrlimit(syscall.RLIMIT_AS, &old)); err != nil {
		t.Fatal(err)
	}
	capped := syscall.Rlimit{Cur: pages*uint64(os.Getpagesize()) + 1<<30, Max: old.Max}
	if err := syscall.Setrlimit(syscall.RLIMIT_AS, &capped); err != nil {
		t.Skip(err)
	}
	defer func() { _ = syscall.Setrlimit(syscall.RLIMIT_AS, &old) }()
	var now syscall.Rlimit
	if err := syscall.Getrlimit(syscall.RLIMIT_AS, &now); err != nil || now != capped {
		t.Skip("an emulator ignores the cap")
	}
	if small, large := Budget(0).Afford(1<<24, "128 MB"), Budget(0).Afford(1<<28, "2 GB"); small != nil || !errors.Is(large, fault.ErrInput) {
		t.Errorf("with 1 GB left, got %v and %v", small, large)
	}
}
