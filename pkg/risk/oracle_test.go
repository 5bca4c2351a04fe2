package risk

import (
	"math"
	"math/rand/v2"
	"testing"

	"gonum.org/v1/gonum/mat"

	"github.com/optcert/optcert/pkg/certify"
	"github.com/optcert/optcert/pkg/control"
)

// plain is the second-moment recursion at full size, in the problem's own
// coordinates, with the average as one more state.
type plain struct {
	h *mat.Dense
	// noise gives the gradient's covariance from E θθᵀ.
	noise func(w *mat.Dense) *mat.Dense
	theta []float64
}

func product(factors ...mat.Matrix) *mat.Dense {
	var m mat.Dense
	m.Product(factors...)
	return &m
}

func scaled(f float64, a mat.Matrix) *mat.Dense {
	var m mat.Dense
	m.Scale(f, a)
	return &m
}

func kron(a, b mat.Matrix) *mat.Dense {
	var m mat.Dense
	m.Kronecker(a, b)
	return &m
}

func plainData(x *mat.Dense, outputs, batch int, label float64, theta []float64) plain {
	rows, cols := x.Dims()
	n, b := float64(rows/outputs), float64(batch)
	h := scaled(1/n, product(x.T(), x))
	return plain{h: h, theta: theta, noise: func(w *mat.Dense) *mat.Dense {
		sum := scaled(label/b, h)
		for j := 0; j < rows; j += outputs {
			xj := x.Slice(j, j+outputs, 0, cols)
			sum.Add(sum, scaled(b/n*(1-b/n)/(b*b), product(xj.T(), xj, w, xj.T(), xj)))
		}
		return sum
	}}
}

// plainSpectrum has a coordinate for each repeat of an eigenvalue, and keeps all covariances between them.
func plainSpectrum(values []float64, samples, batch int, label float64, theta []float64) plain {
	h, d, b := mat.DenseCopyOf(mat.NewDiagDense(len(values), values)), float64(len(values)), float64(batch)
	a := (1/b - 1/float64(samples)) * d / (d + 2)
	return plain{h: h, theta: theta, noise: func(w *mat.Dense) *mat.Dense {
		sum := scaled(label/b+a*mat.Trace(product(h, w)), h)
		sum.Add(sum, scaled(2*a, product(h, w, h)))
		return sum
	}}
}

// losses steps the optimizer at(t), with weight(t) on iterate t in the average.
func (p plain) losses(t *testing.T, steps int, rest []float64, at func(t int) control.Realization, weight func(t int) float64) (losses []float64) {
	t.Helper()
	d, k := len(p.theta), len(rest)
	eye := mat.NewDiagDense(d, nil)
	for i := range d {
		eye.SetDiag(i, 1)
	}
	row := func(values ...float64) *mat.Dense { return mat.NewDense(1, len(values), values) }
	start := kron(row(append(rest[:k:k], 1)...), row(p.theta...))
	s, average := product(start.T(), start), kron(row(append(make([]float64, k), 1)...), eye)
	for step := 0; ; step++ {
		if losses = append(losses, mat.Trace(product(p.h, average, s, average.T()))/2); step == steps {
			return losses
		}
		r, w := at(step), weight(step+1)
		a, b, c := mat.NewDense(k+1, k+1, nil), mat.NewDense(k+1, 1, nil), kron(row(append(r.C[:k:k], 0)...), eye)
		for i := range k {
			b.Set(i, 0, r.B[i])
			b.Set(k, 0, b.At(k, 0)+w*r.C[i]*r.B[i])
			for j := range k {
				a.Set(i, j, r.A[i*k+j])
				a.Set(k, j, a.At(k, j)+w*r.C[i]*r.A[i*k+j])
			}
		}
		a.Set(k, k, 1-w)
		closed, input := kron(a, eye), kron(b, eye)
		closed.Add(closed, product(input, p.h, c))
		next := product(closed, s, closed.T())
		next.Add(next, product(input, p.noise(product(c, s, c.T())), input.T()))
		s = next
	}
}

func indices(n int) []int {
	list := make([]int, n)
	for i := range list {
		list[i] = i
	}
	return list
}

func normals(rng *rand.Rand, n int) []float64 {
	values := make([]float64, n)
	for i := range values {
		values[i] = rng.NormFloat64()
	}
	return values
}

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func agree(t *testing.T, name any, got, want []float64, tol float64) {
	t.Helper()
	for i := range want {
		if !(math.Abs(got[i]-want[i]) <= tol*math.Abs(want[i])) {
			t.Errorf("%v: value %d is %v, want %v (off by %.2g)", name, i, got[i], want[i], got[i]/want[i]-1)
			return
		}
	}
}

func custom(lr float64, a, b, c []float64) control.Optimizer {
	return control.Optimizer{Kind: control.KindCustom, LR: lr, System: control.Realization{A: a, B: b, C: c}}
}

func optimizers() []control.Optimizer {
	return []control.Optimizer{
		control.GD(0.1), control.HeavyBall(0.03, 0.8), control.Nesterov(0.03, 0.8), control.TripleMomentum(0.03, 0.7),
		control.QHM(0.1, 0.9, 0.7), control.Lookahead(0.03, 0, 0.5),
		custom(0.03, []float64{1.5, -0.5, 1, 0}, []float64{-1, 0}, []float64{1.25, -0.25}),
		custom(0.02, []float64{1, 0.5, 0.2, 0, 0.7, 0.1, 0, -0.2, 0.4}, []float64{-1, -1, -0.5}, []float64{2, 0.3, 0.1}),
	}
}

// testProblem is a loss with its plain recursion.
type testProblem struct {
	name  string
	loss  *certify.Loss
	start Start
	plain func(batch int, label float64) plain
}

func testProblems(t *testing.T) (list []testProblem) {
	rng := rand.New(rand.NewPCG(1, 2))
	data := func(name string, x *mat.Dense, outputs int) {
		theta := normals(rng, x.RawMatrix().Cols)
		list = append(list, testProblem{name, must(certify.Jacobian(t.Context(), x, outputs)), Start{Theta: theta}, func(batch int, label float64) plain {
			return plainData(x, outputs, batch, label, theta)
		}})
	}
	random := func(r, c int) *mat.Dense { return mat.NewDense(r, c, normals(rng, r*c)) }
	data("tall", random(12, 3), 1)
	data("wide", scaled(0.5, random(4, 6)), 1)
	data("deficient", scaled(0.5, product(random(9, 2), random(2, 4))), 1)
	data("three outputs", scaled(0.5, random(15, 4)), 3)

	values, counts := []float64{0.1, 2, 0, 0.5, 0.1}, []float64{2, 1, 3, 1, 1}
	start := Start{Theta: []float64{math.Sqrt(12.5), -1, 7, 0, 2}, Eigenvalues: values, Counts: counts}
	return append(list, testProblem{"spectrum", must(certify.Spectrum(values, counts, 20)), start, func(batch int, label float64) plain {
		return plainSpectrum([]float64{0.1, 0.1, 2, 0.5, 0.1}, 20, batch, label, []float64{3, -4, -1, 0, 2})
	}})
}

func TestAgreesWithPlainRecursion(t *testing.T) {
	const steps = 40
	averages := map[Average]func(int) float64{
		{}:                         func(int) float64 { return 1 },
		{Kind: Moving, Decay: 0.9}: func(int) float64 { return 0.1 },
		{Kind: Uniform}:            func(t int) float64 { return 1 / float64(t+1) },
		{Kind: Uniform, From: 10}:  func(t int) float64 { return 1 / float64(max(1, t-9)) },
	}
	for _, p := range testProblems(t) {
		for _, o := range optimizers() {
			system := must(o.Realize())
			for _, noise := range []struct {
				batch int
				label float64
			}{{2, 0}, {3, 0.5}, {p.loss.Samples(), 0}, {p.loss.Samples(), 0.5}} {
				for average, weight := range averages {
					problem := certify.Problem{Optimizer: o, Loss: p.loss, Batch: noise.batch, LabelNoise: noise.label}
					got := must(Losses(t.Context(), problem, indices(steps+1), Settings{Start: p.start, Average: average}))
					want := p.plain(noise.batch, noise.label).losses(t, steps, must(system.Rest()), func(int) control.Realization { return system }, weight)
					agree(t, []any{p.name, o, noise, average}, got.Risk, want, 1e-10)
				}
			}
		}
	}
}

func TestSchedulesAgreeWithPlainRecursion(t *testing.T) {
	const steps, lr = 40, 0.04
	s := Settings{LR: Schedule{{0, 0, ""}, {5, 1, ""}, {30, 0.2, Cosine}}, Momentum: Schedule{{0, 0, ""}, {3, 0.5, Jump}, {35, 0.9, ""}}}
	// Each rule has θ and a buffer of gradients as its state.
	rule := func(a, decay, b, push float64) control.Realization {
		return control.Realization{A: []float64{1, -a, 0, decay}, B: []float64{-b, push}, C: []float64{1, 0}}
	}
	for _, c := range []struct {
		optimizer control.Optimizer
		rule      func(lr, beta float64) control.Realization
	}{
		{control.HeavyBall(lr, 0), func(lr, beta float64) control.Realization { return rule(lr*beta, beta, lr, 1) }},
		{control.Nesterov(lr, 0.3), func(lr, beta float64) control.Realization { return rule(lr*beta*beta, beta, lr*(1+beta), 1) }},
		{control.QHM(lr, 0, 0.7), func(lr, beta float64) control.Realization {
			return rule(lr*0.7*beta, beta, lr*(0.3+0.7*(1-beta)), 1-beta)
		}},
		{custom(lr, []float64{1, 0.5, 0, 0.5}, []float64{-1, -1}, []float64{1, 0}), func(lr, _ float64) control.Realization {
			return rule(-0.5, 0.5, lr, -lr)
		}},
	} {
		if c.optimizer.Kind == control.KindCustom {
			s.Momentum = nil
		}
		for _, p := range testProblems(t) {
			s.Start = p.start
			got := must(Losses(t.Context(), certify.Problem{Optimizer: c.optimizer, Loss: p.loss, Batch: 2, LabelNoise: 0.3}, indices(steps+1), s))
			at := func(t int) control.Realization { return c.rule(lr*s.LR.At(t), s.Momentum.At(t)) }
			agree(t, []any{p.name, c.optimizer}, got.Risk, p.plain(2, 0.3).losses(t, steps, []float64{1, 0}, at, func(int) float64 { return 1 }), 1e-10)
		}
	}
}
