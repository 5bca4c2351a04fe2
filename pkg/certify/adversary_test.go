package certify_test

import (
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"gonum.org/v1/gonum/mat"

	"github.com/optcert/optcert/pkg/certify"
	"github.com/optcert/optcert/pkg/control"
)

// arena is a small problem, whose Jacobian an adversary perturbs. It shares no code with the models.
type arena struct {
	certify.Problem
	// x has XᵀX/N = H. Under isotropic noise only that product matters.
	x *mat.Dense
	// u spans the range of x, on which M acts.
	u         mat.Dense
	isotropic bool
}

// move holds M and N for some steps.
type move struct {
	m, n  *mat.Dense
	steps int
}

func randomMatrix(rng *rand.Rand, r, c int) *mat.Dense {
	m := mat.NewDense(r, c, nil)
	m.Apply(func(int, int, float64) float64 { return rng.NormFloat64() }, m)
	return m
}

func newArena(t *testing.T, rng *rand.Rand) *arena {
	d := 1 + rng.IntN(3)
	samples := d + 3 + rng.IntN(8)
	a := &arena{x: randomMatrix(rng, samples, d), isotropic: rng.IntN(2) == 0}
	scales := []float64{1, logUniform(rng, 0.1, 1), logUniform(rng, 0.03, 1)}
	if rng.IntN(3) == 0 {
		scales[1] = 1
	}
	var values []float64
	a.x.Apply(func(i, j int, v float64) float64 {
		if !a.isotropic {
			return v * scales[j]
		} else if i != j {
			return 0
		}
		values = append(values, scales[j]*scales[j])
		return scales[j] * math.Sqrt(float64(samples))
	}, a.x)
	var svd mat.SVD
	svd.Factorize(a.x, mat.SVDThin)
	svd.UTo(&a.u)
	var err error
	if a.isotropic {
		a.Loss = spectrum(t, values, nil, samples)
	} else if a.Loss, err = certify.Data(t.Context(), a.x); err != nil {
		t.Fatal(err)
	}
	beta := 1 - logUniform(rng, 0.02, 1)
	a.Optimizer = []control.Optimizer{control.GD(1), control.HeavyBall(1, beta), control.Nesterov(1, beta)}[rng.IntN(3)]
	a.Batch, a.Sampling = []int{1, 2, samples / 2, samples}[rng.IntN(4)], []certify.Sampling{certify.Bernoulli, certify.FixedSize}[rng.IntN(2)]
	open := 1 + rng.IntN(3)
	a.Delta1, a.Delta2 = float64(open&1)*logUniform(rng, 0.01, 0.5), float64(open>>1)*logUniform(rng, 0.003, 0.2)
	a.RangeOnly = true // So that the proof alone sets the gap.
	if rng.IntN(5) == 0 {
		a.WeightDecay = logUniform(rng, 1e-3, 0.1)
	}
	return a
}

// moments returns the matrix of one step of the state's second moments, under a move.
func (a *arena) moments(system control.Realization, mv move) *mat.Dense {
	samples, d := a.x.Dims()
	var left, x, h mat.Dense
	left.Product(&a.u, mv.m, a.u.T(), a.x)
	left.Add(&left, a.x)
	x.Mul(&left, mv.n.T())
	x.Add(&x, &left)
	h.Mul(x.T(), &x)
	h.Scale(1/float64(samples), &h)

	// A Hessian G enters the state's step as BC ⊗ G.
	k := system.Order()
	var bc mat.Dense
	bc.Outer(1, mat.NewVecDense(k, system.B), mat.NewVecDense(k, system.C))
	total := mat.NewDense(k*d*k*d, k*d*k*d, nil)
	add := func(weight float64, step mat.Matrix) {
		var square mat.Dense
		square.Kronecker(step, step)
		square.Scale(weight, &square)
		total.Add(total, &square)
	}
	entering := func(g mat.Matrix) *mat.Dense {
		var step mat.Dense
		step.Kronecker(&bc, g)
		return &step
	}
	unit := mat.NewDiagDense(d, slices.Repeat([]float64{1}, d))
	var mean mat.Dense
	mean.Kronecker(mat.NewDense(k, k, system.A), unit)
	mean.Add(&mean, entering(&h))
	mean.Add(&mean, entering(mat.NewDiagDense(d, slices.Repeat([]float64{a.WeightDecay}, d))))
	add(1, &mean)

	n, b := float64(samples), float64(a.Batch)
	factor := (n - b) / (b * n)
	if a.Sampling == certify.FixedSize {
		factor = (n - b) / (b * (n - 1))
		add(-factor, entering(&h))
	}
	if !a.isotropic {
		for j := range samples {
			var own mat.Dense
			own.Outer(1, x.RowView(j), x.RowView(j))
			add(factor/n, entering(&own))
		}
		return total
	}
	// Isotropic rows have mean HⱼΘHⱼ = d/(d + 2)·(tr(HΘ)H + 2HΘH), and tr(HΘ)H sums over pairs of rows.
	factor *= float64(d) / float64(d+2)
	add(2*factor, entering(&h))
	var cholesky mat.Cholesky
	var root mat.TriDense
	if cholesky.Factorize(mat.NewSymDense(d, h.RawMatrix().Data)) {
		cholesky.UTo(&root)
		for i := range d * d {
			var pair mat.Dense
			pair.Outer(1, mat.NewVecDense(d, mat.Row(nil, i/d, &root)), mat.NewVecDense(d, mat.Row(nil, i%d, &root)))
			add(factor, entering(&pair))
		}
	}
	return total
}

// gap is that of the moves, repeated for ever. Squaring 2⁴⁰ periods shows the spectral radius.
func (a *arena) gap(system control.Realization, moves []move) float64 {
	var period *mat.Dense
	steps := 0.0
	for _, mv := range moves {
		var power mat.Dense
		if power.Pow(a.moments(system, mv), mv.steps); period != nil {
			power.Mul(&power, period)
		}
		period, steps = &power, steps+float64(mv.steps)
	}
	logRadius := 0.0
	for weight := 1.0; weight > 0x1p-40; weight /= 2 {
		size := mat.Norm(period, 1)
		if size == 0 {
			return 1
		}
		logRadius += weight * math.Log(size)
		period.Scale(1/size, period)
		period.Mul(period, period)
	}
	return -math.Expm1(logRadius / (2 * steps))
}

// nudged moves m at random, and sets every singular value to the bound, where the worst cases lie.
func nudged(rng *rand.Rand, m *mat.Dense, size, bound float64) *mat.Dense {
	d, _ := m.Dims()
	next := randomMatrix(rng, d, d)
	next.Scale(size*bound, next)
	next.Add(next, m)
	var svd mat.SVD
	var u, v mat.Dense
	svd.Factorize(next, mat.SVDThin)
	svd.UTo(&u)
	svd.VTo(&v)
	next.Mul(&u, v.T())
	next.Scale(bound, next)
	return next
}

// attack climbs toward the slowest constant perturbation, and then the slowest that switches.
func (a *arena) attack(rng *rand.Rand, system control.Realization) float64 {
	_, d := a.x.Dims()
	nudge := func(mv move, size float64) move {
		return move{nudged(rng, mv.m, size, a.Delta1/2), nudged(rng, mv.n, size, a.Delta2), mv.steps}
	}
	scaled := func(sign float64, steps int) move {
		mv := move{mat.NewDense(d, d, nil), mat.NewDense(d, d, nil), steps}
		for i := range d {
			mv.m.Set(i, i, sign*a.Delta1/2)
			mv.n.Set(i, i, sign*a.Delta2)
		}
		return mv
	}
	starts := [][][]move{{{scaled(1, 1)}, {scaled(-1, 1)}, {nudge(scaled(0, 1), 1)}}, nil}
	for _, steps := range []int{1, 2, 3, 5, 8, 13} {
		starts[1] = append(starts[1], []move{scaled(1, steps), scaled(-1, steps+rng.IntN(2))})
	}
	slowest := 1.0
	for _, group := range starts {
		var best []move
		least := math.Inf(1)
		try := func(moves []move) {
			if gap := a.gap(system, moves); gap < least {
				best, least = moves, gap
			}
		}
		for _, moves := range group {
			try(moves)
		}
		for range 30 {
			moves, i := slices.Clone(best), rng.IntN(len(best))
			moves[i] = nudge(moves[i], logUniform(rng, 0.03, 1))
			moves[i].steps = max(1, moves[i].steps+(len(best)-1)*(rng.IntN(3)-1))
			try(moves)
		}
		slowest = min(slowest, least)
	}
	return slowest
}

func TestNoAdversaryBeatsACertificate(t *testing.T) {
	var shares []float64
	for seed := range uint64(*campaignSize / 5) {
		rng := rand.New(rand.NewPCG(seed, 13))
		a := newArena(t, rng)
		edge, err := certify.MaxLR(t.Context(), a.Problem, certify.Settings{Tol: 1e-3})
		if err != nil || edge == 0 {
			t.Fatalf("seed %d: the edge is %v: %v", seed, edge, err)
		}
		a.Optimizer.LR = edge * (1 - logUniform(rng, 1e-3, 0.1))
		if seed%4 == 0 {
			a.Optimizer.LR = edge * rng.Float64()
		}
		r := rate(t, a.Problem, certify.Settings{})
		if r.Status == certify.Undecided || r.Model.FirstOrder || r.Gap > r.Ceiling {
			t.Errorf("seed %d: %s", seed, r)
		}
		if r.Status != certify.Certified {
			continue
		}
		system, _ := a.Optimizer.Realize()
		slowest := a.attack(rng, system)
		if shares = append(shares, r.Gap/slowest); slowest < r.Gap*(1-1e-7)-1e-10 {
			t.Errorf("seed %d: a Jacobian of the set has gap %v against %s", seed, slowest, r)
		}
	}
	slices.Sort(shares)
	if len(shares) < *campaignSize/6 || shares[len(shares)*9/10] < 0.99 {
		t.Fatalf("too few certificates met an adversary that came near them: %v", shares)
	}
	t.Logf("%d certificates; the median is %.3f of the adversary's gap", len(shares), shares[len(shares)/2])
}
