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

// PrimalInfeasibility measures how far y is from proving that no x is feasible,
// which takes Y ⪰ 0, every ⟨Fᵢ, Y⟩ = 0 and ⟨F₀, Y⟩ > 0. It returns
//
//	max(−λmin(Y), maxᵢ |⟨Fᵢ, Y⟩| / |Fᵢ|) · |F₀| / ⟨F₀, Y⟩
//
// for the data as [Problem.Equilibrate] scales it, where |F| is a largest
// magnitude, or +Inf if ⟨F₀, Y⟩ is not clearly positive. An error ε shows that
// any feasible x is about 1/ε times as large as the data. No violation
// counts as less than the rounding of Y. The problem must be valid.
func (p *Problem) PrimalInfeasibility(y []mat.Symmetric) (float64, error) {
	if err := p.checkBlocks("Y", y); err != nil {
		return 0, err
	}
	scaling := p.Equilibrate()
	w := checker{engine: kernel.New(1)}
	var dual, magnitude, violation float64
	traces := make([]float64, len(p.C))
	for k := range p.Blocks {
		b := &p.Blocks[k]
		a, _ := w.buffers(b)
		a.load(y[k])
		for i := range b.Constant {
			term := a.inner(b.Constant[i : i+1])
			dual += term
			magnitude += math.Abs(term)
		}
		for _, t := range b.Terms {
			traces[t.Var] += a.inner(t.Entries)
		}
		a.congruence(scaling.Rows[k], -1)
		violation = max(violation, epsilon*floats.Norm(a.data, math.Inf(1)))
		violation = max(violation, w.negativity(a))
	}
	for i, trace := range traces {
		violation = max(violation, math.Abs(trace)*scaling.Vars[i])
	}
	if !(dual > rounding*magnitude) || !valid.Finite(dual) || !valid.Finite(violation) {
		return math.Inf(1), nil
	}
	return violation * scaling.Constant / dual, nil
}

// DualInfeasibility measures how far x is from proving that no Y is feasible,
// which takes ΣxᵢFᵢ ⪰ 0 and c'x < 0. It returns
//
//	max(0, −λmin(ΣxᵢFᵢ)) · maxᵢ(|cᵢ| / |Fᵢ|) / |c'x|
//
// for the data as [Problem.Equilibrate] scales it, or +Inf if c'x is not
// clearly negative. No violation counts as less than the rounding of x. The
// problem must be valid.
func (p *Problem) DualInfeasibility(x []float64) (float64, error) {
	if err := p.checkPoint(x); err != nil {
		return 0, err
	}
	var primal, magnitude, violation float64
	for i, c := range p.C {
		primal += c * x[i]
		magnitude += math.Abs(c * x[i])
	}
	if !(-primal > rounding*magnitude) {
		return math.Inf(1), nil
	}
	scaling := p.Equilibrate()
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
		a.congruence(scaling.Rows[k], 1)
		violation = max(violation, w.negativity(a))
	}
	if !valid.Finite(violation) {
		return math.Inf(1), nil
	}
	return violation * scaling.Cost / -primal, nil
}

// congruence replaces a by DAD, where D = diag(d)^power and power is ±1.
func (a triangle) congruence(d []float64, power int) {
	for i := range a.n {
		end := a.n
		if a.stride == 0 {
			end = i + 1
		}
		for j := i; j < end; j++ {
			if power > 0 {
				a.data[i*a.stride+j] *= d[i] * d[j]
			} else {
				a.data[i*a.stride+j] /= d[i] * d[j]
			}
		}
	}
}
