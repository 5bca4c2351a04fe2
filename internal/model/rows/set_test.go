package rows

import (
	"cmp"
	"errors"
	"flag"
	"math"
	"slices"
	"testing"

	"math/rand/v2"

	"gonum.org/v1/gonum/mat"

	"github.com/optcert/optcert/internal/model"
	"github.com/optcert/optcert/internal/model/sampling"
	"github.com/optcert/optcert/internal/numeric/kernel"
	"github.com/optcert/optcert/pkg/certificate"
	"github.com/optcert/optcert/pkg/control"
	"github.com/optcert/optcert/pkg/lmi"
)

func TestReferenceSets(t *testing.T) {
	for i, want := range referenceCases(t, "testdata/jacobian-rows.json") {
		m, c := want.problem(t)
		at := locate(t, m, c, 1e-7)
		if at.Gap < 0.999*want.Floor || at.Gap > max(want.Ceiling, 0) {
			t.Errorf("case %d: gap is %v, want from %v to %v", i, at.Gap, want.Floor, want.Ceiling)
		}
		if at.Gap == 0 {
			continue
		}
		if err := prove(t, m, c, at, at.Gap*(1-1e-6), native(1e-6)); err != nil {
			t.Errorf("case %d: %v", i, err)
		}
	}
}

// setCase draws data of full rank, with a learning rate that is often near the last one with a proof.
func setCase(t *testing.T, seed uint64, rank int) (*plain, *Model, model.Case) {
	rng := rand.New(rand.NewPCG(seed, 4))
	outputs, samples := 1+rng.IntN(4)/3, rank+1+rng.IntN(4*rank)
	x := randomData(rng, samples*outputs, rank, math.Pow(100, rng.Float64()), math.Pow(10, 4*rng.Float64()-2))
	if seed%5 == 4 {
		x = awkwardData(rng, 2, samples*outputs, rank)
	}
	m := mustNew(t, x, outputs)
	o := []control.Optimizer{control.GD(1), control.HeavyBall(1, 0.8), control.Nesterov(1, 0.5)}[rng.IntN(3)]
	c := model.Case{Optimizer: realize(t, o), Batch: min(1+rng.IntN(9), samples), Sampling: []sampling.Kind{"", sampling.Fixed}[rng.IntN(2)]}
	unit := scaled(c.Optimizer, maxLR(t, m, c))
	kind := rng.IntN(3)
	c.Delta1, c.Delta2 = 0.2*rng.Float64()*float64(min(kind, 1)), 0.04*rng.Float64()*float64(1-kind%2)
	c.WeightDecay = float64(rng.IntN(4)/3) * m.Eigenvalues()[rank-1]
	for share := 1.3 * rng.Float64(); ; share *= 0.9 {
		c = c.With(scaled(unit, share))
		if ok, err := m.Reaches(t.Context(), c, 0, native(1e-3)); ok || err != nil || share < 1e-3 {
			return newPlain(x, outputs, c), m, c
		}
	}
}

func certify(t *testing.T, m *Model, c model.Case) *certificate.Certificate {
	t.Helper()
	at := locate(t, m, c, 1e-7)
	gap := at.Gap * (1 - max(at.Retreat, 1e-6))
	proof, err := m.Propose(t.Context(), c, at, gap, native(1e-6))
	if err != nil {
		t.Fatal(err)
	}
	out := claim(m, c, gap, proof)
	if err := certificate.Check(t.Context(), out); err != nil {
		t.Fatal(err)
	}
	return out
}

// A V that falls under every single move falls under every sequence of them.
func TestNoMoveRaisesTheLyapunovFunction(t *testing.T) {
	for seed := range uint64(24) {
		p, m, c := setCase(t, seed, []int{1, 2, 3, 9}[seed%4])
		cert, rng := certify(t, m, c), rand.New(rand.NewPCG(seed, 0))
		v := p.lyapunov(cert.Problem, cert.Proof.Modes)
		growth := p.attack(rng, 1, 60, func(moves []move) float64 { return largestRatio(p.step(moves[0])(v), v) })
		if gap := 1 - math.Sqrt(growth); gap < cert.Gap {
			t.Errorf("seed %d: V has the gap %v, and %v is certified", seed, gap, cert.Gap)
		}

		bound, err := m.Risk(t.Context(), c, native(1e-3), func(bound float64, proof certificate.Proof) bool {
			cert.Risk = &certificate.Risk{LabelNoise: 1, Bound: bound, Proof: proof}
			return certificate.Check(t.Context(), cert) == nil
		})
		if err != nil {
			t.Fatalf("seed %d: %v", seed, err)
		}
		v, n := p.lyapunov(cert.Problem, cert.Risk.Proof.Modes), float64(p.samples)
		loss := product(p.c.T(), p.x.T(), p.x, &p.c)
		excess := p.attack(rng, 1, 30, func(moves []move) float64 {
			x := p.jacobian(moves[0])
			added := mat.Trace(product(x, p.b.T(), v, &p.b, x.T())) / (n * float64(c.Batch))
			return max(added/bound, largestRatio(plus(p.step(moves[0])(v), 0.5/n, loss), v))
		})
		if excess > 1 {
			t.Errorf("seed %d: a move beats the risk's proof by %v", seed, excess)
		}
	}
}

func TestNoCycleIsSlower(t *testing.T) {
	near := 0
	const cases = 12
	for seed := range uint64(cases) {
		p, m, c := setCase(t, 100+seed, 2)
		gap, slowest := certify(t, m, c).Gap, 1.0
		for period := 1; period <= 3; period++ {
			slowest = min(slowest, -p.attack(rand.New(rand.NewPCG(seed, 0)), period, 20, func(moves []move) float64 { return -p.gapOfCycle(moves) }))
		}
		if slowest < gap {
			t.Errorf("seed %d: a cycle has the gap %v, and %v is certified", seed, slowest, gap)
		}
		if gap > 0.9*slowest {
			near++
		}
	}
	if near < cases/2 {
		t.Errorf("only %d proofs are within 10%% of a cycle, so the attack or the proofs are weak", near)
	}
}

// holds states the inequality of docs/internals/certificates-data.md in the data's own coordinates, with
// the given weights of Young's inequality. It reports whether some P satisfies it at the gap.
func (p *plain) holds(t *testing.T, gap float64, y young) bool {
	n, d := p.b.Dims()
	pick := func(first, size int) *mat.Dense {
		return mat.DenseCopyOf(eye(n+4*d, 1).Slice(first, first+size, 0, n+4*d))
	}
	state, n1, m1, m2, n2 := pick(0, n), pick(n, d), pick(n+d, d), pick(n+2*d, d), pick(n+3*d, d)
	one, h := eye(d, 1), plus(eye(d, 0), 1/float64(p.samples), product(p.x.T(), p.x))
	theta := product(&p.c, state)
	moved := plus(theta, 1, n1)
	r := plus(moved, 1, m1)
	q := product(h, plus(r, 1, m2))
	g := plus(q, 1, n2)

	var program lmi.Model
	v, omega, chi, margin := program.Symmetric(n), program.Scalar(), program.Scalar(), program.Scalar()
	terms := []lmi.Expr{v.Congruence(plus(product(&p.a, state), 1, product(&p.b, g))), v.Congruence(state).Scale(-(1 - gap) * (1 - gap))}
	within := func(size float64, metric, of, image *mat.Dense) {
		lambda := program.Scalar()
		program.NonNegative(lambda)
		terms = append(terms, lambda.Kron(plus(product(of.T(), metric, eye(d, size*size), of), -1, product(image.T(), metric, image))))
	}
	tie := func(metric, a, b, c, e *mat.Dense) {
		terms = append(terms, program.Scalar().Kron(plus(product(a.T(), metric, b), -1, product(c.T(), metric, e))).PlusT())
	}
	mu := p.Delta1 / 2
	within(p.Delta2, one, theta, n1)
	within(mu, h, moved, m1)
	within(mu, h, r, m2)
	within(p.Delta2, one, q, n2)
	tie(h, moved, m2, m1, r)
	tie(one, theta, n2, n1, q)

	var inverse mat.Dense
	if err := inverse.Inverse(h); err != nil {
		t.Fatal(err)
	}
	w := v.Congruence(&p.b)
	inner := w.Scale(1 + y.n).Add(omega.Eye(d).Scale((1 + 1/y.n) * p.Delta2 * p.Delta2))
	outer := inner.Scale(1 + y.m).Add(chi.Kron(&inverse).Scale((1 + 1/y.m) * mu * mu))
	program.LessEq(w, omega.Eye(d))
	program.LessEq(inner, chi.Kron(&inverse))
	each, mean := p.variances()
	for j := range p.samples {
		sample := p.x.Slice(j*p.outputs, (j+1)*p.outputs, 0, d)
		terms = append(terms, outer.Congruence(product(sample.T(), sample, r)).Scale(each))
	}
	program.NSD(lmi.Sum(append(terms, w.Congruence(g).Scale(mean), margin.Eye(n+4*d))...))
	program.PSD(v)
	program.LessEq(v.Trace(), lmi.Number(1))
	program.Maximize(margin)
	solution, err := program.Solve(t.Context(), lmi.Settings{})
	if err != nil || !solution.Solved() {
		t.Fatal(err, solution)
	}
	return solution.Objective > 1e-7
}

func TestAgainstStatedInequality(t *testing.T) {
	x := randomData(rand.New(rand.NewPCG(9, 9)), 24, 3, 3, 1)
	for i, o := range []control.Optimizer{control.GD(0.2), control.HeavyBall(0.1, 0.5), control.Nesterov(0.08, 0.7)} {
		outputs := 1 + i%2
		c := model.Case{Optimizer: realize(t, o), Batch: 6, Delta1: 0.1, Delta2: 0.03, Sampling: []sampling.Kind{"", "", sampling.Fixed}[i]}
		at, p := locate(t, mustNew(t, x, outputs), c, 1e-7), newPlain(x, outputs, c)
		if y := at.Hint.(optimum).young; !p.holds(t, at.Gap*0.998, y) || p.holds(t, at.Gap*1.002, y) {
			t.Errorf("%v: the stated inequality does not end at gap %v", o, at.Gap)
		}
	}
}

// The loss is measured against the gap without noise, since that of a proof falls to 0 at the edge.
func TestRoundsGiveUpLittle(t *testing.T) {
	e, g := kernel.New(1), goal{enough: math.Inf(1), slack: gapSlack(1e-5)}
	var losses []float64
	for seed := range uint64(*roundsCases) {
		_, m, c := setCase(t, seed, 7)
		c.FirstOrder = seed%4 == 3
		task, err := m.newTask(t.Context(), e, c, 0)
		if err != nil {
			t.Fatal(err)
		}
		whole, errWhole := task.climbWhole(t.Context(), g)
		rounds, errRounds := task.climbInRounds(t.Context(), g, 0)
		loss := (max(whole.tau, 0) - max(rounds.tau, 0)) / task.pole
		if losses = append(losses, loss); errWhole != nil || errRounds != nil {
			t.Errorf("seed %d: τ is %v and %v; errors %v and %v", seed, whole.tau, rounds.tau, errWhole, errRounds)
		}
	}
	slices.Sort(losses)
	median, ninth, large := losses[len(losses)/2], losses[len(losses)*9/10], countAbove(losses, 0.05)
	t.Logf("median %.2g, 90%% %.2g, worst %.2g; %d above 5%%", median, ninth, losses[len(losses)-1], large)
	if median > 0.002 || ninth > 0.02 || large > len(losses)/50 || losses[0] < -0.02 {
		t.Error("the two searches differ too much")
	}
}

// The rounds alone lose a tenth of the gap or all of it on these.
func TestFinalAnswersMendTheRounds(t *testing.T) {
	for _, seed := range []uint64{81, 138, 196} {
		_, m, c := setCase(t, seed, 7)
		o := native(1e-6)
		o.Final = true
		at, err := m.Locate(t.Context(), c, o)
		o.ForceSDP = true
		whole, _ := m.Locate(t.Context(), c, o)
		if err != nil || at.Heuristic || !(at.Gap > nearBest*whole.Gap) {
			t.Fatalf("seed %d: the gap is %v of %v (%v)", seed, at.Gap, whole.Gap, err)
		}
		if err := prove(t, m, c, at, at.Gap*(1-1e-6), native(1e-6)); err != nil {
			t.Errorf("seed %d: %v", seed, err)
		}
	}
}

func TestASecondSearchMendsLargerRanks(t *testing.T) {
	_, m, c := setCase(t, 62, 20)
	o := native(1e-6)
	first, _ := m.Locate(t.Context(), c, o)
	o.Final = true
	at, err := m.Locate(t.Context(), c, o)
	if err != nil || !at.Heuristic || !(at.Gap > 1.1*first.Gap) {
		t.Fatalf("the gap is %v after %v (%v)", at.Gap, first.Gap, err)
	}
	if err := prove(t, m, c, at, at.Gap*(1-1e-6), native(1e-6)); err != nil {
		t.Error(err)
	}
}

var roundsCases = flag.Int("rounds", 8, "the number of problems in TestRoundsGiveUpLittle")

// Each change makes the claim stronger than the tight proof allows.
func TestStrongerClaimsAreRejected(t *testing.T) {
	x := randomData(rand.New(rand.NewPCG(9, 9)), 24, 3, 3, 1)
	c := model.Case{Batch: 6, Delta1: 0.1, Delta2: 0.03, Sampling: sampling.Fixed, WeightDecay: 0.01}.With(realize(t, control.Nesterov(0.1, 0.5)))
	m := mustNew(t, x, 1)
	const little = 1.001
	for name, change := range map[string]func(*certificate.Certificate, *certificate.Problem){
		"gap":          func(c *certificate.Certificate, _ *certificate.Problem) { c.Gap *= little },
		"δ₁":           func(_ *certificate.Certificate, p *certificate.Problem) { p.Delta1 *= little },
		"δ₂":           func(_ *certificate.Certificate, p *certificate.Problem) { p.Delta2 *= little },
		"batch":        func(_ *certificate.Certificate, p *certificate.Problem) { p.Batch-- },
		"Bernoulli":    func(_ *certificate.Certificate, p *certificate.Problem) { p.FixedSize = false },
		"weight decay": func(_ *certificate.Certificate, p *certificate.Problem) { p.WeightDecay /= 1.01 },
		"first order":  func(_ *certificate.Certificate, p *certificate.Problem) { p.JacobianSet = false },
		"one value":    func(_ *certificate.Certificate, p *certificate.Problem) { p.Data[5][1] *= little },
		"outputs":      func(_ *certificate.Certificate, p *certificate.Problem) { p.Samples, p.Outputs = 12, 2 },
		"ω":            func(c *certificate.Certificate, _ *certificate.Problem) { c.Proof.Modes.N.Peak /= 2 },
		"χ":            func(c *certificate.Certificate, _ *certificate.Problem) { c.Proof.Modes.M.Peak /= 2 },
	} {
		cert := certify(t, m, c)
		change(cert, &cert.Problem)
		if err := certificate.Check(t.Context(), cert); !errors.Is(err, certificate.ErrRejected) {
			t.Errorf("%s: error is %v", name, err)
		}
	}
}

// Past the exact checker's size, a fixed Jacobian is proved by modes too.
func TestLargeProofs(t *testing.T) {
	rng := rand.New(rand.NewPCG(13, 13))
	for name, x := range map[string]*mat.Dense{
		"tall": randomData(rng, 400, 110, 1e8, 1), "wide": randomData(rng, 110, 150, 1e4, 1e-20), "deficient": embed(rng, randomData(rng, 300, 105, 1e4, 1e20), 120),
	} {
		m, c := mustNew(t, x, 2), model.Case{Optimizer: realize(t, control.Nesterov(1, 0.99)), Batch: 8, Sampling: sampling.Fixed}
		unit := scaled(c.Optimizer, maxLR(t, m, c))
		c.Optimizer = scaled(unit, 0.99)
		cert := certify(t, m, c)
		if gap := locate(t, m, c, 1e-7).Gap; cert.Proof.Modes == nil || cert.Gap < 0.99*gap {
			t.Errorf("%s: gap %v of %v is proved", name, cert.Gap, gap)
		}
		if cert.Gap *= 1.01; certificate.Check(t.Context(), cert) == nil {
			t.Errorf("%s: a false gap was accepted", name)
		}
		c.Optimizer = unit
		at := locate(t, m, c, 1e-7)
		if err := prove(t, m, c, at, at.Gap/2, model.Options{}); err != nil && !errors.Is(err, model.ErrOutOfReach) {
			t.Errorf("%s: at the edge, the error is %v", name, err)
		}
	}
}

// Between the two checkers' ranges, the quick one is tried first, and the exact one keeps every digit.
func TestQuickCheckComesFirst(t *testing.T) {
	m := mustNew(t, randomData(rand.New(rand.NewPCG(16, 16)), 300, 48, 100, 1), 1)
	c := model.Case{Optimizer: realize(t, control.HeavyBall(0.001, 0.9)), Batch: 8}
	at := locate(t, m, c, 1e-13)
	for tol, byModes := range map[float64]bool{1e-6: true, 1e-11: false} {
		gap := at.Gap * (1 - tol/4)
		proof, err := m.Propose(t.Context(), c, at, gap, model.Options{Tol: tol})
		if err = cmp.Or(err, certificate.Check(t.Context(), claim(m, c, gap, proof))); err != nil || byModes != (proof.Modes != nil) {
			t.Errorf("tolerance %v: error %v, or the other kind of proof", tol, err)
		}
	}
}

func TestLongProofsMustBeAskedFor(t *testing.T) {
	m := mustNew(t, randomData(rand.New(rand.NewPCG(14, 14)), 5000, 300, 10, 1), 1)
	c := model.Case{Optimizer: realize(t, control.GD(0.001)), Batch: 8}
	at := locate(t, m, c, 1e-3)
	if _, err := m.Propose(t.Context(), c, at, at.Gap/2, model.Options{}); !errors.Is(err, model.ErrOutOfReach) {
		t.Errorf("by default, the error is %v", err)
	}
	if _, err := m.Propose(t.Context(), c, at, at.Gap/2, model.Options{Prove: true}); err != nil {
		t.Error(err)
	}
}

// What the user gives up is stated, and checked, by either kind of proof.
func TestLeftOutIsStated(t *testing.T) {
	x := randomData(rand.New(rand.NewPCG(15, 15)), 30, 3, 1e4, 1)
	h := mustNew(t, x, 1).Eigenvalues()
	m, err := Decompose(t.Context(), x, Settings{ZeroBelow: 2 * h[2]})
	if err != nil {
		t.Fatal(err)
	}
	for _, delta := range []float64{0, 0.1} {
		cert := certify(t, m, model.Case{Optimizer: realize(t, control.GD(0.05)), Batch: 8, Delta1: delta})
		if p := cert.Problem; p.ZeroModes != 1 || p.LeftOut < h[2] || p.LeftOut > 1.1*h[2] {
			t.Errorf("δ₁ %v: %v modes of sum %v are left out, want one of %v", delta, p.ZeroModes, p.LeftOut, h[2])
		}
		for _, cert.Problem.LeftOut = range []float64{0, 0.99 * h[2]} {
			if certificate.Check(t.Context(), cert) == nil {
				t.Errorf("δ₁ %v: left_out of %v was accepted", delta, cert.Problem.LeftOut)
			}
		}
	}
}

func TestSetAtAnyThreadCount(t *testing.T) {
	_, m, c := setCase(t, 3, 20)
	var gaps []float64
	for _, threads := range []int{1, 3} {
		at, err := m.Locate(t.Context(), c, model.Options{Tol: 1e-6, Threads: threads})
		if gaps = append(gaps, at.Gap); err != nil || at.Gap <= 0 || at.Gap != gaps[0] {
			t.Errorf("gaps %v, error %v", gaps, err)
		}
	}
}
