package rows

import (
	"errors"
	"math"
	"math/big"
	"math/rand/v2"
	"strings"
	"testing"

	"gonum.org/v1/gonum/floats/scalar"
	"gonum.org/v1/gonum/mat"

	"github.com/optcert/optcert/internal/fault"
	"github.com/optcert/optcert/internal/model"
	"github.com/optcert/optcert/pkg/control"
)

// eigenvaluesAbove counts those of XᵀX/N by Sylvester's law of inertia, in 320-bit arithmetic.
func eigenvaluesAbove(x *mat.Dense, floor float64) (count int) {
	rows, cols := x.Dims()
	g := newTable(cols, cols)
	for i := range cols {
		g[i][i].Neg(times(number(floor), number(float64(rows))))
		for j := range cols {
			for r := range rows {
				g[i][j].Add(g[i][j], new(big.Float).Mul(number(x.At(r, i)), number(x.At(r, j))))
			}
		}
	}
	g.eliminate(false)
	for i := range g {
		count += max(g[i][i].Sign(), 0)
	}
	return count
}

// edited is Gaussian data, each row of which has gone through edit.
func edited(rows, cols int, edit func(i int, line []float64)) *mat.Dense {
	rng, x := rand.New(rand.NewPCG(1, 2)), mat.NewDense(rows, cols, nil)
	x.Apply(func(int, int, float64) float64 { return rng.NormFloat64() }, x)
	for i := range rows {
		edit(i, x.RawRowView(i))
	}
	return x
}

func TestRankIgnoresScale(t *testing.T) {
	unixTime := func(_ int, v []float64) { v[0] = math.Round(1.7e9 + 1e7*v[0]) }
	for name, c := range map[string]struct {
		x    *mat.Dense
		rank int
	}{
		"Unix time":               {edited(50, 3, unixTime), 3},
		"Unix time in wide data":  {edited(6, 12, unixTime), 6},
		"microseconds":            {edited(50, 4, func(_ int, v []float64) { v[2] = 1.7e15 + 1e13*v[2] }), 4},
		"time beside a constant":  {edited(50, 3, func(i int, v []float64) { v[0], v[1] = 1.7e9+100*float64(i), 1 }), 3},
		"near duplicates":         {edited(50, 3, func(_ int, v []float64) { v[1] = v[0] + 1e-11*v[1] }), 3},
		"many scales":             {edited(50, 5, func(_ int, v []float64) { v[0], v[2], v[3], v[4] = v[0]*1e-8, v[2]*1e8, v[3]*1e4, v[4]*1e-3 }), 5},
		"duplicate and time":      {edited(50, 4, func(i int, v []float64) { unixTime(i, v); v[3] = v[1] / 3 }), 3},
		"time twice":              {edited(50, 4, func(i int, v []float64) { unixTime(i, v); v[3] = v[0] / 60 }), 3},
		"dead and rare pixels":    {edited(50, 6, func(i int, v []float64) { v[0], v[1], v[2] = 0, float64(i/49)/255, float64(i/49)*7/255 }), 4},
		"a huge row":              {edited(50, 3, func(i int, v []float64) { scaleIf(i == 7, 1e16, v) }), 3},
		"a huge row in wide data": {edited(4, 9, func(i int, v []float64) { scaleIf(i == 2, 1e16, v) }), 4},
		"two huge cells":          {edited(50, 4, func(i int, v []float64) { scaleIf(i == 7, 1e16, v[:2]) }), 4},
	} {
		t.Run(name, func(t *testing.T) {
			m := mustNew(t, c.x, 1)
			values := m.Eigenvalues()
			if len(values) != c.rank {
				t.Fatalf("eigenvalues %v, want %d", values, c.rank)
			}
			for i, h := range values {
				if eigenvaluesAbove(c.x, h*(1-1e-6)) <= i || eigenvaluesAbove(c.x, h*(1+1e-6)) > i {
					t.Errorf("eigenvalue %d is not %v", i, h)
				}
			}
			gd := model.Case{Optimizer: realize(t, control.GD(0.01/values[0])), Batch: 2}
			at := locate(t, m, gd, 1e-8)
			if want := 0.01 * values[c.rank-1] / values[0]; !scalar.EqualWithinRel(at.Gap, want, 0.1) {
				t.Errorf("gap is %v, want about %v", at.Gap, want)
			}
			if err := prove(t, m, gd, at, at.Gap*(1-1e-6), model.Options{}); err != nil {
				t.Error(err)
			}
		})
	}
}

func scaleIf(yes bool, factor float64, line []float64) {
	for j := 0; yes && j < len(line); j++ {
		line[j] *= factor
	}
}

// Data past the size of a proof is not refined, so this tests float64 alone.
func TestFaintDirectionsOfLargeData(t *testing.T) {
	plain := edited(600, 300, func(int, []float64) {})
	graded := edited(600, 300, func(_ int, v []float64) { v[100], v[200] = v[100]*1e15, v[200]*1e7 })
	logDet := func(x *mat.Dense) (sum float64) {
		for _, h := range mustNew(t, x, 1).Eigenvalues() {
			sum += math.Log10(h)
		}
		return sum
	}
	if got := logDet(graded) - logDet(plain); math.Abs(got-44) > 1e-6 {
		t.Errorf("the determinant grew by 10^%v, want 10^44", got)
	}
}

func TestUnresolvedDirectionsAreRefused(t *testing.T) {
	for name, x := range map[string]*mat.Dense{
		"beyond float64":               edited(50, 3, func(_ int, v []float64) { v[0] *= 1e30 }),
		"under a duplicate's rounding": edited(50, 3, func(_ int, v []float64) { v[0] *= 1e17; v[1] = v[0] / 3 }),
	} {
		if _, err := Decompose(t.Context(), x, Settings{}); !errors.Is(err, fault.ErrInput) || !strings.Contains(err.Error(), "--standardize") {
			t.Errorf("%s: error is %v", name, err)
		}
		if m, err := Decompose(t.Context(), x, Settings{ZeroBelow: 1e26}); err != nil || m.ZeroModes() != 2 {
			t.Errorf("%s: giving the directions up left %v", name, err)
		}
	}
}

// The rounding of the second column is larger than the third, which is real.
func TestFloat32RoundingHidesNoMode(t *testing.T) {
	x := edited(100, 3, func(_ int, v []float64) { v[0], v[1] = float64(float32(1e9*v[0])), float64(float32(3.3e9*v[0])) })
	if _, err := Decompose(t.Context(), x, Settings{Rounding: 0x1p-24}); !errors.Is(err, fault.ErrInput) {
		t.Errorf("error is %v", err)
	}
}

func TestFloat32RoundingIsNoMode(t *testing.T) {
	for _, shape := range [][2]int{{200, 30}, {30, 200}} {
		var x mat.Dense
		x.Mul(edited(shape[0], 5, func(int, []float64) {}), edited(5, shape[1], func(_ int, v []float64) { v[0] *= 100 }))
		x.Apply(func(_, _ int, v float64) float64 { return float64(float32(v)) }, &x)
		for rounding, rank := range map[float64]int{0x1p-24: 5, 0: 30} {
			if m, err := Decompose(t.Context(), &x, Settings{Rounding: rounding}); err != nil || len(m.h) != rank {
				t.Errorf("%v with rounding %v: error %v, or a rank other than %d", shape, rounding, err, rank)
			}
		}
	}
}
