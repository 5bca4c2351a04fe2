package control_test

import (
	"context"
	"errors"
	"math"
	"math/cmplx"
	"math/rand/v2"
	"strings"
	"testing"

	"gonum.org/v1/gonum/mat"

	"github.com/optcert/optcert/internal/fault"
	"github.com/optcert/optcert/pkg/control"
)

// matrixOf builds a matrix with the given number of rows from its entries, by rows.
func matrixOf(rows int, entries ...float64) *mat.Dense {
	return mat.NewDense(rows, len(entries)/rows, entries)
}

func gaussianMatrix(rng *rand.Rand, rows, cols int, scale float64) *mat.Dense {
	m := mat.NewDense(rows, cols, nil)
	m.Apply(func(int, int, float64) float64 { return scale * rng.NormFloat64() }, m)
	return m
}

func times(factors ...mat.Matrix) *mat.Dense {
	var p mat.Dense
	p.Product(factors...)
	return &p
}

func unitMatrix(n int) *mat.Dense {
	m := mat.NewDense(n, n, nil)
	for i := range n {
		m.Set(i, i, 1)
	}
	return m
}

// wantEntries compares entry by entry, each relative to its own size.
func wantEntries(t *testing.T, name string, got, want mat.Matrix, tol float64) {
	t.Helper()
	r, c := want.Dims()
	for i := range r {
		for j := range c {
			if g, w := got.At(i, j), want.At(i, j); !(math.Abs(g-w) <= tol*math.Abs(w)) && !(w == 0 && math.Abs(g) <= tol) {
				t.Errorf("%s: entry (%d, %d) is %v, want %v", name, i, j, g, w)
			}
		}
	}
}

func wantBadInput(t *testing.T, err error, words string) {
	t.Helper()
	if !errors.Is(err, fault.ErrInput) || !strings.Contains(err.Error(), words) {
		t.Errorf("error %v, want bad input with %q", err, words)
	}
}

// The cases are from CAREX (Benner, Laub and Mehrmann, 1995).
func TestCAREX(t *testing.T) {
	const small, large = 1e-6, 1e6
	s7, s9, r := math.Sqrt(1+small*small), math.Sqrt(1+2*large), 1+math.Sqrt2
	x12 := 1 / (2 + s7)
	for name, c := range map[string]struct {
		a, b, q, x *mat.Dense
		tol        float64
	}{
		"1":  {matrixOf(2, 0, 1, 0, 0), matrixOf(2, 0, 1), matrixOf(2, 1, 0, 0, 2), matrixOf(2, 2, 1, 1, 2), 1e-14},
		"2":  {matrixOf(2, 4, 3, -4.5, -3.5), matrixOf(2, 1, -1), matrixOf(2, 9, 6, 6, 4), matrixOf(2, 9*r, 6*r, 6*r, 4*r), 1e-13},
		"7":  {matrixOf(2, 1, 0, 0, -2), matrixOf(2, small, 0), matrixOf(2, 1, 1, 1, 1), matrixOf(2, (1+s7)/small/small, x12, x12, (1-small*small*x12*x12)/4), 1e-12},
		"9":  {matrixOf(2, 0, large, 0, 0), matrixOf(2, 0, 1), unitMatrix(2), matrixOf(2, s9/large, 1, 1, s9), 1e-13},
		"11": {matrixOf(2, 3, 1, 4, 2), matrixOf(2, 1, 1), matrixOf(2, -11, -5, -5, -2), matrixOf(2, 2, 1, 1, 1), 1e-14},
	} {
		got, err := control.Riccati(t.Context(), c.a, c.b, c.q, unitMatrix(1))
		if err != nil {
			t.Errorf("case %s: %v", name, err)
			continue
		}
		wantEntries(t, "case "+name, got.P, c.x, c.tol)
		if got.Marginal != (name == "11") {
			t.Errorf("case %s: marginal is %v with poles %v", name, got.Marginal, got.Poles)
		}
	}
}

func TestScalarRiccatiAtEveryScale(t *testing.T) {
	for _, a := range []float64{-1e6, -2, -0.5, 0, 1e-5, 1, 2, 1e4} {
		for _, b := range []float64{1e-9, 1, 1e6} {
			for _, q := range []float64{0, 1e-12, 1, 1e12} {
				g := b * b
				root := math.Sqrt(a*a + g*q)
				want := (a + root) / g
				if a < 0 {
					want = q / (root - a)
				}
				got, err := control.Riccati(t.Context(), matrixOf(1, a), matrixOf(1, b), matrixOf(1, q), unitMatrix(1))
				if err != nil || math.Abs(got.P.At(0, 0)-want) > 1e-14*want {
					t.Errorf("continuous a=%v b=%v q=%v: %+v, %v; want %v", a, b, q, got, err, want)
				}
				if a == 1 && g*q < 1e-10 {
					continue // The pole is within rounding of the unit circle.
				}
				half := (a*a - 1 + g*q) / 2 // gx² − 2·half·x − q = 0
				root = math.Sqrt(half*half + g*q)
				if want = (half + root) / g; half < 0 {
					want = q / (root - half)
				}
				got, err = control.DiscreteRiccati(t.Context(), matrixOf(1, a), matrixOf(1, b), matrixOf(1, q), unitMatrix(1))
				if err != nil || math.Abs(got.P.At(0, 0)-want) > 1e-9*want {
					t.Errorf("discrete a=%v b=%v q=%v: %+v, %v; want %v", a, b, q, got, err, want)
				}
			}
		}
	}
}

func TestDiscreteRiccatiTakesTheStabilizingRoot(t *testing.T) {
	one := unitMatrix(1)
	got, err := control.DiscreteLQR(t.Context(), matrixOf(1, 2), one, matrixOf(1, 0), one)
	if err != nil || math.Abs(got.P.At(0, 0)-3) > 1e-14 || cmplx.Abs(got.Poles[0]-0.5) > 1e-14 {
		t.Fatalf("got %+v, %v; want P = 3 and the pole 0.5", got, err)
	}
	got, err = control.DiscreteLQR(t.Context(), matrixOf(2, 0, 1, 0, 0), matrixOf(2, 0, 1), matrixOf(2, 1, 2, 2, 4), one)
	if err != nil {
		t.Fatal(err)
	}
	wantEntries(t, "singular A", got.P, matrixOf(2, 1, 2, 2, 2+math.Sqrt(5)), 1e-13)
}

func TestRandomEquations(t *testing.T) {
	rng := rand.New(rand.NewPCG(1, 2))
	for trial := range 160 {
		n, discrete := 1+trial/2%13, trial%2 == 1
		if trial >= 154 {
			n = []int{33, 64, 105}[(trial-154)/2]
		}
		m := 1 + n/4 + rng.IntN(2)
		a, b := gaussianMatrix(rng, n, n, 1.1/math.Sqrt(float64(n))), gaussianMatrix(rng, n, m, 1)
		c, d := gaussianMatrix(rng, 1+rng.IntN(n), n, 1), gaussianMatrix(rng, m+2, m, 1)
		q, r := times(c.T(), c), times(d.T(), d)
		lqr, lyapunov := control.LQR, control.Lyapunov
		if discrete {
			lqr, lyapunov = control.DiscreteLQR, control.DiscreteLyapunov
		}
		got, err := lqr(t.Context(), a, b, q, r)
		if err != nil {
			t.Fatalf("trial %d: %v", trial, err)
		}
		// The optimal gain is the one that is greedy for its own cost.
		var loop, weight, defect, greedy mat.Dense
		loop.Sub(a, times(b, got.K))
		weight.Add(q, times(got.K.T(), r, got.K))
		if discrete {
			defect.Sub(times(loop.T(), got.P, &loop), got.P)
			greedy.Sub(times(r, got.K), times(b.T(), got.P, &loop))
		} else {
			defect.Add(times(loop.T(), got.P), times(got.P, &loop))
			greedy.Sub(times(r, got.K), times(b.T(), got.P))
		}
		defect.Add(&defect, &weight)
		size := mat.Norm(got.P, 1)
		if worst := max(mat.Norm(&defect, 1), mat.Norm(&greedy, 1)); !(worst < 1e-10*size) {
			t.Errorf("trial %d: residual %v of %v", trial, worst, size)
		}
		var eigen mat.Eigen
		eigen.Factorize(&loop, mat.EigenNone)
		for _, p := range eigen.Values(nil) {
			if discrete && cmplx.Abs(p) >= 1 || !discrete && real(p) >= 0 {
				t.Errorf("trial %d: unstable pole %v", trial, p)
			}
		}
		cost, err := lyapunov(t.Context(), loop.T(), &weight)
		if err != nil || !mat.EqualApprox(cost, got.P, 1e-8*size) {
			t.Errorf("trial %d: the gain's cost differs from P (%v)", trial, err)
		}

		// A change of units over sixteen decades changes nothing else.
		units, back := mat.NewDiagDense(n, nil), mat.NewDiagDense(n, nil)
		for i := range n {
			units.SetDiag(i, math.Pow(10, 16*rng.Float64()-8))
			back.SetDiag(i, 1/units.At(i, i))
		}
		scaled, err := lqr(t.Context(), times(back, a, units), times(back, b), times(units, q, units), r)
		if err != nil || !mat.EqualApprox(times(back, scaled.P, back), got.P, 1e-8*size) {
			t.Errorf("trial %d: P depends on the units (%v)", trial, err)
		}
	}
}

func TestUnstabilizablePlants(t *testing.T) {
	one := unitMatrix(1)
	rng := rand.New(rand.NewPCG(3, 4))
	for _, solve := range []func(context.Context, mat.Matrix, mat.Matrix, mat.Matrix, mat.Matrix) (*control.Regulator, error){
		control.Riccati, control.DiscreteRiccati, control.LQR, control.DiscreteLQR,
	} {
		_, err := solve(t.Context(), one, matrixOf(1, 0), one, one)
		wantBadInput(t, err, "not stabilizable")
		for trial := range 60 {
			n := 2 + trial%6
			a, b := gaussianMatrix(rng, n, n, 1), gaussianMatrix(rng, n, 1, 1)
			a.SetRow(n-1, make([]float64, n))
			a.Set(n-1, n-1, 1.5)
			b.Set(n-1, 0, 0)
			var qr mat.QR
			var turn mat.Dense
			qr.Factorize(gaussianMatrix(rng, n, n, 1))
			qr.QTo(&turn)
			_, err := solve(t.Context(), times(&turn, a, turn.T()), times(&turn, b), unitMatrix(n), one)
			if !errors.Is(err, control.ErrNotStabilizable) || !strings.Contains(err.Error(), "1.5") {
				t.Errorf("trial %d: %v", trial, err)
			}
		}
	}
}

func TestWeightsAndShapes(t *testing.T) {
	ctx, one := t.Context(), unitMatrix(1)
	a, b, c := matrixOf(2, 0, 1, 0, 0), matrixOf(2, 0, 1), matrixOf(1, -100, 1)
	if _, err := control.LQR(ctx, a, b, times(c.T(), c), one); err != nil {
		t.Errorf("singular weight: %v", err)
	}
	for words, args := range map[string][4]mat.Matrix{
		"Q is indefinite":             {a, b, matrixOf(2, 1, 0, 0, -1e-6), one},
		"R must be positive definite": {a, b, unitMatrix(2), matrixOf(1, 0)},
		"not detectable":              {a, b, matrixOf(2, 0, 0, 0, 1), one},
		"must be symmetric":           {a, b, matrixOf(2, 1, 1, 0, 1), one},
		"must have 2 rows":            {a, one, unitMatrix(2), one},
		"must be square":              {b, b, unitMatrix(2), one},
		"B is missing":                {a, (*mat.Dense)(nil), unitMatrix(2), one},
		"NaN in row 2, column 1":      {a, matrixOf(2, 0, math.NaN()), unitMatrix(2), one},
	} {
		_, err := control.LQR(ctx, args[0], args[1], args[2], args[3])
		wantBadInput(t, err, words)
	}
	_, err := control.Riccati(ctx, one, one, matrixOf(1, -2), one)
	wantBadInput(t, err, "no stabilizing solution")
}

func TestLyapunov(t *testing.T) {
	x, err := control.Lyapunov(t.Context(), matrixOf(2, -1, 0, 0, -1), matrixOf(2, 1, 0, 0, 0.25))
	if err != nil {
		t.Fatal(err)
	}
	wantEntries(t, "covariance", x, matrixOf(2, 0.5, 0, 0, 0.125), 1e-15)
	_, err = control.Lyapunov(t.Context(), matrixOf(2, 0, 1, -1, 0), unitMatrix(2))
	wantBadInput(t, err, "sum to 0")
	_, err = control.DiscreteLyapunov(t.Context(), matrixOf(2, 2, 1, 0, 0.5), unitMatrix(2))
	wantBadInput(t, err, "product 1")

	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	if _, err := control.Lyapunov(ctx, gaussianMatrix(rand.New(rand.NewPCG(1, 1)), 80, 80, 1), unitMatrix(80)); !errors.Is(err, context.Canceled) {
		t.Errorf("after cancelling: %v", err)
	}
}

// A chain of integrators with weight on its end has the poles of a Butterworth filter (CAREX 4.1).
func TestChainOfIntegrators(t *testing.T) {
	for _, n := range []int{3, 10, 21} {
		a, b, q := mat.NewDense(n, n, nil), mat.NewDense(n, 1, nil), mat.NewDense(n, n, nil)
		for i := range n - 1 {
			a.Set(i, i+1, 1)
		}
		b.Set(n-1, 0, 1)
		q.Set(0, 0, 1)
		got, err := control.LQR(t.Context(), a, b, q, unitMatrix(1))
		if err != nil || math.Abs(got.P.At(0, n-1)-1) > 1e-14 || math.Abs(cmplx.Abs(got.Poles[n-1])-1) > 1e-5 {
			t.Errorf("order %d: %+v, %v", n, got, err)
		}
	}
}

// A slow plant under a very high gain. P is from doubling in 70-digit arithmetic.
func TestVeryHighGain(t *testing.T) {
	a := matrixOf(4,
		1.0015584576743726, -0.00027409502487904194, 0.00018938080522522017, -0.0004777655257459802,
		0.001383887880903611, 1.001768350096395, 0.0013966132976421456, -0.000441875204233131,
		-0.0014529458554196073, -0.00039250616705722053, 0.9982640072209743, -0.0008954030079792232,
		-0.000333019991548951, 0.000583716948464911, 0.000468928804177283, 1.0004251191638052)
	b := matrixOf(4, -1.1912858713286072, -12.816307512016014, -0.9138839485394722, -30.976673934323166)
	q := matrixOf(4,
		969111.9030405121, 210743.56531165983, -89639.79730444396, -665399.862298535,
		210743.56531165983, 4668888.85806996, -1001925.8333639514, 1512673.6104626465,
		-89639.79730444396, -1001925.8333639514, 391384.9544208805, -84842.84363335621,
		-665399.862298535, 1512673.6104626465, -84842.84363335621, 1294033.9204882886)
	wantEntries(t, "P", ok(control.DiscreteLQR(t.Context(), a, b, q, unitMatrix(1))).P, matrixOf(4,
		51587713311.40039, -71757861361.19464, -24834555079.40123, 28430546305.58352,
		-71757861361.19464, 344516312676.4398, 116442028866.93031, -143273513243.49252,
		-24834555079.40123, 116442028866.93031, 39532257283.28439, -48408965724.425316,
		28430546305.58352, -143273513243.49252, -48408965724.425316, 59640840079.92456), 1e-14)
}
