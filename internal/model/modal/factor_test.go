package modal

import (
	"math"
	"math/cmplx"
	"testing"

	"gonum.org/v1/gonum/mat"

	"github.com/optcert/optcert/internal/model"
	"github.com/optcert/optcert/internal/numeric/dd"
	"github.com/optcert/optcert/pkg/control"
)

// sampledResponse samples G on the circle by solving (zI − Aₕ)x = B in real form.
func sampledResponse(t *testing.T, s control.Realization, h, rho float64, points int) []complex128 {
	k := s.Order()
	samples := make([]complex128, points)
	for p := range samples {
		z := cmplx.Rect(rho, 2*math.Pi*float64(p)/float64(points))
		lhs := mat.NewDense(2*k, 2*k, nil)
		for i := range k {
			for j := range k {
				x := -s.A[i*k+j] - h*s.B[i]*s.C[j]
				if i == j {
					x += real(z)
				}
				lhs.Set(i, j, x)
				lhs.Set(k+i, k+j, x)
			}
			lhs.Set(i, k+i, -imag(z))
			lhs.Set(k+i, i, imag(z))
		}
		var x mat.VecDense
		if err := x.SolveVec(lhs, mat.NewVecDense(2*k, append(s.B[:k:k], make([]float64, k)...))); err != nil {
			t.Fatal(err)
		}
		c := mat.NewVecDense(k, s.C)
		samples[p] = complex(mat.Dot(c, x.SliceVec(0, k)), mat.Dot(c, x.SliceVec(k, 2*k)))
	}
	return samples
}

// By Szegő's formula, r − W is the geometric mean of r − 2s·Re G − q|G|².
func TestCircleFormulasMatchQuadrature(t *testing.T) {
	d := newDice(3)
	const h, gap, points = 0.7, 0.05, 2048
	for k := 1; k <= control.MaxOptimizerOrder; k++ {
		system := d.system(k)
		r := newRobust(New([]float64{h}, []float64{1}, 0, 1).newLoop(t.Context(), model.Case{Optimizer: system, Batch: 1, Delta1: 1}, model.Options{}), 0)
		c := r.transfer.On(gap, 1)
		energy, stable := c.Energy(dd.Of(h))
		if !stable {
			t.Fatalf("order %d: the seed must give a stable system", k)
		}
		r.moveTo(gap)
		responses := sampledResponse(t, system, h, 1-gap, points)
		s := sector{q: 3, s: d.NormFloat64()}
		form := func(g complex128) float64 { return s.q*square(cmplx.Abs(g)) + 2*s.s*real(g) }
		peak := 0.0
		for _, g := range responses {
			peak = max(peak, form(g))
		}
		s.r = peak / 0.8
		var mean, entropy float64
		var want moments
		for _, g := range responses {
			power, left := square(cmplx.Abs(g)), (s.r-form(g))*points
			mean, entropy = mean+power/points, entropy+math.Log(s.r-form(g))/points
			want = moments{want.thetaTheta + power/left, want.thetaV + real(g)/left, want.vV + 1/left}
		}
		left := math.Exp(entropy)
		gain, run, _ := r.mode(0).load(s)
		for name, ratio := range map[string]float64{
			"energy": energy.Hi / mean, "load": gain / (s.r - left),
			"θθ": run.thetaTheta / (left * want.thetaTheta), "θv": run.thetaV / (left * want.thetaV), "vv": run.vV / (left*want.vV - 1),
		} {
			if !(math.Abs(ratio-1) < 1e-9) {
				t.Errorf("order %d: the %s is off by a factor %v", k, name, ratio)
			}
		}
		for factor, want := range map[float64]bool{1.001: true, 0.9999: false} {
			s.r = factor * peak
			_, negative := r.mode(0).worstWave(s)
			if _, _, ok := r.mode(0).load(s); negative != want || ok != want {
				t.Errorf("order %d: with r at %v of the peak, got %v and %v", k, factor, negative, ok)
			}
		}
	}
}
