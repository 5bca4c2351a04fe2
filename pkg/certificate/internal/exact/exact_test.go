package exact

import (
	"context"
	"errors"
	"math"
	"math/big"
	"math/rand/v2"
	"runtime"
	"testing"
)

func unlimited(t *testing.T) *Workspace {
	w := &Workspace{meter: &meter{ctx: t.Context(), widest: math.MaxInt, threads: 3}}
	w.meter.left.Store(math.MaxInt64)
	return w
}

// rat is an entry as a plain fraction, and 0 outside the matrix.
func (a Matrix) rat(i, j int) *big.Rat {
	if i >= a.rows || j >= a.cols {
		return new(big.Rat)
	}
	x := new(big.Rat).SetInt(a.at(i, j))
	power := new(big.Rat).SetInt(new(big.Int).Lsh(big.NewInt(1), uint(max(a.exp, -a.exp))))
	if a.exp < 0 {
		power.Inv(power)
	}
	if a.den != nil {
		x.Quo(x, new(big.Rat).SetInt(a.den))
	}
	return x.Mul(x, power)
}

func TestLoadIsExact(t *testing.T) {
	values := []float64{0, 1, -0.1, math.MaxFloat64, -math.SmallestNonzeroFloat64, 3e-310}
	a := unlimited(t).Load(1, len(values), values)
	for j, x := range values {
		if a.rat(0, j).Cmp(new(big.Rat).SetFloat64(x)) != 0 {
			t.Errorf("%v became %v", x, a.rat(0, j))
		}
	}
}

func TestOperationsAgainstFractions(t *testing.T) {
	rng, w := rand.New(rand.NewPCG(1, 2)), unlimited(t)
	random := func(rows, cols int) Matrix {
		values := make([]float64, rows*cols)
		for i := range values {
			values[i] = math.Ldexp(float64(rng.IntN(19)-9), rng.IntN(9)-4)
		}
		if rng.IntN(3) == 0 {
			return w.Load(rows, cols, values)
		}
		return w.Divide(w.Load(rows, cols, values), w.Number(float64(1+rng.IntN(30))))
	}
	dot := func(a Matrix, i int, b Matrix, j int) *big.Rat {
		sum := new(big.Rat)
		for k := range a.rows {
			sum.Add(sum, new(big.Rat).Mul(a.rat(k, i), b.rat(k, j)))
		}
		return sum
	}
	for range 300 {
		n := 1 + rng.IntN(3)
		a, b, s := random(n, 1+rng.IntN(3)), random(n, 1+rng.IntN(3)), w.Add(w.Gram(random(1, 1)), w.Number(0.5))
		for name, op := range map[string]struct {
			got  Matrix
			want func(z *big.Rat, i, j int) *big.Rat
		}{
			"sum":        {w.Add(a, b.T()), func(z *big.Rat, i, j int) *big.Rat { return z.Add(a.rat(i, j), b.rat(j, i)) }},
			"difference": {w.Sub(a, b), func(z *big.Rat, i, j int) *big.Rat { return z.Sub(a.rat(i, j), b.rat(i, j)) }},
			"multiple":   {w.Scale(s, a), func(z *big.Rat, i, j int) *big.Rat { return z.Mul(a.rat(i, j), s.rat(0, 0)) }},
			"quotient":   {w.Divide(a, s), func(z *big.Rat, i, j int) *big.Rat { return z.Quo(a.rat(i, j), s.rat(0, 0)) }},
			"product":    {w.Mul(a.T(), b), func(_ *big.Rat, i, j int) *big.Rat { return dot(a, i, b, j) }},
			"cross": {w.Cross(a, b), func(z *big.Rat, i, j int) *big.Rat {
				return z.Mul(z.Add(dot(a, i, b, j), dot(a, j, b, i)), big.NewRat(1, 2))
			}},
			"stack": {w.Stack(a, b), func(_ *big.Rat, i, j int) *big.Rat {
				if i < n {
					return a.rat(i, j)
				}
				return b.rat(i-n, j)
			}},
		} {
			for i := range 6 {
				for j := range 6 {
					if got, want := op.got.rat(i, j), op.want(new(big.Rat), i, j); got.Cmp(want) != 0 {
						t.Fatalf("the %s has %v at (%d, %d), want %v", name, got, i, j, want)
					}
				}
			}
		}
		if g := w.Gram(a); !g.IsZero() {
			if power := w.PowerAbove(g); !w.Definite(w.Sub(w.Repeat(g.rows, power), g)) || w.Definite(w.Sub(w.Repeat(g.rows, power.Shift(-1)), g)) {
				t.Fatalf("%v is not the least power of two above the matrix", power.rat(0, 0))
			}
		}
	}
}

func TestDeterminant(t *testing.T) {
	w := unlimited(t)
	a := w.LoadRows([][]float64{{0, 2, 1, 3}, {1, 0.5, 0, 2}, {4, 1, 3, 0}, {2, 0, 1, 5}})
	if got := w.Determinant(w.Divide(a, w.Number(3))).rat(0, 0); got.Cmp(big.NewRat(-37, 81)) != 0 {
		t.Errorf("got %v", got)
	}
}

// Totals must outlive the storage of their terms, which is reused at once.
func TestLoopsKeepTheirTotals(t *testing.T) {
	const n = 500
	term := func(w *Workspace, i int) Matrix {
		return w.Divide(w.Number(float64(i*37%n), 0.25), w.Number(float64(3+i%2*2)))
	}
	w, sum, most := unlimited(t), new(big.Rat), new(big.Rat)
	for i := range n {
		x := term(w, i).rat(0, 0)
		if sum.Add(sum, x); x.Cmp(most) > 0 {
			most = x
		}
	}
	if got := w.Sum(n, 1, func(w *Workspace, i, _ int) Matrix { return term(w, i) }).rat(0, 0); got.Cmp(sum) != 0 {
		t.Errorf("the sum is %v, want %v", got, sum)
	}
	if got := w.Max(n, 7, term).rat(0, 0); got.Cmp(most) != 0 {
		t.Errorf("the maximum is %v, want %v", got, most)
	}
}

func TestOneThreadTakesTheIndicesInOrder(t *testing.T) {
	next := 0
	err := Run(t.Context(), Allowance{math.MaxInt64, math.MaxInt}, 1, func(w *Workspace) error {
		return w.Each(1000, 1, func(_ *Workspace, i int) error {
			if runtime.Gosched(); i != next {
				return errors.New("out of order")
			}
			next++
			return nil
		})
	})
	if err != nil || next != 1000 {
		t.Errorf("got %v after %d steps", err, next)
	}
}

func TestAStoppedRunHasNoVerdict(t *testing.T) {
	square := func(w *Workspace) error {
		x := w.Number(3)
		for range 18 {
			x = w.Gram(x)
		}
		return nil
	}
	for _, a := range []Allowance{{1000, math.MaxInt}, {math.MaxInt64, 4}} {
		if err := Run(t.Context(), a, 0, square); !errors.Is(err, ErrExhausted) {
			t.Errorf("%+v: got %v", a, err)
		}
	}
	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	if err := Run(ctx, Allowance{math.MaxInt64, math.MaxInt}, 0, square); !errors.Is(err, context.Canceled) {
		t.Errorf("got %v", err)
	}
}
