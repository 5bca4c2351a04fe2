//go:build !nomosek && (amd64 || arm64)

package main

import (
	"math"
	"syscall"

	"github.com/ebitengine/purego"
)

// MOSEK's loader links the C library, whose malloc takes 64 MB of address space for
// each new thread. Under "ulimit -v" that is space which the memory budget has
// promised to the heap, so there the threads are told to share.
func init() {
	var limit syscall.Rlimit
	if syscall.Getrlimit(syscall.RLIMIT_AS, &limit) != nil || limit.Cur == math.MaxUint64 {
		return
	}
	const arenaMax = ^uintptr(7) // M_ARENA_MAX of glibc, which is −8.
	if mallopt, err := purego.Dlsym(purego.RTLD_DEFAULT, "mallopt"); err == nil {
		purego.SyscallN(mallopt, arenaMax, 1)
	}
}
