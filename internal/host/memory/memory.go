// Package memory refuses work that would not fit, before it is allocated.
package memory

import (
	"runtime/debug"

	"github.com/KimMachineGun/automemlimit/memlimit"

	"github.com/optcert/optcert/internal/fault"
)

// A Budget is the bytes that a job may use, or 0 for the machine's memory.
type Budget int64

// Afford refuses to store the given count of float64 values if they do not fit.
func (b Budget) Afford(numbers float64, what string) error {
	need, limit := 8*numbers, float64(b)
	if b == 0 {
		if need < 1<<26 { // Not worth asking the system.
			return nil
		}
		limit = float64(debug.SetMemoryLimit(-1))
		for _, provider := range []memlimit.Provider{memlimit.FromSystem, memlimit.FromCgroup, addressSpace} {
			if bytes, err := provider(); err == nil {
				limit = min(limit, float64(bytes))
			}
		}
	}
	if need > limit {
		return fault.Input("the problem needs about %.3g GB of memory for %s; the limit is %.3g GB", need/1e9, what, limit/1e9)
	}
	return nil
}
