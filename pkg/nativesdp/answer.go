package nativesdp

import (
	"math"

	"gonum.org/v1/gonum/mat"

	"github.com/optcert/optcert/pkg/sdp"
)

// answer returns the iterate if it is optimal, or a ray whose error is within
// rayTol, and otherwise nil.
func (s *solver) answer(rayTol float64) (*sdp.Result, error) {
	if s.now.errors.Max() <= s.settings.Tolerance() {
		if r, err := s.result(false); err != nil || r.Status == sdp.Optimal {
			return r, err
		}
	}
	return s.ray(rayTol), nil
}

// bestResult returns the best iterate when the iterations have stopped.
func (s *solver) bestResult(why stop) (*sdp.Result, error) {
	r, err := s.result(s.best.saved)
	if err == nil && r.Status != sdp.Optimal {
		r.Reason = string(why)
	}
	return r, err
}

// unpermute returns a vector in the problem's order.
func (s *solver) unpermute(v []float64) []float64 {
	x := make([]float64, len(v))
	for i, at := range s.position {
		x[i] = v[at]
	}
	return x
}

// export returns the saved or the current iterate. The matrices are not copied.
func (s *solver) export(saved bool) *sdp.Result {
	x := s.x
	if saved {
		x = s.best.x
	}
	r := &sdp.Result{X: s.unpermute(x), Iterations: s.iterations}
	r.Slack, r.Y = make([]mat.Symmetric, len(s.cones.all)), make([]mat.Symmetric, len(s.cones.all))
	for k, c := range s.cones.all {
		r.Slack[k], r.Y[k] = c.matrices(saved)
	}
	return r
}

// result returns an iterate with the status that the problem's own data give it.
func (s *solver) result(saved bool) (*sdp.Result, error) {
	r := s.export(saved)
	err := s.problem.Assess(r, s.settings)
	if err != nil || r.Errors.PrimalResidual <= s.settings.Tolerance() || !(math.Abs(r.Errors.Gap) <= sdp.InaccurateTol) {
		return r, err
	}
	// If x is large, the mere rounding of ΣxᵢFᵢ can exceed the tolerance. That
	// sum is then the better S, provided that it is in the cone.
	direct := *r
	direct.Slack = slackAt(s.problem, r.X)
	if err := s.problem.Assess(&direct, s.settings); err != nil || direct.Errors.PrimalCone <= s.settings.Tolerance() && direct.Errors.Max() < r.Errors.Max() {
		return &direct, err
	}
	return r, nil
}

// slackAt returns ΣxᵢFᵢ − F₀.
func slackAt(p *sdp.Problem, x []float64) []mat.Symmetric {
	blocks := make([]mat.Symmetric, len(p.Blocks))
	for k, b := range p.Blocks {
		data, stride := make([]float64, int(b.Elements())), b.Size
		if b.Diagonal {
			blocks[k], stride = mat.NewDiagDense(b.Size, data), 0
		} else {
			blocks[k] = mat.NewSymDense(b.Size, data)
		}
		add := func(scale float64, entries []sdp.Entry) {
			for _, e := range entries {
				data[min(e.Row, e.Col)*stride+max(e.Row, e.Col)] += scale * e.Value
			}
		}
		add(-1, b.Constant)
		for _, t := range b.Terms {
			add(x[t.Var], t.Entries)
		}
	}
	return blocks
}

// ray returns an infeasible result if the iterate has grown into a ray whose
// error is within tol, and otherwise nil.
func (s *solver) ray(tol float64) *sdp.Result {
	if s.now.dual > 0 {
		var violation float64
		for i, at := range s.position {
			violation = max(violation, math.Abs(s.traces[at])*s.scaling.Vars[i])
		}
		if violation*s.scaling.Constant <= tol*s.now.dual {
			if r := s.export(false); s.problem.AssessPrimalRay(r) {
				return r
			}
		}
	}
	// ΣxᵢFᵢ = S + (1 − θ)F₀ − θS₀, where θ is the share of the residual that remains.
	violation := s.scaling.Constant + s.now.startSize
	if s.now.primal < 0 && violation*s.scaling.Cost <= -tol*s.now.primal {
		return s.dualRay(s.x)
	}
	return nil
}

// dualRay returns an infeasible result if the direction shows that, and otherwise nil.
func (s *solver) dualRay(direction []float64) *sdp.Result {
	if r := (&sdp.Result{X: s.unpermute(direction), Iterations: s.iterations}); s.problem.AssessDualRay(r) {
		return r
	}
	return nil
}
