package stability

import (
	"cmp"
	"context"
	"math"
	"slices"
	"sort"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/mat"

	"github.com/optcert/optcert/internal/fault"
	"github.com/optcert/optcert/internal/numeric/kernel"
	"github.com/optcert/optcert/internal/numeric/search"
	"github.com/optcert/optcert/pkg/objective"
)

// MaxLawVariables is the most variables that [StationaryLaws] integrates over.
const MaxLawVariables = 2

// Law is the stationary distribution of h under the constant covariance s·I.
type Law struct {
	Covariance float64
	// Exists is false if the density's integral does not converge. Mean and
	// the quantiles are then +Inf.
	Exists bool
	// Mean is +Inf if the tail is too heavy for one, and Error estimates the
	// quadrature's error in it.
	Mean, Error float64
	// Gaps are the nodes' values of h in increasing order, and Shares the
	// probability below each.
	Gaps, Shares []float64
}

// Quantile returns the h below which the share p of the law lies. It has about
// three digits in one variable, and two in two.
func (l Law) Quantile(p float64) float64 {
	i := sort.SearchFloat64s(l.Shares, p)
	switch {
	case i == len(l.Shares):
		return math.Inf(1)
	case i == 0:
		return l.Gaps[0]
	}
	return l.Gaps[i-1] + (l.Gaps[i]-l.Gaps[i-1])*(p-l.Shares[i-1])/(l.Shares[i]-l.Shares[i-1])
}

// StationaryLaws returns the exact long-run law of h at each covariance, by
// quadrature, for an objective of one or two variables with G = I. The density
// of z is proportional to exp(−2c·U(h)/s), where U is the integral of η, and c
// is the damping, or 1 if there is none. Tuned dynamics have no such formula.
func StationaryLaws(ctx context.Context, o objective.Objective, d Dynamics, covariances ...float64) ([]Law, error) {
	if err := checkSystem(o, d); err != nil {
		return nil, err
	}
	switch {
	case o.Dim() > MaxLawVariables:
		return nil, fault.Input("the objective has %d variables; the stationary law is computed for at most %d", o.Dim(), MaxLawVariables)
	case d.Tuned || d.NoiseGain != nil:
		return nil, fault.Input("the stationary law has a formula only for G = I, and not for tuned dynamics")
	case len(covariances) == 0 || !(slices.Min(covariances) > 0 && slices.Max(covariances) < math.Inf(1)):
		return nil, fault.Input("the covariances are %v; give one or more, each positive and finite", covariances)
	}
	rate := d.rate()
	energy := func(h float64) float64 { return 2 * d.friction() * rate.Integral(h) }
	const depth = 60 // The grid ends where the density is exp(−depth).
	// The error estimate compares with a grid of twice the step, and far exceeds the error.
	unsettled := func(l Law) bool { return l.Error > 3e-4*l.Mean }
	laws := make([]Law, len(covariances))
	for half := map[int]int{1: 8000, 2: 50}[o.Dim()]; ; half *= 2 {
		nodes, err := lawNodes(ctx, o, energy, slices.Min(covariances), depth*slices.Max(covariances), half)
		if err != nil {
			return nil, err
		}
		for i, s := range covariances {
			laws[i] = weigh(nodes, s)
		}
		if half >= 200 || !slices.ContainsFunc(laws, unsettled) {
			return laws, nil
		}
	}
}

// node is a point of the trapezoidal rule in u, where each coordinate is a
// multiple of sinh u. So one grid serves narrow and wide laws.
type node struct {
	h, energy, volume float64
	coarse, edge      bool // It is on the grid of twice the step, or on the rim.
}

// lawNodes returns nodes in order of h that resolve the energy inner and reach
// outer, in the given number of steps to each side.
func lawNodes(ctx context.Context, o objective.Objective, energy func(float64) float64, inner, outer float64, steps int) ([]node, error) {
	n := o.Dim()
	optimum, _ := o.Optimum()
	hessian := o.Hessian(optimum)
	if hessian == nil {
		return nil, fault.Input("the objective has no Hessian at its optimum")
	}
	axes := mat.DenseCopyOf(hessian)
	if !kernel.New(1).SymEigen(axes.RawMatrix(), make([]float64, n), true) {
		return nil, fault.Input("the objective's Hessian at its optimum is not finite")
	}
	z := make([]float64, n)
	gapAt := func(x [2]float64) float64 {
		copy(z, optimum)
		for i := range n {
			floats.AddScaled(z, x[i], axes.RawRowView(i))
		}
		return o.Gap(z, nil)
	}
	reach := func(x, y, level float64) float64 {
		const farthest = 1e100
		past := func(t float64) bool { return t > farthest || !(energy(gapAt([2]float64{t * x, t * y})) < level) }
		t := 1.0
		for !past(t) { // Far beyond the first crossing, h may be all rounding.
			t *= 2
		}
		_, t = search.BoundaryIn(0, t, past)
		return t
	}
	scale, half := [2]float64{min(reach(1, 0, inner), reach(-1, 0, inner)), 0}, [2]int{steps, 0}
	rays, span := 2, 1.0
	if n == 2 {
		scale[1], half, rays = min(reach(0, 1, inner), reach(0, -1, inner)), [2]int{steps, steps}, 32
	}
	for i := range rays {
		y, x := math.Sincos(2 * math.Pi * float64(i) / float64(rays))
		span = max(span, reach(x*scale[0], y*scale[1], outer))
	}
	step := math.Asinh(2*span) / float64(half[0])

	var nodes []node
	for i := -half[0]; i <= half[0]; i++ {
		if err := ctx.Err(); err != nil {
			return nil, err
		}
		for j := -half[1]; j <= half[1]; j++ {
			u, w := float64(i)*step, float64(j)*step
			if h := gapAt([2]float64{scale[0] * math.Sinh(u), scale[1] * math.Sinh(w)}); h < math.Inf(1) {
				nodes = append(nodes, node{
					h: h, energy: energy(max(h, 0)), volume: math.Cosh(u) * math.Cosh(w),
					coarse: i%2 == 0 && j%2 == 0, edge: 20*max(i, -i, j, -j) > 19*half[0],
				})
			}
		}
	}
	slices.SortFunc(nodes, func(a, b node) int { return cmp.Compare(a.h, b.h) })
	return nodes, nil
}

// weigh sums the nodes under the covariance s.
func weigh(nodes []node, s float64) Law {
	// An integral counts as divergent if the rim has more than this share of it.
	const heavy = 1e-4
	type moments struct{ mass, first float64 }
	var all, coarse, edge moments
	law := Law{Covariance: s, Mean: math.Inf(1)}
	var gaps, shares []float64
	for _, p := range nodes {
		weight := p.volume * math.Exp(-p.energy/s)
		if weight == 0 {
			continue
		}
		add := func(m *moments) { m.mass, m.first = m.mass+weight, m.first+weight*p.h }
		gaps, shares = append(gaps, p.h), append(shares, all.mass+weight/2)
		add(&all)
		if p.coarse {
			add(&coarse)
		}
		if p.edge {
			add(&edge)
		}
	}
	if law.Exists = edge.mass < heavy*all.mass; !law.Exists {
		return law
	}
	floats.Scale(1/all.mass, shares)
	law.Gaps, law.Shares = gaps, shares
	if edge.first < heavy*all.first {
		law.Mean = all.first / all.mass
		law.Error = math.Abs(law.Mean-coarse.first/coarse.mass) + edge.first/all.mass
	}
	return law
}
