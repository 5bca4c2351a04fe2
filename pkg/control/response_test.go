package control_test

import (
	"math"
	"math/cmplx"
	"math/rand/v2"
	"testing"

	"github.com/optcert/optcert/pkg/control"
)

func TestResponseIsTheRatioOfThePolynomials(t *testing.T) {
	horner := func(p []float64, x complex128) (sum complex128) {
		for _, c := range p {
			sum = sum*x + complex(c, 0)
		}
		return sum
	}
	rng := rand.New(rand.NewPCG(13, 14))
	for trial := range 200 {
		dt := float64(trial%2) / 2
		draw := func() []float64 { // Some have a root at 0, and some at 1.
			p := append(gaussianMatrix(rng, 1, 1+rng.IntN(22), 3).RawRowView(0), 0)
			for i := len(p) - 1; i > 0 && trial%3 == 0; i-- {
				p[i] -= p[i-1]
			}
			return p[:len(p)-min(trial%3, rng.IntN(2))]
		}
		num, den := draw(), draw()
		s, frequencies := ok(control.TransferFunction(num, den, dt)), make([]float64, 23)
		for i := range frequencies {
			frequencies[i] = 6.28 * math.Pow(rng.Float64(), 2)
		}
		magnitude, phase, err := s.Bode(frequencies)
		for i, got := range ok(s.Response(frequencies)) {
			point := complex(0, frequencies[i])
			if dt > 0 {
				point = cmplx.Exp(point / 2)
			}
			want, polar := horner(num, point)/horner(den, point), cmplx.Rect(ok(magnitude, err)[i], phase[i]*math.Pi/180)
			if !(cmplx.Abs(got/want-1) < 1e-9 && cmplx.Abs(polar/want-1) < 1e-9) {
				t.Fatalf("%v at %v: response %v and Bode %v, want %v", s, frequencies[i], got, polar, want)
			}
		}
	}
}

func TestBodeInClosedForm(t *testing.T) {
	frequencies := []float64{0, math.Copysign(0, -1), 1e-200, 1e200}
	for w := 1e-9; w < 1e9; w *= 1.07 {
		frequencies = append(frequencies, w)
	}
	lag := func(w float64) float64 { return math.Atan(w) * 180 / math.Pi }
	for name, c := range map[string]struct {
		zeros, poles []complex128
		phase        func(w float64) float64
	}{
		"lag":         {nil, []complex128{-1}, func(w float64) float64 { return -lag(w) }},
		"five lags":   {nil, []complex128{-1, -1, -1, -1, -1}, func(w float64) float64 { return -5 * lag(w) }},
		"all-pass":    {[]complex128{1, 1}, []complex128{-1, -1}, func(w float64) float64 { return -4 * lag(w) }},
		"integrators": {[]complex128{0}, make([]complex128, 6), func(float64) float64 { return -450 }},
		"slopes":      {make([]complex128, 4), []complex128{1}, func(w float64) float64 { return 180 + lag(w) }},
		"undamped": {[]complex128{2i, -2i}, []complex128{3i, -3i, 3i, -3i}, func(w float64) float64 {
			return 90*(1+math.Copysign(1, w-2)) - 180*(1+math.Copysign(1, w-3))
		}},
	} {
		s := ok(control.ZeroPoleGain(c.zeros, c.poles, 1, 0))
		magnitude, phase, err := s.Bode(frequencies)
		for i, w := range frequencies {
			size := cmplx.Abs(ok(s.At(complex(0, w))))
			if got, want := ok(phase, err)[i], c.phase(w); !(math.Abs(got-want) <= 2e-15*math.Abs(want)) {
				t.Errorf("%s: phase %v at %v, want %v", name, got, w, want)
			}
			if magnitude[i] != size && !(math.Abs(magnitude[i]/size-1) < 1e-13) {
				t.Errorf("%s: magnitude %v at %v, want %v", name, magnitude[i], w, size)
			}
		}
	}
	for w, words := range map[float64]string{-1: "out of range", math.NaN(): "is NaN", math.Inf(1): "is +Inf"} {
		for _, s := range []*control.System{ratio([]float64{1}, 1, 1), ratio([]float64{1}, 2)} {
			_, _, err := s.Bode([]float64{1, w, 2, 3})
			wantBadInput(t, err, words)
		}
	}
}
