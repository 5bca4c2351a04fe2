package rows

import (
	"context"
	"errors"
	"fmt"
	"math"
	"math/rand/v2"
	"testing"

	"gonum.org/v1/gonum/floats/scalar"
	"gonum.org/v1/gonum/mat"

	"github.com/optcert/optcert/internal/model"
	"github.com/optcert/optcert/pkg/certificate"
	"github.com/optcert/optcert/pkg/control"
	"github.com/optcert/optcert/pkg/nativesdp"
	"github.com/optcert/optcert/pkg/sdp"
)

func native(tol float64) model.Options {
	return model.Options{Tol: tol, Backend: nativesdp.Backend{}}
}

// uncertainCase adds to randomCase either kind of uncertainty, or both.
func uncertainCase(t testing.TB, seed uint64) (*Model, model.Case) {
	_, m, c := randomCase(t, seed)
	rng := rand.New(rand.NewPCG(seed, 2))
	h := m.Eigenvalues()
	size := func() float64 { return math.Pow(10, -6*rng.Float64()*rng.Float64()) / 2 }
	kind := rng.IntN(3)
	c.FirstOrder = seed%4 == 3
	if kind != 0 {
		c.Delta1 = size()
	}
	if kind != 1 {
		c.Delta2 = size() * math.Sqrt(h[len(h)-1]/h[0])
	}
	return m, c
}

func acceptRisk(t testing.TB, rate *certificate.Certificate) model.Accept {
	return func(bound float64, proof certificate.Proof) bool {
		c := *rate
		c.Risk = &certificate.Risk{LabelNoise: 1, Bound: bound, Proof: proof}
		err := certificate.Check(t.Context(), &c)
		if err != nil {
			t.Errorf("risk bound %v: %v", bound, err)
		}
		return err == nil
	}
}

func TestUncertainProofs(t *testing.T) {
	const tol = 1e-6
	for seed := range uint64(seeds) {
		t.Run(fmt.Sprint(seed), func(t *testing.T) {
			m, c := uncertainCase(t, seed)
			at := locate(t, m, c, tol/16)
			if fine := locate(t, m, c, 1e-10).Gap; !scalar.EqualWithinRel(at.Gap, fine, tol/8) {
				t.Errorf("gap is %v, and %v at a finer tolerance", at.Gap, fine)
			}
			if ok, err := m.Reaches(t.Context(), c, at.Gap*(1+tol), native(tol/16)); ok || err != nil {
				t.Errorf("above gap %v Reaches is %v, %v", at.Gap, ok, err)
			}
			if at.Gap == 0 {
				return
			}
			gap := at.Gap * (1 - tol/4)
			if ok, err := m.Reaches(t.Context(), c, gap, native(tol/16)); !ok || err != nil {
				t.Errorf("below gap %v Reaches is %v, %v", at.Gap, ok, err)
			}
			proof, err := m.Propose(t.Context(), c, at, gap, native(tol))
			if err == nil {
				err = certificate.Check(t.Context(), claim(m, c, gap, proof))
			}
			if err != nil {
				t.Fatalf("gap %v: %v", gap, err)
			}
			if prove(t, m, c, at, at.Gap*(1+tol), native(tol)) == nil {
				t.Errorf("a gap above %v was proved", at.Gap)
			}
			exact, _ := m.Risk(t.Context(), c.Nominal(), native(tol), nil)
			if bound, err := m.Risk(t.Context(), c, native(tol), acceptRisk(t, claim(m, c, gap, proof))); err != nil || bound < exact {
				t.Errorf("risk bound is %v, %v; with δ = 0 the risk is %v", bound, err, exact)
			}
		})
	}
}

func TestForceSDP(t *testing.T) {
	for seed := range uint64(seeds) {
		_, m, c := randomCase(t, seed)
		tol := []float64{1e-6, 1e-11}[seed%2]
		o := native(tol)
		o.ForceSDP = true
		if at := locate(t, m, c, tol/16); at.Gap > 0 {
			if err := prove(t, m, c, at, at.Gap*(1-0.75*tol), o); err != nil {
				t.Errorf("seed %d: %v", seed, err)
			}
		}
	}
}

// plainLMI is minus equation 32 of the paper, as printed, for the variables P
// (its lower triangle) and λ, in the data's own coordinates. It also returns P and tr(JB̄ᵀPB̄J).
func plainLMI(x *mat.Dense, outputs int, c model.Case, rho float64, vars []float64) (lmi, p *mat.Dense, trace float64) {
	mul := func(factors ...mat.Matrix) *mat.Dense {
		var out mat.Dense
		out.Product(factors...)
		return &out
	}
	rows, d := x.Dims()
	k, samples := c.Optimizer.Order(), float64(rows/outputs)
	n, eye := k*d, mat.NewDiagDense(d, nil)
	for i := range d {
		eye.SetDiag(i, 1)
	}
	var a, b, out, j mat.Dense
	a.Kronecker(eye, mat.NewDense(k, k, c.Optimizer.A))
	b.Kronecker(eye, mat.NewDense(k, 1, c.Optimizer.B))
	out.Kronecker(eye, mat.NewDense(1, k, c.Optimizer.C))
	var qr mat.QR
	qr.Factorize(x)
	qr.RTo(&j)
	j.Scale(1/math.Sqrt(samples), &j)
	jacobian := j.Slice(0, d, 0, d)
	h := mul(jacobian.T(), jacobian)
	a.Add(&a, mul(&b, h, &out))

	p = mat.NewDense(n, n, nil)
	p.Apply(func(i, j int, _ float64) float64 { return vars[packedLen(max(i, j))+min(i, j)] }, p)
	// pick selects part of the vector (ξ, p₁, p₂, p₃).
	pick := func(first, size int) *mat.Dense {
		s := mat.NewDense(size, n+3*d, nil)
		for i := range size {
			s.Set(i, first+i, 1)
		}
		return s
	}
	lmi = mat.NewDense(n+3*d, n+3*d, nil)
	add := func(weight float64, signal, middle mat.Matrix) {
		term := mul(signal.T(), middle, signal)
		term.Scale(weight, term)
		lmi.Add(lmi, term)
	}
	state := pick(0, n)
	next := mul(&a, state)
	for l, channel := range []struct {
		delta   float64
		in, out mat.Matrix
	}{{c.Delta1, jacobian.T(), jacobian}, {c.Delta2, eye, h}, {c.Delta2, h, eye}} {
		lambda, input := vars[packedLen(n)+l], pick(n+l*d, d)
		next.Add(next, mul(&b, channel.in, input))
		add(lambda, input, eye)
		add(-lambda*channel.delta*channel.delta, mul(channel.out, &out, state), eye)
	}
	add(rho*rho, state, p)
	add(-1, next, p)
	for first := 0; first < rows; first += outputs {
		sample := x.Slice(first, first+outputs, 0, d)
		add(-(1/float64(c.Batch)-1/samples)/samples, mul(&b, sample.T(), sample, &out, state), p)
	}
	add(-0.5*vars[packedLen(n)+3], mul(jacobian, &out, state), eye)
	return lmi, p, mat.Trace(mul(jacobian, b.T(), p, &b, jacobian.T()))
}

// plainRisk minimises the risk bound of the plain inequality at ρ. It is infinite if there is none.
func plainRisk(t *testing.T, x *mat.Dense, outputs int, c model.Case, rho float64) float64 {
	t.Helper()
	count := packedLen(c.Optimizer.Order()*x.RawMatrix().Cols) + 3
	problem := &sdp.Problem{C: make([]float64, count), Blocks: make([]sdp.Block, 2)}
	for v := range count + 1 {
		unit := make([]float64, count+1)
		unit[v] = 1
		lmi, p, trace := plainLMI(x, outputs, c, rho, unit)
		if v == count {
			lmi.Scale(-1, lmi)
		}
		for i, a := range []*mat.Dense{lmi, p} {
			b := &problem.Blocks[i]
			b.Size, _ = a.Dims()
			var entries []sdp.Entry
			for r := range b.Size {
				for s := r; s < b.Size; s++ {
					entries = append(entries, sdp.Entry{Row: r, Col: s, Value: a.At(r, s)})
				}
			}
			if v == count {
				b.Constant = entries
			} else {
				b.Terms, problem.C[v] = append(b.Terms, sdp.Term{Var: v, Entries: entries}), trace/float64(c.Batch)
			}
		}
	}
	result, err := nativesdp.Backend{}.Solve(t.Context(), problem, sdp.Settings{})
	switch {
	case err != nil:
		t.Fatal(err)
	case result.Status == sdp.PrimalInfeasible:
		return math.Inf(1)
	case result.Status != sdp.Optimal && result.Status != sdp.Inaccurate:
		t.Fatalf("the plain inequality ended as %v", result.Status)
	}
	return result.PrimalObjective
}

func TestAgainstPlainLMI(t *testing.T) {
	x := randomData(rand.New(rand.NewPCG(9, 9)), 24, 3, 3, 1)
	for i, o := range []control.Optimizer{control.GD(0.2), control.HeavyBall(0.1, 0.5), control.Nesterov(0.08, 0.7)} {
		outputs := 1 + i%2
		m, c := mustNew(t, x, outputs), model.Case{Optimizer: realize(t, o), Batch: 6, Delta1: 0.1, Delta2: 0.03, FirstOrder: true}
		at := locate(t, m, c, 1e-7)
		if below, above := plainRisk(t, x, outputs, c, 1-at.Gap*0.999), plainRisk(t, x, outputs, c, 1-at.Gap*1.001); at.Gap <= 0 || math.IsInf(below, 1) || !math.IsInf(above, 1) {
			t.Errorf("%v: around gap %v the plain inequality gives %v and %v", o, at.Gap, below, above)
		}
		got, err := m.Risk(t.Context(), c, native(1e-6), func(float64, certificate.Proof) bool { return true })
		if want := plainRisk(t, x, outputs, c, 1); err != nil || !scalar.EqualWithinRel(got, want, 1e-5) {
			t.Errorf("%v: risk bound is %v, %v; want %v", o, got, err, want)
		}
	}
}

// At full batch, gradient descent with δ₁ sees every curvature in h(1 ± δ₁/2)².
func TestFullBatchAtAnyRank(t *testing.T) {
	m := mustNew(t, randomData(rand.New(rand.NewPCG(10, 10)), 60, 50, 1e8, 1), 1)
	h := m.Eigenvalues()
	c := model.Case{Optimizer: realize(t, control.GD(0.9/h[0])), Batch: 60, Delta1: 0.3}
	at := locate(t, m, c, 1e-8)
	if want := 0.9 * 0.85 * 0.85 * h[49] / h[0]; !scalar.EqualWithinRel(at.Gap, want, 1e-6) || at.Limit != h[49] {
		t.Errorf("gap is %v at eigenvalue %v, want %v at %v", at.Gap, at.Limit, want, h[49])
	}
	if err := prove(t, m, c, at, at.Gap*(1-1e-7), native(1e-6)); err != nil {
		t.Error(err)
	}
}

func TestExtremeSettings(t *testing.T) {
	m := mustNew(t, randomData(rand.New(rand.NewPCG(1, 1)), 40, 4, 100, 1), 1)
	c := model.Case{Optimizer: realize(t, control.HeavyBall(1e-20, 0.9)), Batch: 8}
	nominal := locate(t, m, c, 1e-8)
	c.Delta1, c.Delta2 = 1e-300, 1e-300
	at := locate(t, m, c, 1e-8)
	if err := prove(t, m, c, at, nominal.Gap*(1-1e-7), native(1e-6)); err != nil || at.Limit != nominal.Limit {
		t.Errorf("with a tiny δ: %v, and the limit moved from %v to %v", err, nominal.Limit, at.Limit)
	}
	c.Delta1, c.Delta2 = 1e300, 1e300
	if gap := locate(t, m, c, 1e-8).Gap; gap != 0 {
		t.Errorf("with a huge δ the gap is %v", gap)
	}
	for _, o := range []control.Optimizer{control.Nesterov(1e20, 0.9), control.Nesterov(1e100, 0.9), control.HeavyBall(1e-3, 1), control.HeavyBall(1e-3, 1.5)} {
		if gap := locate(t, m, model.Case{Optimizer: realize(t, o), Batch: 8}, 1e-8).Gap; !(gap < 0) {
			t.Errorf("%v has gap %v", o, gap)
		}
	}
}

type failing struct{ nativesdp.Backend }

func (failing) Solve(context.Context, *sdp.Problem, sdp.Settings) (*sdp.Result, error) {
	return &sdp.Result{}, nil
}

func TestFailuresAreErrors(t *testing.T) {
	rng := rand.New(rand.NewPCG(11, 11))
	c := model.Case{Optimizer: realize(t, control.HeavyBall(0.001, 0.5)), Batch: 20, Delta1: 0.01, FirstOrder: true}
	m := mustNew(t, randomData(rng, 100, 2, 3, 1), 1)
	at := locate(t, m, c, 1e-6)
	if _, err := m.Propose(t.Context(), c, at, at.Gap/2, model.Options{Backend: failing{}}); err == nil {
		t.Error("a failed solve gave a proof")
	}
	if _, err := m.Risk(t.Context(), c, native(1e-6), func(float64, certificate.Proof) bool { return false }); err == nil {
		t.Error("a risk bound was returned that nothing accepted")
	}
	large := mustNew(t, randomData(rng, 500, 100, 3, 1), 1)
	if _, err := large.Propose(t.Context(), c, locate(t, large, c, 1e-6), 1e-6, native(1e-6)); !errors.Is(err, model.ErrOutOfReach) {
		t.Errorf("at rank 100 the error is %v", err)
	}
}

// The spectrum's proof leaves a fast mode less room than the rounding of its eigenvalue takes.
func TestFullBatchCoversRounding(t *testing.T) {
	rng := rand.New(rand.NewPCG(12, 12))
	for range 20 {
		m := mustNew(t, randomData(rng, 8, 3, 1e10, 1), 1)
		c := model.Case{Optimizer: scaled(filtered(3), 1e-4/m.Eigenvalues()[0]), Batch: 8, Delta1: 0.01}
		at := locate(t, m, c, 1e-8)
		if err := prove(t, m, c, at, at.Gap*(1-2e-7), native(1e-6)); err != nil {
			t.Error(err)
		}
	}
}
