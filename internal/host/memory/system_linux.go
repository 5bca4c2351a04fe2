package memory

import (
	"fmt"
	"math"
	"os"
	"runtime"
	"syscall"
	"unsafe"
)

// unmapped returns the bytes of address space that "ulimit -v" leaves to this process.
func unmapped() float64 {
	var limit syscall.Rlimit
	if err := syscall.Getrlimit(syscall.RLIMIT_AS, &limit); err != nil || limit.Cur == math.MaxUint64 {
		return math.Inf(1)
	}
	var pages float64 // The runtime reserves over a gigabyte before any work.
	if statm, err := os.ReadFile("/proc/self/statm"); err == nil {
		_, _ = fmt.Sscan(string(statm), &pages) // Failing that, the whole limit counts.
	}
	const stack = 8 << 20 // What the C library usually maps for a thread, of which more may start.
	return float64(limit.Cur) - pages*float64(os.Getpagesize()) - float64(runtime.GOMAXPROCS(0))*stack
}

// useHugePages saves most of the page faults of filling a large array, which take longer than the copy itself.
func useHugePages(b []byte) {
	toPage := -uintptr(unsafe.Pointer(&b[0])) % uintptr(os.Getpagesize())
	_ = syscall.Madvise(b[toPage:], syscall.MADV_HUGEPAGE) // It is only advice.
}
