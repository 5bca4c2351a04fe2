package certificate

import (
	"context"
	"errors"
	"fmt"
	"math"
	"reflect"
	"slices"
	"strings"
	"testing"
)

// The checker and the oracle must change their minds at the same float64, which
// they do only if every term of the inequality is the same.
func TestAgreesWithOracleToTheLastBit(t *testing.T) {
	for seed := range 88 {
		g := newGenerator(seed, 6)
		k, delta1, delta2 := 1+g.IntN(3), float64(seed&1)*0.375, float64(seed>>1&1)*0.3125
		c := g.isotropic(1+g.IntN(2), k, delta1, delta2)
		if seed&4 != 0 {
			c = g.rows(4, 1+g.IntN(3), 1+g.IntN(2), k, delta1, delta2)
		}
		if seed >= 48 {
			c.Problem.FixedSize, c.Problem.WeightDecay = g.IntN(2) == 0, 0.125*float64(g.IntN(2))
			if c.Problem.Noise == Isotropic {
				g.onTheSet(c)
			}
		}
		field, bad := &c.Gap, 1.0
		switch seed / 8 % 6 {
		case 4:
			field, bad = &g.withRisk(c).Risk.Bound, 0
		case 5:
			field, bad = &g.withRisk(c).Risk.Proof.Blocks[0].P[0], 0
		}
		bad = edge(t, c, field, bad)
		if !oracle(c) {
			t.Errorf("seed %d: accepted the false value %v", seed, *field)
		}
		if *field = bad; oracle(c) {
			t.Errorf("seed %d: rejected the true value %v", seed, bad)
		}
	}
}

// Each number in turn is made wrong in several ways, and the oracle says whether that matters.
func TestTamperingWithEveryNumber(t *testing.T) {
	g := newGenerator(1, 4)
	for _, c := range []*Certificate{g.isotropic(2, 2, 0.25, 0.125), g.rows(4, 1, 1, 2, 0.25, 0.125), g.onTheSet(g.isotropic(2, 1, 0.25, 0.125))} {
		edge(t, g.withRisk(c), &c.Risk.Bound, 0)
		edge(t, c, &c.Gap, 1)
		c.Gap = math.Floor(c.Gap*256) / 256
		eachNumber(reflect.ValueOf(c), "", func(path string, x *float64) {
			was := *x
			defer func() { *x = was }()
			for _, *x = range []float64{math.NaN(), math.Inf(1), math.Inf(-1)} {
				if accepts(t, c) {
					t.Errorf("accepted %s = %v", path, *x)
				}
			}
			rejected := false
			for _, *x = range []float64{4 * was, -was, 0, 1 << 20} {
				got := accepts(t, c)
				rejected = rejected || !got
				if c.wellFormed() && got != oracle(c) {
					t.Errorf("%s = %v: accepted is %v, against the oracle", path, *x, got)
				}
			}
			if !rejected {
				t.Errorf("%s has no effect", path)
			}
		})
	}
}

func eachNumber(v reflect.Value, path string, visit func(string, *float64)) {
	switch v.Kind() {
	case reflect.Pointer:
		eachNumber(v.Elem(), path, visit)
	case reflect.Struct:
		for i := range v.NumField() {
			eachNumber(v.Field(i), path+"."+v.Type().Field(i).Name, visit)
		}
	case reflect.Slice, reflect.Array:
		for i := range v.Len() {
			eachNumber(v.Index(i), fmt.Sprintf("%s[%d]", path, i), visit)
		}
	case reflect.Float64:
		visit(path, v.Addr().Interface().(*float64))
	default:
	}
}

func TestClosedForms(t *testing.T) {
	const lr = 2.0 / 11
	batched := descent(0.5, 0.1, 1)
	batched.Problem.Samples, batched.Problem.Batch = 9, 4 // ρ² = 1/4 + (1/4)(1/4 − 1/9)
	perturbed := descent(0.5, 0.1, 1)
	perturbed.Problem.Delta1, perturbed.Proof.Multipliers[0] = 0.25, 1.25 // ρ = 1 − lr(1 − δ₁)
	for _, test := range []struct {
		name      string
		c         *Certificate
		want, tol float64
	}{
		{"9/11", descent(lr, 0.1, 1, 10), 2.0 / 11, 3e-16},
		{"singular at the edge", descent(0.125, 0.1, 2, 14), 0.25, 0},
		{"gap below the rounding of 1 − gap", descent(1e-30, 1e-40, 1), 1e-30, 0},
		{"minibatch", batched, 1 - math.Sqrt(41)/12, 3e-16},
		{"perturbed", perturbed, 0.375, 0},
	} {
		if edge(t, test.c, &test.c.Gap, 1); math.Abs(test.c.Gap-test.want) > test.tol {
			t.Errorf("%s: the largest gap is %v, want %v", test.name, test.c.Gap, test.want)
		}
	}
	if accepts(t, descent(lr, 2.0/11+1e-9, 1, 10)) {
		t.Error("accepted the rate 9/11 − 1e-9")
	}
	if !accepts(t, descent(0.5, 1, 2)) {
		t.Error("rejected convergence in one step")
	}

	// θ⁺ = θ/2 + ε/2 with Var ε = 3/1000 has the steady variance 1/1000, and P = 2/3 is tight.
	c := descent(0.5, 0.5, 1)
	c.Risk = &Risk{LabelNoise: 3, Bound: 1, Proof: descent(0.5, 0.5, 1).Proof}
	edge(t, c, &c.Risk.Proof.Blocks[0].P[0], 0)
	if edge(t, c, &c.Risk.Bound, 0); math.Abs(c.Risk.Bound-0.0005) > 1e-18 {
		t.Errorf("the least risk bound is %v, want 0.0005", c.Risk.Bound)
	}
}

func TestZeroMultiplier(t *testing.T) {
	for seed := range 12 {
		g := newGenerator(seed, 4)
		c := g.rows(4, 1, 1, 1, 0.25, 0.25)
		c.Proof.Multipliers[seed%3] = 0
		if seed/3&1 != 0 {
			c.Problem.Optimizer.B[0] = 0
		}
		if seed/3&2 != 0 {
			c.Problem.Data = g.table(4, 1, 0)
		}
		if got := accepts(t, c); got != oracle(c) {
			t.Errorf("seed %d: accepted is %v, against the oracle", seed, got)
		}
	}
}

func wantError(t *testing.T, err, kind error, text string) {
	t.Helper()
	if err == nil || kind != nil && !errors.Is(err, kind) || !strings.Contains(err.Error(), text) {
		t.Errorf("got error %v, want one with %q", err, text)
	}
}

func TestRejectionsNameTheirReason(t *testing.T) {
	wantError(t, Check(t.Context(), nil), ErrRejected, "no certificate")
	for reason, spoil := range map[string]func(c *Certificate, p *Problem){
		"format is":               func(c *Certificate, _ *Problem) { c.Format = "other" },
		"version is 3":            func(c *Certificate, _ *Problem) { c.Version = 3 },
		"1 takes no jacobian_set": func(c *Certificate, p *Problem) { c.Version, p.JacobianSet = 1, true },
		"proof takes no nu":       func(c *Certificate, _ *Problem) { c.Proof.Nu = 1 },
		"weight_decay is -1":      func(_ *Certificate, p *Problem) { p.WeightDecay = -1 },
		"bins is -1":              func(_ *Certificate, p *Problem) { p.Bins = -1 },
		"gap is 0":                func(c *Certificate, _ *Problem) { c.Gap = 0 },
		"gap is 1.9":              func(c *Certificate, _ *Problem) { c.Gap = 1.9 }, // ρ² would pass.
		"multiplier is -1":        func(c *Certificate, _ *Problem) { c.Proof.Multipliers[2] = -1 },
		"has 1 blocks":            func(c *Certificate, _ *Problem) { c.Proof.Blocks = c.Proof.Blocks[:1] },
		"basis holds 0":           func(c *Certificate, _ *Problem) { c.Proof.Blocks[0].Basis = nil },
		"P_low holds 2":           func(c *Certificate, _ *Problem) { c.Proof.Blocks[0].PLow = []float64{0, 0} },
		"definite for mode 1":     func(c *Certificate, _ *Problem) { c.Proof.Blocks[0].Basis[0] = 0 },
		"definite for mode 2":     func(c *Certificate, p *Problem) { c.Proof.Blocks[1].P[0], p.Eigenvalues[1] = -1, 100 },
		"risk.proof has 0":        func(c *Certificate, _ *Problem) { c.Risk = &Risk{} },
		"label_noise is -1":       func(c *Certificate, _ *Problem) { c.Risk = &Risk{LabelNoise: -1, Proof: c.Proof} },
		"fails at mode 2":         func(_ *Certificate, p *Problem) { p.Eigenvalues[1] = 15 },
		"noise is":                func(_ *Certificate, p *Problem) { p.Noise = "Isotropic" },
		"has 9 states":            func(_ *Certificate, p *Problem) { p.Optimizer.B = make([]float64, 9) },
		"optimizer.A has 0":       func(_ *Certificate, p *Problem) { p.Optimizer.A = nil },
		"eigenvalue 1 is 0":       func(_ *Certificate, p *Problem) { p.Eigenvalues[0] = 0 },
		"needs eigenvalues":       func(_ *Certificate, p *Problem) { p.Eigenvalues = nil },
		"0 counts":                func(_ *Certificate, p *Problem) { p.Counts = nil },
		"count is 1.5":            func(_ *Certificate, p *Problem) { p.Counts[0] = 1.5 },
		"add up to 1001":          func(_ *Certificate, p *Problem) { p.Counts[0] = 1000 },
		"batch is 1001":           func(_ *Certificate, p *Problem) { p.Batch = 1001 },
		"samples is 1e+300":       func(_ *Certificate, p *Problem) { p.Samples = 1e300 },
		"takes no data":           func(_ *Certificate, p *Problem) { p.Data = [][]float64{{1}} },
		"no eigenvalues":          func(_ *Certificate, p *Problem) { p.Noise = Rows },
		"multiplier 1 is 0":       func(_ *Certificate, p *Problem) { p.Delta1 = 1e-9 },
		"range_only":              func(_ *Certificate, p *Problem) { p.ZeroModes, p.Delta2 = 1, 0.1 },
	} {
		c := descent(0.125, 0.25, 2, 14)
		spoil(c, &c.Problem)
		wantError(t, Check(t.Context(), c), ErrRejected, reason)
	}
	for reason, spoil := range map[string]func(c *Certificate, p *Problem){
		"not symmetric":         func(c *Certificate, _ *Problem) { c.Proof.Blocks[0].P[1]++ },
		"not positive definite": func(c *Certificate, _ *Problem) { clear(c.Proof.Blocks[0].Basis[:4]) },
		"takes no bins":         func(_ *Certificate, p *Problem) { p.Bins = 3 },
		"needs data":            func(_ *Certificate, p *Problem) { p.Data = [][]float64{{}} },
		"in row 3":              func(_ *Certificate, p *Problem) { p.Data[2] = nil },
		"outputs is 0":          func(_ *Certificate, p *Problem) { p.Outputs = 0 },
		"data has 4 rows":       func(_ *Certificate, p *Problem) { p.Samples = 1e15 },
		"zero_modes is 1":       func(_ *Certificate, p *Problem) { p.ZeroModes = 1 },
		"subspace has 0 col":    func(_ *Certificate, p *Problem) { p.Subspace = [][]float64{{}, {}} },
		"subspace has 1 rows":   func(_ *Certificate, p *Problem) { p.Subspace = [][]float64{{1}} },
	} {
		c := newGenerator(1, 8).rows(4, 1, 2, 2, 0, 0)
		spoil(c, &c.Problem)
		wantError(t, Check(t.Context(), c), ErrRejected, reason)
	}
}

// Blocks of rows and modes are split between goroutines, and must all count.
func TestManyRowsAndModes(t *testing.T) {
	spectrum := descent(0.5, 0.01, slices.Repeat([]float64{1}, 700)...)
	spectrum.Problem.Batch = 500
	rows := descent(0.5, 0.01, 1)
	p := &rows.Problem
	p.Noise, p.Eigenvalues, p.Counts, p.Outputs, p.Batch = Rows, nil, nil, 4, 1
	p.Data = slices.Repeat([][]float64{{0.5}}, 4000)
	for c, noise := range map[*Certificate]float64{spectrum: 0.7, rows: 0.999} {
		if edge(t, c, &c.Gap, 1); math.Abs(1-c.Gap-math.Sqrt((1+noise)/4)) > 1e-15 {
			t.Errorf("%s: the largest gap is %v", c.Problem.Noise, c.Gap)
		}
	}
	spectrum.Gap, spectrum.Problem.Eigenvalues[319], spectrum.Problem.Eigenvalues[320] = 0.01, 5, 5
	wantError(t, Check(t.Context(), spectrum), ErrRejected, "mode 320 ")
}

// deficient has curvature 1 along its first column and small² along each of the n others.
func deficient(n int, small float64) *Certificate {
	c := descent(0.5, 0.25, 1)
	p := &c.Problem
	p.Noise, p.Eigenvalues, p.Counts, p.Outputs, p.ZeroModes = Rows, nil, nil, 1, float64(n)
	p.Samples, p.Batch = float64(n+1), float64(n+1)
	for i := range n + 1 {
		p.Data, p.Subspace = append(p.Data, make([]float64, n+1)), append(p.Subspace, []float64{0})
		p.Data[i][i] = small * math.Sqrt(p.Samples)
	}
	p.Data[0][0], p.Subspace[0][0] = math.Sqrt(p.Samples), 1
	return c
}

func TestSubspace(t *testing.T) {
	for _, n := range []int{1, 2, 30} {
		if err := Check(t.Context(), deficient(n, 1e-7)); err != nil {
			t.Errorf("%d directions at 1e-14 each: %v", n, err)
		}
		wantError(t, Check(t.Context(), deficient(n, 1.7e-7)), ErrRejected, "drops a direction")
	}
	c := deficient(1, 0)
	p := &c.Problem
	p.Subspace[0][0] = 1 + 1e-11
	wantError(t, Check(t.Context(), c), ErrRejected, "not orthonormal")
	p.Subspace = [][]float64{{0}, {1}}
	wantError(t, Check(t.Context(), c), ErrRejected, "zero on the subspace")

	c = newGenerator(2, 6).rows(4, 1, 1, 2, 0.25, 0.125)
	p = &c.Problem
	p.Subspace, p.ZeroModes = [][]float64{{0.6}, {0.8}}, 1
	for i, row := range p.Data {
		p.Data[i] = []float64{0.6 * row[0], 0.8 * row[0]}
	}
	wantError(t, Check(t.Context(), c), ErrRejected, "range_only")
	p.RangeOnly = true
	bad := edge(t, c, &c.Gap, 1)
	if !oracle(c) {
		t.Errorf("accepted the false gap %v", c.Gap)
	}
	if c.Gap = bad; oracle(c) {
		t.Errorf("rejected the true gap %v", c.Gap)
	}
}

func TestLimits(t *testing.T) {
	c := descent(0.5, 0.1, 1)
	c.Problem.Eigenvalues = make([]float64, MaxModes+1)
	wantError(t, Check(t.Context(), c), ErrTooLarge, "modes")

	g := newGenerator(1, 53)
	c = g.rows(1, 1, 2, 2, 0, 0)
	c.Problem.Data = g.table(1, MaxOrder, 1)
	wantError(t, Check(t.Context(), c), ErrTooLarge, "order")

	c = g.rows(2, 1, 24, 2, 1e-300, 1e-300)
	c.Problem.Data[0][0], c.Problem.Data[1][1], c.Problem.Optimizer.B[0], c.Proof.Blocks[0].Basis[1] = 1e300, 1e-300, 1e-300, 1e-300
	wantError(t, Check(t.Context(), c), ErrTooLarge, "orders of magnitude")

	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	for _, c := range []*Certificate{descent(0.5, 0.1, 1), g.isotropic(1000, 2, 0, 0), g.withRisk(g.rows(300, 1, 20, 2, 0.1, 0.1))} {
		wantError(t, Check(ctx, c), context.Canceled, "")
	}
}

func BenchmarkCheck(b *testing.B) {
	for _, delta := range []float64{0, 0.01} {
		run := func(name string, generate func(g generator) *Certificate) {
			b.Run(fmt.Sprintf("%s/delta=%v", name, delta), func(b *testing.B) {
				c := generate(newGenerator(1, 53))
				b.ReportAllocs()
				for b.Loop() {
					if err := Check(b.Context(), c); err != nil {
						b.Fatal(err)
					}
				}
			})
		}
		for _, modes := range []int{10, 100_000} {
			run(fmt.Sprint("modes=", modes), func(g generator) *Certificate { return g.isotropic(modes, 2, delta, delta) })
		}
		run("set", func(g generator) *Certificate { return g.onTheSet(g.isotropic(10_000, 2, delta, delta)) })
		run("states=8", func(g generator) *Certificate { return g.isotropic(100, 8, delta, delta) })
		for _, d := range []int{12, 40, 100} {
			run(fmt.Sprint("data=2000x", d), func(g generator) *Certificate { return g.rows(2000, 1, d, 2, delta, delta) })
		}
	}
}
