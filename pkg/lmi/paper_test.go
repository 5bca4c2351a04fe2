package lmi_test

import (
	"math"
	"math/rand/v2"
	"testing"

	"gonum.org/v1/gonum/mat"

	"github.com/optcert/optcert/pkg/certify"
	"github.com/optcert/optcert/pkg/control"
	"github.com/optcert/optcert/pkg/lmi"
)

func kronecker(a, b mat.Matrix) *mat.Dense {
	var k mat.Dense
	k.Kronecker(a, b)
	return &k
}

// margin states eq. 32 of Bao, Simpson-Porco and Grosse as printed, with a dense
// P and a term for each sample, and returns the largest t that keeps it below −t·I.
// Noise gives the sum over the samples.
func margin(t *testing.T, p certify.Problem, j *mat.Dense, noise func(w lmi.Expr) lmi.Expr, gap float64) float64 {
	t.Helper()
	system, err := p.Optimizer.Realize()
	if err != nil {
		t.Fatal(err)
	}
	outputs, d := j.Dims()
	k, rho := system.Order(), 1-gap
	id := mat.NewDiagDense(d, nil)
	for i := range d {
		id.SetDiag(i, 1)
	}
	bBar, cBar := kronecker(mat.NewDense(k, 1, system.B), id), kronecker(mat.NewDense(1, k, system.C), id)
	h, a := product(j.T(), j), kronecker(mat.NewDense(k, k, system.A), id)
	a.Add(a, product(bBar, h, cBar))

	var m lmi.Model
	lyapunov, slack := m.Symmetric(k*d), m.Scalar()
	state := lyapunov.Scale(-rho * rho).Add(noise(lyapunov.Congruence(product(bBar, j.T()))).Congruence(product(j, cBar)))
	next, diagonal, size := a, []lmi.Expr{{}}, lyapunov.Trace()
	for _, channel := range []struct {
		delta  float64
		b, c   *mat.Dense
		inputs int
	}{
		{p.Delta1, product(bBar, j.T()), product(j, cBar), outputs},
		{p.Delta2, bBar, product(h, cBar), d},
		{p.Delta2, product(bBar, h), cBar, d},
	} {
		lambda := m.Scalar()
		m.NonNegative(lambda)
		state = state.Add(lambda.Scale(channel.delta * channel.delta).Kron(product(channel.c.T(), channel.c)))
		wider := new(mat.Dense)
		wider.Augment(next, channel.b)
		next, diagonal, size = wider, append(diagonal, lambda.Scale(-1).Eye(channel.inputs)), size.Add(lambda.Scale(1e-3))
	}
	diagonal[0] = state
	_, order := next.Dims()
	m.LessEq(lyapunov.Congruence(next).Add(lmi.BlockDiag(diagonal...)), slack.Scale(-1).Eye(order))
	m.LessEq(lmi.Identity(k*d), lyapunov)
	m.LessEq(size, lmi.Number(1e4))
	m.Maximize(slack)
	s, err := m.Solve(t.Context(), lmi.Settings{})
	if err != nil || !s.Solved() {
		t.Fatalf("got %+v, %v", s, err)
	}
	return s.Objective
}

func TestEquation32AgreesWithRate(t *testing.T) {
	const samples, batch = 12, 4
	const strength = float64(samples)/batch - 1
	x := random(rand.New(rand.NewPCG(5, 5)), samples, 4, 1)
	rows, err := certify.Data(t.Context(), x)
	if err != nil {
		t.Fatal(err)
	}
	var jacobian mat.Dense
	jacobian.Scale(1/math.Sqrt(samples), x)
	perSample := func(w lmi.Expr) lmi.Expr {
		var terms []lmi.Expr
		for j := range samples {
			terms = append(terms, w.At(j, j).Scale(strength))
		}
		return lmi.BlockDiag(terms...)
	}

	const d = 10
	values, roots := make([]float64, d), mat.NewDense(d, d, nil)
	for i := range values {
		values[i] = 1 / float64(1+i)
		roots.Set(i, i, math.Sqrt(values[i]))
	}
	spectrum, err := certify.Spectrum(values, nil, samples)
	if err != nil {
		t.Fatal(err)
	}
	isotropic := func(w lmi.Expr) lmi.Expr {
		return w.Trace().Eye(d).Add(w.Scale(2)).Scale(strength / samples * d / (d + 2))
	}

	for _, model := range []struct {
		loss  *certify.Loss
		j     *mat.Dense
		noise func(lmi.Expr) lmi.Expr
	}{{rows, &jacobian, perSample}, {spectrum, roots, isotropic}} {
		for _, optimizer := range []control.Optimizer{control.HeavyBall(0.15, 0.5), control.Nesterov(0.2, 0.6)} {
			p := certify.Problem{Optimizer: optimizer, Loss: model.loss, Batch: batch, Delta1: 0.1, Delta2: 0.02, FirstOrder: true}
			r, err := certify.Rate(t.Context(), p, certify.Settings{})
			if err != nil || r.Status != certify.Certified {
				t.Fatalf("got %v, %v", r, err)
			}
			below, above := margin(t, p, model.j, model.noise, r.Gap*(1-1e-4)), margin(t, p, model.j, model.noise, r.Gap*(1+1e-4))
			if !(below > 1e-6 && above < -1e-6) {
				t.Errorf("%v on %v: the margins around gap %v are %v and %v", optimizer, model.loss, r.Gap, below, above)
			}
		}
	}
}
