package control_test

import (
	"context"
	"errors"
	"math"
	"math/big"
	"math/rand/v2"
	"strconv"
	"strings"
	"testing"

	"gonum.org/v1/gonum/mat"

	"github.com/optcert/optcert/pkg/control"
)

func diagonal(entries ...float64) *mat.DiagDense { return mat.NewDiagDense(len(entries), entries) }

func ones(n int) *mat.Dense {
	m := mat.NewDense(n, 1, nil)
	m.Apply(func(int, int, float64) float64 { return 1 }, m)
	return m
}

// The costs are from 80-digit arithmetic.
func TestClosePolesKeepTheirDigits(t *testing.T) {
	for want, a := range map[float64]*mat.DiagDense{11239388477.64: diagonal(1, 1.01, 1.02), 298567281197.4: diagonal(1, 1.00001)} {
		got := ok(control.LQR(t.Context(), a, ones(a.Diag()), unitMatrix(a.Diag()), unitMatrix(1)))
		if math.Abs(mat.Trace(got.P)/want-1) > 1e-12 || got.Error > 1e-9 {
			t.Errorf("the cost is %v with the error %v, want %v", mat.Trace(got.P), got.Error, want)
		}
	}
}

// mirrored returns P exactly for A = diag(poles), all unstable, B = 1, Q = 0 and R = 1. Its inverse
// is the Cauchy matrix 1/(aᵢ + aⱼ), or 1/(aᵢaⱼ − 1) in discrete time.
func mirrored(poles []float64, discrete bool) *mat.Dense {
	n, rows := len(poles), make([][]*big.Rat, len(poles))
	for i := range rows {
		rows[i] = make([]*big.Rat, 2*n)
		for j := range n {
			x, y := new(big.Rat).SetFloat64(poles[i]), new(big.Rat).SetFloat64(poles[j])
			if discrete {
				x.Mul(x, y)
				y.SetInt64(-1)
			}
			rows[i][j], rows[i][n+j] = x.Inv(x.Add(x, y)), new(big.Rat)
		}
		rows[i][n+i].SetInt64(1)
	}
	for k, pivot := range rows {
		for i, row := range rows {
			factor := new(big.Rat).Quo(row[k], pivot[k])
			for j := 0; j < 2*n && i != k; j++ {
				row[j].Sub(row[j], new(big.Rat).Mul(factor, pivot[j]))
			}
		}
	}
	p := mat.NewDense(n, n, nil)
	p.Apply(func(i, j int, _ float64) float64 {
		v, _ := new(big.Rat).Quo(rows[i][n+j], rows[i][i]).Float64()
		return v
	}, p)
	return p
}

func TestNearlyUnstabilizablePlantsAreRightOrSayHowFarOff(t *testing.T) {
	rng, warned := rand.New(rand.NewPCG(5, 6)), 0
	for trial := range 200 {
		n, discrete, solve := 2+trial/2%4, trial%2 == 1, control.LQR
		if discrete {
			solve = control.DiscreteLQR
		}
		poles, first, spacing := make([]float64, n), 1.1+rng.Float64(), math.Pow(10, -(2+11*rng.Float64())/float64(n-1))
		for i := range poles {
			poles[i] = first + spacing*float64(i)
		}
		want := mirrored(poles, discrete)
		size := mat.Max(want)
		got, err := solve(t.Context(), diagonal(poles...), ones(n), mat.NewDense(n, n, nil), unitMatrix(1))
		if err != nil {
			if size < 1e18 { // Float64 alone has no digit left from 1e16.
				t.Errorf("trial %d, with P of size %.0e: %v", trial, size, err)
			}
			continue
		}
		want.Sub(want, got.P)
		if off := max(mat.Max(want), -mat.Min(want)) / size; off > got.Error || size < 1e18 && got.Error > 1e-9 {
			t.Errorf("trial %d, with P of size %.0e: off by %v, estimated as %v", trial, size, off, got.Error)
		}
		if says := strings.Contains(got.String(), "may be off by"); says != (got.Error > 1e-9) {
			t.Errorf("trial %d: the error %v is described as\n%v", trial, got.Error, got)
		} else if says {
			warned++
		}
		for _, pole := range got.Poles { // Each is the mirror image of one of the plant's.
			if discrete {
				pole = -1 / pole
			}
			if size < 1e18 && math.Abs(-real(pole)-first) > float64(n)*spacing+5e-3 {
				t.Errorf("trial %d: the poles are %v", trial, got.Poles)
			}
		}
	}
	if warned == 0 {
		t.Error("no plant was hard enough for a warning")
	}
}

func TestDiscreteRegulatorWithFreeInput(t *testing.T) {
	a, b, zero := matrixOf(2, 2, -1, 1, 0), matrixOf(2, 1, 0), matrixOf(1, 0)
	got := ok(control.DiscreteLQR(t.Context(), a, b, diagonal(0, 1), zero))
	wantEntries(t, "P", got.P, unitMatrix(2), 1e-15)
	wantEntries(t, "K", got.K, matrixOf(1, 2, -1), 1e-15)
	_, err := control.DiscreteLQR(t.Context(), a, matrixOf(2, 1, 1, 0, 0), unitMatrix(2), diagonal(0, 0))
	wantBadInput(t, err, "R + BᵀPB is singular")
	_, err = control.DiscreteLQR(t.Context(), a, b, unitMatrix(2), matrixOf(1, -1))
	wantBadInput(t, err, "R must be positive semidefinite")
}

func TestRoundedQ(t *testing.T) {
	a, b, one := matrixOf(2, 0, 1, -2, -0.3), matrixOf(2, 0, 1), unitMatrix(1)
	q := matrixOf(2, 0.6621, 0.9977, 0.9977, 1.5033)
	got := ok(control.LQR(t.Context(), a, b, q, one))
	if math.Abs(mat.Trace(got.P)-2.470306) > 1e-6 || got.QEigenvalue >= 0 || got.QMoved || !strings.Contains(got.String(), "used as given") {
		t.Errorf("got %v", got)
	}
	// The input pushes where rounding has made the cost negative, and is almost free.
	got = ok(control.LQR(t.Context(), a, matrixOf(2, 1, -122.2195), matrixOf(2, 1.5033, 0.0123, 0.0123, 0.0001), matrixOf(1, 1e-12)))
	if !got.QMoved || !strings.Contains(got.String(), "nearest semidefinite") || mat.Trace(got.P) <= 0 {
		t.Errorf("got %v", got)
	}
	for _, q := range []*mat.Dense{
		matrixOf(2, 1, 2, 2, 1), matrixOf(2, 1, 2, 2, 3.9), matrixOf(2, 100, 201, 201, 400), matrixOf(2, 1, 1.001, 1.001, 1),
		matrixOf(2, 0.6621, 0.9977, 0.9977, 1.5023), matrixOf(2, 1.2345, 0, 0, -0.0001), matrixOf(2, -1, 0, 0, -1),
	} {
		_, err := control.LQR(t.Context(), a, b, q, one)
		wantBadInput(t, err, "Q is indefinite")
	}
}

func TestAnyPrintingOfAProductIsAccepted(t *testing.T) {
	rng, indefinite := rand.New(rand.NewPCG(7, 8)), 0
	for trial := range 300 {
		n := 2 + trial%5
		c := gaussianMatrix(rng, 1+rng.IntN(n-1), n, 1)
		c.Set(0, 0, 2)
		q, format, digits := times(c.T(), c), "fe"[trial%2], 2+trial%7
		q.Apply(func(_, _ int, v float64) float64 {
			if digits == 8 {
				return float64(float32(v))
			}
			return ok(strconv.ParseFloat(strconv.FormatFloat(v, format, digits, 64), 64))
		}, q)
		got, err := control.LQR(t.Context(), gaussianMatrix(rng, n, n, 1), gaussianMatrix(rng, n, 1, 1), q, unitMatrix(1))
		if err != nil {
			t.Errorf("Q = %v: %v", q.RawMatrix().Data, err)
		} else if got.QEigenvalue < 0 {
			indefinite++
		}
	}
	if indefinite < 100 {
		t.Errorf("only %d were indefinite", indefinite)
	}
}

func TestLargeRiccatiEquationsEndEarly(t *testing.T) {
	const n = 70
	a, b := gaussianMatrix(rand.New(rand.NewPCG(9, 9)), n, n, 0.05), ones(n)
	a.SetRow(0, append([]float64{2}, make([]float64, n-1)...))
	b.Set(0, 0, 0)
	if _, err := control.LQR(t.Context(), a, b, unitMatrix(n), unitMatrix(1)); !errors.Is(err, control.ErrNotStabilizable) {
		t.Errorf("got %v", err)
	}
	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	if _, err := control.LQR(ctx, a, unitMatrix(n), unitMatrix(n), unitMatrix(n)); !errors.Is(err, context.Canceled) {
		t.Errorf("after cancelling: %v", err)
	}
}
