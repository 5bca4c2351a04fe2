package modal

import (
	"math"
	"testing"

	"gonum.org/v1/gonum/mat"

	"github.com/optcert/optcert/internal/model/sampling"
	"github.com/optcert/optcert/pkg/lmi"
)

// margin solves the inequality for the set as it would be written on paper, and returns
// by how much it holds. Unlike the search, it follows M and Mᵀ separately, in the space of
// the samples, and has no sector: r = Jy + m₁ with m₁ = MJy, and u = Jᵀ(r + m₂) with m₂ = Mᵀr.
func (p problem) margin(t *testing.T, gap float64) float64 {
	k, mu, delta := p.Plain.Order(), p.Delta1/2, p.Delta2
	d, b, n := p.dimension, float64(p.Batch), p.samples
	variance, centred := (n-b)/(b*n), 0.0
	if p.Sampling == sampling.Fixed {
		variance, centred = (n-b)/(b*(n-1)), 1
	}
	order := k + 4
	sum := func(a *mat.Dense, x float64, b *mat.Dense) *mat.Dense {
		var out mat.Dense
		out.Scale(x, b)
		out.Add(a, &out)
		return &out
	}
	zero := mat.NewDense(1, order, nil)
	variable := func(i int, size float64) *mat.Dense {
		row := mat.NewDense(1, order, nil)
		row.Set(0, k+i, size)
		return row
	}
	product := func(x lmi.Expr, a, b *mat.Dense) lmi.Expr { return x.Left(a.T()).Right(b).PlusT().Scale(0.5) }
	state, theta, input := mat.NewDense(k, order, nil), mat.NewDense(1, order, nil), mat.NewDense(k, 1, p.Plain.B)
	for i := range k {
		state.Set(i, i, 1)
		theta.Set(0, i, p.Plain.C[i])
	}

	var m lmi.Model
	margin, trace, peak, tieM, tieN := m.Scalar(), m.Scalar(), m.Scalar(), m.Scalar(), m.Scalar()
	var lambda [4]lmi.Expr
	for i := range lambda {
		lambda[i] = m.Scalar()
		m.NonNegative(lambda[i])
	}
	needed, size := lmi.Number(0), lmi.Sum(lambda[:]...).Scale(0.01)
	for i, h := range p.values {
		root := math.Sqrt(h)
		m1, m2, p2, p3 := variable(0, mu), variable(1, mu), variable(2, delta), variable(3, delta)
		y := sum(theta, 1, p3)
		jy := sum(zero, root, y)
		r := sum(jy, 1, m1)
		u := sum(zero, root, sum(r, 1, m2))
		g := sum(u, 1, p2)
		var next, push mat.Dense
		next.Mul(mat.NewDense(k, k, p.Plain.A), state)
		push.Mul(input, sum(g, p.WeightDecay, theta))
		next.Add(&next, &push)

		lyapunov := m.Symmetric(k)
		gain := lyapunov.Congruence(input)
		form := lmi.Sum(lyapunov.Congruence(&next), lyapunov.Congruence(state).Scale(-square(1-gap)),
			product(trace, theta, g).Scale(variance*d/(d+2)), product(gain, g, g).Scale(variance*(2*d/(d+2)-centred)),
			product(tieM, jy, m2), product(tieM, m1, r).Scale(-1), product(tieN, theta, p2), product(tieN, p3, u).Scale(-1))
		for j, bound := range []struct {
			size float64
			of   *mat.Dense
		}{{mu, jy}, {mu, r}, {delta, u}, {delta, theta}} {
			form = lmi.Sum(form, product(lambda[j], bound.of, bound.of).Scale(bound.size), product(lambda[j], variable(j, 1), variable(j, 1)).Scale(-bound.size))
			if bound.size == 0 {
				form = form.Sub(lmi.Number(1).Congruence(variable(j, 1)))
			}
		}
		m.NSD(form.Add(margin.Eye(order)))
		m.PSD(lyapunov)
		m.NonNegative(peak.Sub(gain))
		needed = needed.Add(gain.Scale(1 + 2*delta).Add(peak.Scale(delta * delta)).Scale(square(1+mu) * p.counts[i] * h))
		size = size.Add(lyapunov.Trace())
	}
	m.NonNegative(trace.Sub(needed))
	for _, free := range []lmi.Expr{trace, tieM, tieN, peak} {
		m.NonNegative(lmi.Number(1e5).Sub(free))
		m.NonNegative(lmi.Number(1e5).Add(free))
	}
	m.NonNegative(lmi.Number(1e3).Sub(size))
	m.NonNegative(size.Sub(lmi.Number(999)))
	m.Maximize(margin)
	solution, err := m.Solve(t.Context(), lmi.Settings{})
	if err != nil {
		t.Fatal(err)
	}
	value, err := solution.Scalar(margin)
	if err != nil {
		t.Fatalf("%v: %v", p, err)
	}
	return value
}

func TestSearchFindsTheEdgeOfThePlainProgram(t *testing.T) {
	d, compared := newDice(7), 0
	for range 60 {
		p := d.problem(t, 100, 10, 0.01)
		gap := p.locate(t, 1e-8).Gap
		if gap < 1e-4 {
			continue
		}
		compared++
		if below, above := p.margin(t, 0.998*gap), p.margin(t, 1.002*gap); !(below > 1e-7 && above < 1e-7) {
			t.Errorf("%v: around the gap %v, the margins are %v and %v", p, gap, below, above)
		}
	}
	if compared < 40 {
		t.Errorf("only %d problems had a rate", compared)
	}
}
