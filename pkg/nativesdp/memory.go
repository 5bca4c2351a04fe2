package nativesdp

import (
	"runtime/debug"

	"github.com/KimMachineGun/automemlimit/memlimit"

	"github.com/optcert/optcert/internal/fault"
	"github.com/optcert/optcert/pkg/sdp"
)

// A budget is the bytes that a solve may use, or 0 for the machine's memory.
type budget int64

// afford refuses to store the given count of float64 values if they do not fit.
func (b budget) afford(numbers float64, what string) error {
	need, limit := 8*numbers, float64(b)
	if b == 0 {
		if need < 1<<26 { // Not worth asking the system.
			return nil
		}
		limit = float64(debug.SetMemoryLimit(-1))
		for _, provider := range []memlimit.Provider{memlimit.FromSystem, memlimit.FromCgroup} {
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

// answerSize is how many numbers S and Y hold at their declared sizes.
func answerSize(p *sdp.Problem) float64 {
	var size float64
	for k := range p.Blocks {
		size += p.Blocks[k].Elements()
	}
	return 2 * size
}

// leastSize is a lower bound on the numbers that solving takes, for refusing a
// problem before its structure is analysed.
func leastSize(p *sdp.Problem) float64 { return 4 * answerSize(p) }
