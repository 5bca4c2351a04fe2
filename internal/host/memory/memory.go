// Package memory refuses work that would not fit, before it is allocated. Go
// cannot recover from a failed allocation, so everything large asks here first.
package memory

import (
	"math"
	"runtime"
	"runtime/debug"
	"runtime/metrics"
	"unsafe"

	"github.com/KimMachineGun/automemlimit/memlimit"

	"github.com/optcert/optcert/internal/fault"
)

// slack is the size of one of Go's arenas, by which the heap grows. So much is
// granted without asking the system, and twice as much is always kept back.
const slack = 64 << 20

// A Budget is the bytes that a job may use, or 0 for what this process has left.
type Budget int64

// Afford refuses to store the given count of float64 values, beside all that the
// process holds already, if they do not fit.
func (b Budget) Afford(numbers float64, what string) error {
	need, limit := 8*numbers, float64(b)
	if b == 0 {
		if need < slack {
			return nil
		}
		if limit = available(); need > limit {
			runtime.GC() // Part of what is held may be garbage.
			limit = available()
		}
	}
	if !(need <= limit) {
		return fault.Size("the problem needs about %.3g GB of memory for %s; the limit is %.3g GB", need/1e9, what, limit/1e9)
	}
	return nil
}

// available returns the bytes that can still be allocated.
func available() float64 {
	held := []metrics.Sample{{Name: "/memory/classes/heap/objects:bytes"}}
	metrics.Read(held)
	// Go never returns address space, and what it has freed may lie in pieces
	// that are too small, so only space that was never used can be counted on.
	return max(0, min(installed()-float64(held[0].Value.Uint64()), unmapped()-2*slack))
}

// installed returns the bytes of the machine, or of the container or GOMEMLIMIT if less.
func installed() float64 {
	limit := float64(debug.SetMemoryLimit(-1))
	for _, provider := range []memlimit.Provider{memlimit.FromSystem, memlimit.FromCgroup} {
		if bytes, err := provider(); err == nil {
			limit = min(limit, float64(bytes))
		}
	}
	return limit
}

// LimitHeap makes the garbage collector keep the heap within what is available.
// Otherwise garbage may grow as large as all that is held, and end a job that
// [Budget.Afford] allowed. It affects the whole process, so only a main calls it.
func LimitHeap() {
	if limit := min(installed(), unmapped()-2*slack); limit > slack && limit < math.MaxInt64 {
		debug.SetMemoryLimit(int64(limit))
	}
}

// Make returns n zero values, or refuses if they do not fit.
func Make[T any](n int, what string) ([]T, error) {
	var value T
	size := unsafe.Sizeof(value)
	if err := Budget(0).Afford(float64(n)*float64(size)/8, what); err != nil {
		return nil, err
	}
	s := make([]T, n)
	if bytes := uintptr(n) * size; bytes >= slack/8 {
		useHugePages(unsafe.Slice((*byte)(unsafe.Pointer(&s[0])), bytes))
	}
	return s, nil
}

// Grow returns s with room for n more values, or refuses if they do not fit. A
// full slice is copied to one of twice the size, so both must fit at once.
func Grow[T any](s []T, n int, what string) ([]T, error) {
	if len(s)+n <= cap(s) {
		return s, nil
	}
	larger, err := Make[T](max(len(s)+n, 2*len(s)), what)
	if err != nil {
		return nil, err
	}
	return larger[:copy(larger, s)], nil
}
