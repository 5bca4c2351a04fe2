package sdp

import (
	"math"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/mat"

	"github.com/optcert/optcert/internal/numeric/kernel"
	"github.com/optcert/optcert/internal/numeric/valid"
)

// RayTol is the largest error of a ray that counts as evidence of infeasibility.
const RayTol = 1e-8

// rounding is the share of a sum's terms below which its sign is not trusted.
const rounding = 1e-13

// epsilon times a ray's size is the least violation that can be told from none.
const epsilon = 0x1p-52

// AssessPrimalRay makes r [PrimalInfeasible] if its Y is within [RayTol] of showing
// that, and then scales Y to ⟨F₀, Y⟩ = 1. It reports whether it did.
func (p *Problem) AssessPrimalRay(r *Result) bool {
	if r == nil {
		return false
	}
	rayError, dual, err := p.primalRay(r.Y)
	if err != nil || !(rayError <= RayTol) {
		return false
	}
	for _, y := range r.Y {
		switch y := y.(type) {
		case *mat.SymDense:
			y.ScaleSym(1/dual, y)
		case *mat.DiagDense:
			floats.Scale(1/dual, y.RawBand().Data)
		}
	}
	r.Status, r.RayError, r.Slack = PrimalInfeasible, rayError, nil
	r.PrimalObjective, r.DualObjective = math.Inf(1), math.Inf(1)
	return true
}

// AssessDualRay is [Problem.AssessPrimalRay] for [DualInfeasible], and scales X to c'x = −1.
func (p *Problem) AssessDualRay(r *Result) bool {
	if r == nil {
		return false
	}
	rayError, err := p.DualInfeasibility(r.X)
	if err != nil || !(rayError <= RayTol) {
		return false
	}
	floats.Scale(1/p.descent(r.X), r.X)
	r.Status, r.RayError, r.Y = DualInfeasible, rayError, nil
	r.PrimalObjective, r.DualObjective = math.Inf(-1), math.Inf(-1)
	return true
}

// PrimalInfeasibility measures how far y is from proving that no x is feasible,
// which takes Y ⪰ 0, every ⟨Fᵢ, Y⟩ = 0 and ⟨F₀, Y⟩ > 0. It returns
//
//	max(−λmin(Y), maxᵢ |⟨Fᵢ, Y⟩| / |Fᵢ|) · |F₀| / ⟨F₀, Y⟩
//
// for the data as [Problem.Equilibrate] scales it, where |F| is a largest
// magnitude, or +Inf if ⟨F₀, Y⟩ is not clearly positive. An error ε shows that
// any feasible x is about 1/ε times as large as the data. No violation
// counts as less than the rounding of Y. An error within [RayTol] is raised to that
// of each ⟨Fᵢ, Y⟩ against its own terms, which a large solution does not pass.
func (p *Problem) PrimalInfeasibility(y []mat.Symmetric) (float64, error) {
	rayError, _, err := p.primalRay(y)
	return rayError, err
}

// primalRay is [Problem.PrimalInfeasibility], with ⟨F₀, Y⟩.
func (p *Problem) primalRay(y []mat.Symmetric) (rayError, dual float64, err error) {
	if err := p.Validate(); err != nil {
		return 0, 0, err
	}
	if err := p.checkBlocks("Y", y); err != nil {
		return 0, 0, err
	}
	scaling := p.Equilibrate()
	w := checker{engine: kernel.New(1)}
	var magnitude, violation float64
	traces := make([]float64, len(p.C))
	for k := range p.Blocks {
		b := &p.Blocks[k]
		a, _ := w.buffers(b)
		a.load(y[k])
		dual, magnitude = dual+a.inner(b.Constant), magnitude+a.innerMagnitude(b.Constant)
		for _, t := range b.Terms {
			traces[t.Var] += a.inner(t.Entries)
		}
		d := scaling.Rows[k]
		a.update(func(i, j int, v float64) float64 { return v / (d[i] * d[j]) })
		violation = max(violation, epsilon*floats.Norm(a.data, math.Inf(1)))
		violation = max(violation, w.negativity(a))
	}
	for i, trace := range traces {
		violation = max(violation, math.Abs(trace)*scaling.Vars[i])
	}
	if !(dual > rounding*magnitude) || !valid.Finite(dual) || !valid.Finite(violation) {
		return math.Inf(1), dual, nil
	}
	if rayError = violation * scaling.Constant / dual; rayError > RayTol {
		return rayError, dual, nil
	}
	return max(rayError, p.entrywisePrimalError(y, scaling, &w)), dual, nil
}

// DualInfeasibility measures how far x is from proving that no Y is feasible,
// which takes ΣxᵢFᵢ ⪰ 0 and c'x < 0. It returns
//
//	max(0, −λmin(ΣxᵢFᵢ)) · maxᵢ(|cᵢ| / |Fᵢ|) / |c'x|
//
// for the data as [Problem.Equilibrate] scales it, or +Inf if c'x is not
// clearly negative. No violation counts as less than the rounding of x. An error
// within [RayTol] is raised to the relative change of each coefficient that makes
// x an exact ray, which a large solution does not pass.
func (p *Problem) DualInfeasibility(x []float64) (float64, error) {
	if err := p.Validate(); err != nil {
		return 0, err
	}
	if err := p.checkPoint(x); err != nil {
		return 0, err
	}
	descent := p.descent(x)
	if descent == 0 {
		return math.Inf(1), nil
	}
	scaling := p.Equilibrate()
	var violation float64
	for i, v := range x {
		violation = max(violation, epsilon*math.Abs(v)/scaling.Vars[i])
	}
	w := checker{engine: kernel.New(1)}
	for k := range p.Blocks {
		b := &p.Blocks[k]
		a, _ := w.buffers(b)
		for _, t := range b.Terms {
			a.add(x[t.Var], t.Entries)
		}
		d := scaling.Rows[k]
		a.update(func(i, j int, v float64) float64 { return v * d[i] * d[j] })
		violation = max(violation, w.negativity(a))
	}
	if !valid.Finite(violation) {
		return math.Inf(1), nil
	}
	rayError := violation * scaling.Cost / descent
	if rayError > RayTol {
		return rayError, nil
	}
	return max(rayError, p.entrywiseDualError(x, scaling, &w)), nil
}

// descent returns −c'x if that is clearly positive, and otherwise 0.
func (p *Problem) descent(x []float64) float64 {
	var sum, magnitude float64
	for i, c := range p.C {
		sum -= c * x[i]
		magnitude += math.Abs(c * x[i])
	}
	if !(sum > rounding*magnitude) {
		return 0
	}
	return sum
}
