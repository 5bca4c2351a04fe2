package memory

import (
	"fmt"
	"math"
	"os"
	"syscall"
)

// addressSpace returns the bytes that "ulimit -v" leaves to this process.
func addressSpace() (uint64, error) {
	var limit syscall.Rlimit
	if err := syscall.Getrlimit(syscall.RLIMIT_AS, &limit); err != nil || limit.Cur == math.MaxUint64 {
		return math.MaxUint64, err
	}
	statm, err := os.ReadFile("/proc/self/statm")
	if err != nil {
		return 0, err
	}
	var pages uint64 // The runtime reserves over a gigabyte before any work.
	_, err = fmt.Sscan(string(statm), &pages)
	return limit.Cur - min(limit.Cur, pages*uint64(os.Getpagesize())), err
}
