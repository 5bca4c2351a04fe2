package lmi_test

import (
	"errors"
	"fmt"
	"math"
	"math/rand/v2"
	"strings"
	"testing"

	"gonum.org/v1/gonum/mat"

	"github.com/optcert/optcert/internal/fault"
	"github.com/optcert/optcert/pkg/lmi"
	"github.com/optcert/optcert/pkg/sdp"
)

func random(rng *rand.Rand, rows, cols int, density float64) *mat.Dense {
	a := mat.NewDense(rows, cols, nil)
	a.Apply(func(int, int, float64) float64 {
		if rng.Float64() < density {
			return rng.NormFloat64()
		}
		return 0
	}, a)
	return a
}

func product(factors ...mat.Matrix) *mat.Dense {
	var p mat.Dense
	p.Product(factors...)
	return &p
}

func solve(t *testing.T, m *lmi.Model, want sdp.Status) *lmi.Solution {
	t.Helper()
	s, err := m.Solve(t.Context(), lmi.Settings{})
	if err != nil || s.Status != want {
		t.Fatalf("got %+v, %v; want %v", s, err, want)
	}
	return s
}

func value(t *testing.T, s *lmi.Solution, e lmi.Expr) *mat.Dense {
	t.Helper()
	v, err := s.Value(e)
	if err != nil {
		t.Fatal(err)
	}
	return v
}

// gramian is Σ (Aᵀ)ᵏ Aᵏ.
func gramian(a mat.Matrix) *mat.Dense {
	n, _ := a.Dims()
	p := mat.NewDense(n, n, nil)
	for range 500 {
		p = product(a.T(), p, a)
		for i := range n {
			p.Set(i, i, p.At(i, i)+1)
		}
	}
	return p
}

func lyapunov(a mat.Matrix) (*lmi.Model, lmi.Expr, lmi.Constraint) {
	n, _ := a.Dims()
	m := new(lmi.Model)
	p := m.Symmetric(n)
	c := m.LessEq(p.Congruence(a).Add(lmi.Identity(n)), p)
	m.PSD(p)
	m.Minimize(p.Trace())
	return m, p, c
}

func TestLyapunovGivesBothGramians(t *testing.T) {
	rng := rand.New(rand.NewPCG(1, 1))
	for _, n := range []int{1, 2, 7, 12} {
		a := random(rng, n, n, 0.7)
		a.Scale(0.9/(1+mat.Norm(a, 2)), a)
		m, p, c := lyapunov(a)
		s := solve(t, m, sdp.Optimal)
		dual, err := s.Dual(c)
		if err != nil || !mat.EqualApprox(value(t, s, p), gramian(a), 1e-5) || !mat.EqualApprox(dual, gramian(a.T()), 1e-5) {
			t.Errorf("order %d: P and its dual are not the Gramians (%v)", n, err)
		}
	}
	m, p, c := lyapunov(mat.NewDense(2, 2, []float64{1.1, 1, 0, 0.5}))
	s := solve(t, m, sdp.PrimalInfeasible)
	if ray, err := s.Dual(c); err != nil || math.Abs(mat.Trace(ray)-1) > 1e-6 || !math.IsInf(s.Objective, 1) {
		t.Errorf("the ray is %v, %v, with objective %v", ray, err, s.Objective)
	}
	if _, err := s.Value(p); err == nil {
		t.Error("an infeasible model has values")
	}
}

func TestBoundedRealLemma(t *testing.T) {
	for _, zeta := range []float64{0.02, 0.3, 0.6, 2} {
		a, b := mat.NewDense(2, 2, []float64{0, 1, -1, -2 * zeta}), mat.NewVecDense(2, []float64{0, 1})
		var m lmi.Model
		p, squared := m.Symmetric(2), m.Scalar()
		m.NSD(lmi.Block([][]lmi.Expr{
			{p.Right(a).PlusT().Add(lmi.Const(mat.NewDiagDense(2, []float64{1, 0}))), p.Right(b)},
			{p.Left(b.T()), squared.Scale(-1)},
		}))
		m.Minimize(squared)
		want := 1.0
		if zeta < math.Sqrt(0.5) {
			want = 1 / (4 * zeta * zeta * (1 - zeta*zeta))
		}
		if got, err := solve(t, &m, sdp.Optimal).Scalar(squared); err != nil || math.Abs(got/want-1) > 1e-5 {
			t.Errorf("damping %v: the squared gain is %v, %v; want %v", zeta, got, err, want)
		}
	}
}

func TestMaximumWithElementwiseBounds(t *testing.T) {
	bound, price := mat.NewDense(2, 3, []float64{1, 2, 3, 4, 5, 6}), mat.NewDense(2, 3, []float64{6, 5, 4, 3, 2, 1})
	var m lmi.Model
	x := m.Matrix(2, 3)
	c := m.NonNegative(lmi.Const(bound).Sub(x))
	m.Maximize(x.Left(price.T()).Trace().Add(lmi.Number(10)))
	s := solve(t, &m, sdp.Optimal)
	if dual, err := s.Dual(c); err != nil || !mat.EqualApprox(dual, price, 1e-6) || math.Abs(s.Objective-66) > 1e-4 {
		t.Errorf("the objective is %v, and the dual %v, %v", s.Objective, dual, err)
	}
	m.Maximize(x.At(0, 0).Scale(-1))
	if s := solve(t, &m, sdp.DualInfeasible); !math.IsInf(s.Objective, 1) {
		t.Errorf("an unbounded maximum is %v", s.Objective)
	}
}

// Every operation must commute with evaluation, which Gonum does independently.
func TestOperationsAgreeWithGonum(t *testing.T) {
	for seed := range uint64(40) {
		rng := rand.New(rand.NewPCG(seed, 2))
		r, c, k, density := 1+rng.IntN(5), 1+rng.IntN(20), 1+rng.IntN(4), rng.Float64()
		var m lmi.Model
		x, p, d := m.Matrix(r, c), m.Symmetric(r), m.Diagonal(r)
		shift := random(rng, r, r, 1)
		bounds := []lmi.Expr{x.Sub(lmi.Const(random(rng, r, c, 1))), p.Sub(lmi.Const(shift)), d.Sub(lmi.Identity(r))}
		var total []lmi.Expr
		for _, e := range bounds[:2] {
			m.NonNegative(e)
			rows, cols := e.Dims()
			for i := range rows * cols {
				total = append(total, e.At(i/cols, i%cols))
			}
		}
		m.PSD(bounds[2])
		m.Minimize(lmi.Sum(total...).Add(d.Trace()))
		s := solve(t, &m, sdp.Optimal)
		vx, vp, vd := value(t, s, x), value(t, s, p), value(t, s, d)
		left, right := random(rng, k, r, density), random(rng, c, k, density)
		var kron, sum, top, bottom, block, diagonal mat.Dense
		kron.Kronecker(vx, left)
		sum.Sub(vp, product(vd, shift))
		sum.Scale(-3, &sum)
		top.Augment(vp, vx)
		bottom.Augment(vx.T(), mat.NewDense(c, c, nil))
		block.Stack(&top, &bottom)
		diagonal.Kronecker(mat.NewDiagDense(2, []float64{1, 1}), vx)
		for name, pair := range map[string]struct {
			got  lmi.Expr
			want mat.Matrix
		}{
			"product":    {x.Left(left).Right(right), product(left, vx, right)},
			"congruence": {p.Right(shift).Congruence(left.T()), product(left, vp, shift, left.T())},
			"kron":       {x.Kron(left), &kron},
			"eye":        {p.At(0, 0).Eye(2), mat.NewDiagDense(2, []float64{vp.At(0, 0), vp.At(0, 0)})},
			"sum":        {p.Sub(d.Right(shift)).Scale(-3), &sum},
			"block":      {lmi.Block([][]lmi.Expr{{p, x}, {x.T(), {}}}), &block},
			"diagonal":   {lmi.BlockDiag(x, x), &diagonal},
			"slice":      {x.Slice(r/2, r, c/3, c), vx.Slice(r/2, r, c/3, c)},
			"trace":      {p.Right(shift).Trace(), mat.NewDense(1, 1, []float64{mat.Trace(product(vp, shift))})},
		} {
			if !mat.EqualApprox(value(t, s, pair.got), pair.want, 1e-12) {
				t.Errorf("seed %d: %s differs", seed, name)
			}
		}
	}
}

// A'PA − P nearly cancels here, so its rounding is large beside what remains.
func TestRoundingIsNotAsymmetry(t *testing.T) {
	rng := rand.New(rand.NewPCG(3, 3))
	basis := random(rng, 24, 24, 1)
	var inverse mat.Dense
	if err := inverse.Inverse(basis); err != nil {
		t.Fatal(err)
	}
	var m lmi.Model
	p := m.Symmetric(24)
	m.NSD(p.Congruence(basis).Congruence(&inverse).Sub(p))
	if _, err := m.Problem(); err != nil {
		t.Error(err)
	}
}

func TestMistakesAreErrors(t *testing.T) {
	wide, skew := mat.NewDense(2, 3, nil), mat.NewDense(2, 2, []float64{1, 2, 3, 4})
	other := new(lmi.Model).Symmetric(2)
	for want, expr := range map[string]func(p lmi.Expr) lmi.Expr{
		"must be symmetric":    func(p lmi.Expr) lmi.Expr { return p.Right(skew) },
		"(0, 1) and (1, 0)":    func(p lmi.Expr) lmi.Expr { return p.Scale(1e20).Add(lmi.Const(skew)) },
		"coefficients 2 and 3": func(lmi.Expr) lmi.Expr { return lmi.Identity(2).Scale(1e12).Add(lmi.Const(skew)) },
		"2×2 and a 3×3":        func(p lmi.Expr) lmi.Expr { return p.Add(lmi.Identity(3)).T().Trace().Eye(2) },
		"2×3 by a 2×2":         func(p lmi.Expr) lmi.Expr { return p.Left(wide).Congruence(skew) },
		"NonNegative":          func(p lmi.Expr) lmi.Expr { return p.Right(wide) },
		"trace of a 2×3":       func(p lmi.Expr) lmi.Expr { return p.Right(wide).Trace() },
		"is nil":               func(p lmi.Expr) lmi.Expr { return p.Right(nil).Kron((*mat.Dense)(nil)) },
		"cannot be 0×0":        func(p lmi.Expr) lmi.Expr { return p.Right(&mat.Dense{}) },
		"cannot be -1×-1":      func(p lmi.Expr) lmi.Expr { return p.Eye(-1) },
		"NaN":                  func(p lmi.Expr) lmi.Expr { return p.Scale(math.NaN()) },
		"is +Inf":              func(p lmi.Expr) lmi.Expr { return p.Kron(mat.NewDense(1, 1, []float64{math.Inf(1)})) },
		"overflows":            func(p lmi.Expr) lmi.Expr { return p.Scale(1e200).Scale(1e200) },
		"two models":           func(p lmi.Expr) lmi.Expr { return p.Add(other) },
		"another model":        func(lmi.Expr) lmi.Expr { return other },
		"unset":                func(lmi.Expr) lmi.Expr { return lmi.Expr{}.At(0, 0) },
		"not within":           func(p lmi.Expr) lmi.Expr { return p.At(2, 0) },
		"block row 1 has 1":    func(p lmi.Expr) lmi.Expr { return lmi.Block([][]lmi.Expr{{p, p}, {p}}) },
		"(0, 1) has 1 rows":    func(p lmi.Expr) lmi.Expr { return lmi.Block([][]lmi.Expr{{p, p.Trace()}}) },
		"size is unknown":      func(p lmi.Expr) lmi.Expr { return lmi.Block([][]lmi.Expr{{p, {}}, {{}, {}}}) },
		"block matrix is emp":  func(lmi.Expr) lmi.Expr { return lmi.Block(nil) },
		"the limit":            func(lmi.Expr) lmi.Expr { return lmi.Identity(1 << 14).Eye(1 << 14) },
	} {
		var m lmi.Model
		m.PSD(expr(m.Symmetric(2)))
		if _, err := m.Solve(t.Context(), lmi.Settings{}); !errors.Is(err, fault.ErrInput) || !strings.Contains(err.Error(), want) {
			t.Errorf("want an error with %q, got %v", want, err)
		}
	}
	for want, build := range map[string]func(m *lmi.Model){
		"no constraint":    func(m *lmi.Model) { m.Scalar() },
		"must be a scalar": func(m *lmi.Model) { m.Minimize(m.Symmetric(2)) },
		"the limit":        func(m *lmi.Model) { m.Symmetric(1 << 20) },
		"elements":         func(m *lmi.Model) { m.NonNegative(lmi.Zeros(1<<20, 1<<20)) },
	} {
		var m lmi.Model
		build(&m)
		if _, err := m.Problem(); !errors.Is(err, fault.ErrInput) || !strings.Contains(err.Error(), want) {
			t.Errorf("want an error with %q, got %v", want, err)
		}
	}
	m, p, _ := lyapunov(mat.NewDense(2, 2, nil))
	s := solve(t, m, sdp.Optimal)
	_, late := s.Value(m.Scalar())
	_, lateDual := s.Dual(m.PSD(p))
	_, unset := s.Dual(lmi.Constraint{})
	_, foreign := s.Value(other)
	_, shape := s.Scalar(p)
	for i, err := range []error{late, lateDual, unset, foreign, shape} {
		if !errors.Is(err, fault.ErrInput) {
			t.Errorf("query %d: got %v", i, err)
		}
	}
}

func BenchmarkStatingLyapunov(b *testing.B) {
	for _, c := range []struct {
		n       int
		density float64
	}{{20, 1}, {60, 1}, {100, 0.03}} {
		a := random(rand.New(rand.NewPCG(1, 1)), c.n, c.n, c.density)
		b.Run(fmt.Sprint(c.n, "x", c.density), func(b *testing.B) {
			for b.Loop() {
				m, _, _ := lyapunov(a)
				if _, err := m.Problem(); err != nil {
					b.Fatal(err)
				}
			}
		})
	}
}

func TestNilAndZeroValuesGiveErrors(t *testing.T) {
	var m *lmi.Model
	x := m.Scalar()
	c := m.PSD(x)
	m.Minimize(x)
	_, err := m.Solve(t.Context(), lmi.Settings{})
	failures := []error{err, x.Err()}
	for _, s := range []*lmi.Solution{nil, {}, {Status: sdp.Optimal}} {
		_, value := s.Scalar(lmi.Number(1))
		_, dual := s.Dual(c)
		if failures = append(failures, value, dual); s.Solved() || s.String() != "no solution" {
			t.Errorf("got %v", s)
		}
	}
	for i, err := range failures {
		if !errors.Is(err, fault.ErrInput) {
			t.Errorf("call %d gave %v", i, err)
		}
	}
}

func TestSolutionDescribesTheModelsObjective(t *testing.T) {
	var m lmi.Model
	x := m.Scalar()
	m.LessEq(x, lmi.Number(2))
	m.Maximize(x.Add(lmi.Number(1)))
	s, err := m.Solve(t.Context(), lmi.Settings{})
	if err != nil {
		t.Fatal(err)
	}
	if got, _ := s.Describe().Values["objective"].(float64); math.Abs(got-3) > 1e-6 || !strings.HasPrefix(s.String(), "optimal") {
		t.Errorf("got %v", s)
	}
}
