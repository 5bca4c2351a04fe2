package modal

import (
	"math"
	"math/bits"
	"math/cmplx"
	"slices"
	"testing"

	"gonum.org/v1/gonum/mat"

	"github.com/optcert/optcert/internal/model"
	"github.com/optcert/optcert/internal/model/sampling"
	"github.com/optcert/optcert/pkg/certificate"
	"github.com/optcert/optcert/pkg/control"
)

// plant is a problem written out in full, with one coordinate for each counted mode.
type plant struct {
	problem
	d       int
	a, b, c *mat.Dense
	// root is J, and modeOf gives each coordinate's mode.
	root   *mat.Dense
	modeOf []int
}

func product(factors ...mat.Matrix) *mat.Dense {
	var out mat.Dense
	out.Product(factors...)
	return &out
}

func plus(a mat.Matrix, x float64, b mat.Matrix) *mat.Dense {
	var out mat.Dense
	out.Scale(x, b)
	out.Add(a, &out)
	return &out
}

func kron(a, b mat.Matrix) *mat.Dense {
	var out mat.Dense
	out.Kronecker(a, b)
	return &out
}

func identity(n int) *mat.Dense {
	return mat.DenseCopyOf(mat.NewDiagDense(n, slices.Repeat([]float64{1}, n)))
}

func newPlant(p problem) plant {
	d, k := int(p.dimension), p.Plain.Order()
	s := plant{problem: p, d: d, root: mat.NewDense(d, d, nil)}
	s.a, s.b = kron(identity(d), mat.NewDense(k, k, p.Plain.A)), kron(identity(d), mat.NewDense(k, 1, p.Plain.B))
	s.c = kron(identity(d), mat.NewDense(1, k, p.Plain.C))
	for i, h := range p.values {
		for range int(p.counts[i]) {
			s.root.Set(len(s.modeOf), len(s.modeOf), math.Sqrt(h))
			s.modeOf = append(s.modeOf, i)
		}
	}
	return s
}

// hessian is J′ᵀJ′, where the halves of x are M and N before they are cut down to their bounds.
func (s plant) hessian(x []float64) *mat.Dense {
	factor := func(values []float64, bound float64) *mat.Dense {
		var svd mat.SVD
		var u, v mat.Dense
		svd.Factorize(mat.NewDense(s.d, s.d, values), mat.SVDFull)
		svd.UTo(&u)
		svd.VTo(&v)
		sizes := svd.Values(nil)
		for i := range sizes {
			sizes[i] = min(sizes[i], 1)
		}
		return plus(identity(s.d), bound, product(&u, mat.NewDiagDense(s.d, sizes), v.T()))
	}
	j := product(factor(x[:s.d*s.d], s.Delta1/2), s.root, factor(x[s.d*s.d:], s.Delta2).T())
	return product(j.T(), j)
}

// step maps the state's second moment, as a vector, to the next one.
func (s plant) step(h *mat.Dense) *mat.Dense {
	d, b, n := s.dimension, float64(s.Batch), s.samples
	variance, centred := (n-b)/(b*n), 0.0
	if s.Sampling == sampling.Fixed {
		variance, centred = (n-b)/(b*(n-1)), 1
	}
	closed := plus(s.a, 1, product(s.b, plus(h, s.WeightDecay, identity(s.d)), s.c))
	own := product(s.b, h, s.c)
	step := plus(kron(closed, closed), variance*(2*d/(d+2)-centred), kron(own, own))
	return plus(step, variance*d/(d+2), product(flat(product(s.b, h, s.b.T())), flat(product(s.c.T(), h, s.c)).T()))
}

func flat(a *mat.Dense) *mat.Dense {
	return mat.NewDense(len(a.RawMatrix().Data), 1, a.RawMatrix().Data)
}

func radius(a mat.Matrix) (largest float64) {
	var e mat.Eigen
	e.Factorize(a, mat.EigenNone)
	for _, z := range e.Values(nil) {
		largest = max(largest, cmplx.Abs(z))
	}
	return largest
}

// lyapunov is a proof's P.
func (s plant) lyapunov(proof certificate.Proof) *mat.Dense {
	k := s.Plain.Order()
	p := mat.NewDense(k*s.d, k*s.d, nil)
	for i, mode := range s.modeOf {
		basis := mat.NewDense(k, k, proof.Blocks[mode].Basis)
		p.Slice(i*k, i*k+k, i*k, i*k+k).(*mat.Dense).Copy(product(basis.T(), mat.NewDense(k, k, proof.Blocks[mode].P), basis))
	}
	return p
}

// climb returns the largest value that a random search finds, over so many perturbations.
// It starts from those that shrink and stretch every direction.
func (s plant) climb(d dice, count, tries int, value func(hessians []*mat.Dense) float64) float64 {
	size := 2 * s.d * s.d
	at := func(x []float64) float64 {
		var hessians []*mat.Dense
		for part := range slices.Chunk(x, size) {
			hessians = append(hessians, s.hessian(part))
		}
		return value(hessians)
	}
	var best []float64
	most := math.Inf(-1)
	for try := range tries {
		x := slices.Repeat(identity(s.d).RawMatrix().Data, 2*count)
		spread := d.spread(0.03, 2)
		for i := range x {
			if try < 2 {
				x[i] *= float64(2*try - 1)
			} else {
				x[i] = max(-3, min(best[i]+spread*d.NormFloat64(), 3))
			}
		}
		if v := at(x); v > most {
			best, most = x, v
		}
	}
	return most
}

// small is a problem of three coordinates, most often near the edge of what can be proved.
func (d dice) small(t *testing.T) problem {
	p := d.problem(t, 100, 10, 0.02)
	p.Model = New([]float64{1, p.values[2]}, [][]float64{{1, 2}, {2, 1}}[d.IntN(2)], 0, 1000)
	p.Batch = []int{1, 4, 1000}[d.IntN(3)]
	for range 4 * d.IntN(4) {
		faster, system := p, p.Plain
		system.B = p.Scaled(1.3).Optimizer.B
		if faster.Case = p.With(system); faster.locate(t, 1e-3).Gap > 0 {
			p = faster
		}
	}
	return p
}

// V must fall by ρ² in one step under every perturbation, which covers every way of
// switching. No constant or alternating perturbation may run slower than the gap.
func TestNoPerturbationBeatsACertificate(t *testing.T) {
	d, proved, tight := newDice(11), 0, 0
	for range 24 {
		p := d.small(t)
		at := p.locate(t, 1e-8)
		if at.Gap <= 0 {
			continue
		}
		c, err := p.prove(t, at, 1-2e-7)
		if err != nil {
			t.Fatalf("%v: %v", p, err)
		}
		s := newPlant(p)
		lyapunov := s.lyapunov(c.Proof)
		var inverse mat.Dense
		if err := inverse.Inverse(lyapunov); err != nil {
			t.Fatal(err)
		}
		order, _ := lyapunov.Dims()
		growth := s.climb(d, 1, 150, func(h []*mat.Dense) float64 {
			return radius(product(&inverse, mat.NewDense(order, order, product(s.step(h[0]).T(), flat(lyapunov)).RawMatrix().Data)))
		})
		constant := s.climb(d, 1, 30, func(h []*mat.Dense) float64 { return radius(s.step(h[0])) })
		switching := s.climb(d, 2, 30, func(h []*mat.Dense) float64 { return math.Sqrt(radius(product(s.step(h[0]), s.step(h[1])))) })
		if limit := square(1-c.Gap) + 1e-10; max(growth, constant, switching) > limit {
			t.Errorf("%v: ρ² is %v, but V grows by %v, and runs by %v and %v", p, limit, growth, constant, switching)
		}
		if proved++; 1-math.Sqrt(max(constant, switching)) < 1.1*c.Gap {
			tight++
		}
	}
	if proved < 18 || tight < proved/2 {
		t.Errorf("%d problems had a proof, and the adversary came close in %d", proved, tight)
	}
}

// Label noise passes through the perturbed Jacobian too.
func TestRiskBoundsEveryConstantPerturbation(t *testing.T) {
	d, bounded := newDice(13), 0
	for range 16 {
		p := d.small(t)
		at := p.locate(t, 1e-8)
		if at.Gap <= 0 {
			continue
		}
		c, _ := p.prove(t, at, 0.5)
		bound, err := p.Risk(t.Context(), p.Case, native(1e-6), func(bound float64, proof certificate.Proof) bool {
			c.Risk = &certificate.Risk{LabelNoise: 1, Bound: bound, Proof: proof}
			return certificate.Check(t.Context(), c) == nil
		})
		if err != nil {
			t.Fatalf("%v: %v", p, err)
		}
		bounded++
		s := newPlant(p)
		loss := flat(product(s.c.T(), s.root, s.root, s.c))
		worst := s.climb(d, 1, 40, func(h []*mat.Dense) float64 {
			step := s.step(h[0])
			n, _ := step.Dims()
			var steady mat.Dense
			_ = steady.Solve(plus(identity(n), -1, step), flat(product(s.b, h[0], s.b.T()))) // It warns of ill conditioning.
			return product(loss.T(), &steady).At(0, 0) / float64(2*p.Batch)
		})
		if c.Risk.Bound = 0.9999 * bound; worst > bound || certificate.Check(t.Context(), c) == nil {
			t.Errorf("%v: the bound is %v, and a perturbation settles at %v", p, bound, worst)
		}
		if !p.RiskBelow(t.Context(), p.Case, 1.001*bound, native(1e-6)) || p.RiskBelow(t.Context(), p.Case, 0.999*bound, native(1e-6)) {
			t.Errorf("%v: RiskBelow does not change its mind at %v", p, bound)
		}
	}
	if bounded < 10 {
		t.Errorf("only %d problems had a bound", bounded)
	}
}

// The six axes of an icosahedron have the fourth moments of the sphere. So with
// those as rows, listing every batch must give the rate of the isotropic model.
func TestNoiseMatchesEveryBatchOfAnIcosahedron(t *testing.T) {
	const n, phi = 6, math.Phi
	axes := mat.NewDense(n, 3, []float64{0, 1, phi, 0, 1, -phi, 1, phi, 0, 1, -phi, 0, phi, 0, 1, -phi, 0, 1})
	for _, kind := range []sampling.Kind{sampling.Bernoulli, sampling.Fixed} {
		for _, batch := range []int{1, 2, 5} {
			c := model.Case{Batch: batch, Sampling: kind, WeightDecay: 0.01}.With(realize(t, control.Nesterov(0.3, 0.6)))
			s := newPlant(problem{New([]float64{1, 0.5, 0.3}, []float64{1, 1, 1}, 0, n), c})
			mean, total := mat.NewDense(36, 36, nil), 0.0
			for members := range uint(1 << n) {
				size := bits.OnesCount(members)
				if kind == sampling.Fixed && size != batch {
					continue
				}
				h := plus(identity(3), c.WeightDecay-1, identity(3))
				for j := range n {
					row := product(axes.Slice(j, j+1, 0, 3), s.root)
					h = plus(h, float64(members>>j&1)*3/(1+phi*phi)/float64(batch), product(row.T(), row))
				}
				closed, chance := plus(s.a, 1, product(s.b, h, s.c)), math.Pow(float64(batch)/float64(n-batch), float64(size))
				mean, total = plus(mean, chance, kron(closed, closed)), total+chance
			}
			if got, want := s.locate(t, 1e-11).Gap, 1-math.Sqrt(radius(mean)/total); math.Abs(got-want) > 1e-10 {
				t.Errorf("%v: gap %v, want %v", s.problem, got, want)
			}
		}
	}
}

// The same factors, in any dimension, from random unit rows and batches drawn from them.
func TestFixedSizeNoiseMatchesMonteCarlo(t *testing.T) {
	const samples, batch, draws = 4000, 3, 60_000
	d := newDice(17)
	for _, dimension := range []int{1, 2, 7} {
		m := New([]float64{1}, []float64{float64(dimension)}, 0, samples)
		shared, own := m.noise(model.Case{Batch: batch, Sampling: sampling.Fixed})
		// With H = I, θ = e₁ and W = e₁e₁ᵀ, the noise is the variance of the mean of x₁² over a batch.
		var mean float64
		for range draws {
			var gradient float64
			for range batch {
				first, rest := square(d.NormFloat64()), 0.0
				for range dimension - 1 {
					rest += square(d.NormFloat64())
				}
				gradient += float64(dimension) * first / (first + rest) / batch
			}
			mean += square(gradient-1) / draws
		}
		if want := shared.Hi + own.Hi; math.Abs(mean-want) > 0.03*want+1e-20 {
			t.Errorf("dimension %d: measured %v, want %v", dimension, mean, want)
		}
	}
}
