package nativesdp

import "github.com/optcert/optcert/pkg/sdp"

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
