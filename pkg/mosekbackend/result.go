package mosekbackend

import (
	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/mat"

	"github.com/optcert/optcert/pkg/sdp"
)

// result reads the solution, and gives it the status that p's own data support.
func (t *task) result(p *sdp.Problem, s sdp.Settings, termination int32) (*sdp.Result, error) {
	var iterations, status int32
	t.getnaintinf(t.handle, iterationsName, &iterations) // The answer is good without it.
	code := t.getsolsta(t.handle, t.interiorSolution, &status)
	defined := code != t.errNoSolution
	if defined {
		t.check(code)
	}
	// A ray is one side of a solution, and the other side means nothing.
	r := &sdp.Result{X: make([]float64, len(p.C)), Iterations: int(iterations)}
	hasX, hasY := defined && status != t.dualInfeasible, defined && status != t.primalInfeasible
	if hasX && len(r.X) > 0 {
		t.check(t.gety(t.handle, t.interiorSolution, r.X))
		floats.Scale(-1, r.X)
	}
	if r.Y = t.blocks(p, hasY, t.getxx, t.getbarxj); hasX && hasY {
		r.Slack = t.blocks(p, true, t.getslx, t.getbarsj)
	}
	if t.err != nil {
		return nil, t.err
	}

	reason := "MOSEK's answer misses the tolerance when its errors are recomputed"
	switch {
	case !defined:
		reason = "MOSEK gave no interior-point solution"
	case !hasX && p.AssessPrimalRay(r), !hasY && p.AssessDualRay(r):
		return r, nil
	case !hasX || !hasY:
		reason = "MOSEK reports infeasibility, but its evidence fails the check"
	}
	if termination != 0 {
		reason = "MOSEK stopped: " + t.describe(termination)
	}
	err := p.Assess(r, s)
	if r.Status != sdp.Optimal {
		r.Reason = reason
	}
	return r, err
}

// blocks reads a block-diagonal matrix, or returns zeros if there is none to read.
func (t *task) blocks(p *sdp.Problem, read bool, getScalars vectorGetter, getBlock blockGetter) []mat.Symmetric {
	count := 0
	for _, b := range p.Blocks {
		if b.Diagonal {
			count += b.Size
		}
	}
	scalars := make([]float64, count)
	if read && count > 0 {
		t.check(getScalars(t.handle, t.interiorSolution, scalars))
	}
	blocks := make([]mat.Symmetric, len(p.Blocks))
	var index int32
	for k, b := range p.Blocks {
		n := b.Size
		if b.Diagonal {
			blocks[k], scalars = mat.NewDiagDense(n, scalars[:n:n]), scalars[n:]
			continue
		}
		full, packed := make([]float64, n*n), make([]float64, n*(n+1)/2)
		if read {
			t.check(getBlock(t.handle, t.interiorSolution, index, packed))
		}
		for i := range n { // MOSEK's lower triangle by columns is Gonum's upper one by rows.
			packed = packed[copy(full[i*n+i:(i+1)*n], packed):]
		}
		blocks[k] = mat.NewSymDense(n, full)
		index++
	}
	return blocks
}
