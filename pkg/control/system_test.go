package control_test

import (
	"math"
	"math/cmplx"
	"math/rand/v2"
	"slices"
	"testing"

	"gonum.org/v1/gonum/mat"

	"github.com/optcert/optcert/pkg/control"
)

func ratio(num []float64, den ...float64) *control.System {
	return ok(control.TransferFunction(num, den, control.Continuous))
}

// rotated is the same system in random coordinates, where no zero is exact.
func rotated(rng *rand.Rand, s *control.System) *control.System {
	a, b, c, d, _ := s.Matrices()
	n, _ := a.Dims()
	var qr mat.QR
	var q mat.Dense
	qr.Factorize(gaussianMatrix(rng, n, n, 1))
	qr.QTo(&q)
	return ok(control.StateSpace(times(&q, a, q.T()), times(&q, b), times(c, q.T()), d, s.SamplingTime()))
}

// forms returns a system as given, from its coefficients, and in several coordinates.
func forms(s *control.System) []*control.System {
	num, den, _ := s.Coefficients()
	list, rng := []*control.System{s, ok(control.TransferFunction(num, den, s.SamplingTime()))}, rand.New(rand.NewPCG(5, 6))
	for range 20 {
		list = append(list, rotated(rng, s))
	}
	return list
}

func TestMarginsWithIntegrators(t *testing.T) {
	for _, s := range forms(ok(ratio([]float64{2}, 1, 3, 2, 0).ZeroOrderHold(0.05))) {
		m := ok(s.Margins())
		wantNear(t, "gain margin", m.Gain, 2.79279, 2e-6)
		wantNear(t, "its frequency", m.GainFrequency, 1.36397, 4e-6)
		wantNear(t, "phase margin", m.Phase, 31.5416, 2e-6)
		wantNear(t, "its frequency", m.PhaseFrequency, 0.749339, 2e-6)
	}
	for _, s := range forms(ratio([]float64{1}, 1, 1, 0)) {
		m := ok(s.Margins())
		if wantNear(t, "phase margin", m.Phase, 51.8273, 1e-5); !m.Stable || len(m.PhaseCrossovers) > 0 || !math.IsInf(m.Gain, 1) {
			t.Errorf("1/(s(s+1)): %+v", m)
		}
	}
	// Sampled very fast, the hold acts as a delay of half a sample.
	m := ok(ok(ratio([]float64{2}, 1, 3, 2, 0).ZeroOrderHold(1e-5)).Margins())
	wantNear(t, "gain margin at fast sampling", m.Gain, 3, 1e-4)
}

func TestUnusualMargins(t *testing.T) {
	inf := math.Inf(1)
	for name, c := range map[string]struct {
		s                  *control.System
		stable             bool
		gain, phase, delay float64
	}{
		"unstable plant":    {ratio([]float64{2}, 1, -1), true, 0.5, 60, math.Pi / 3 / math.Sqrt(3)},
		"small gain":        {ratio([]float64{0.5}, 1, 1), true, inf, inf, inf},
		"zero":              {ratio([]float64{0}, 1, 1), true, inf, inf, inf},
		"static":            {ratio([]float64{-0.5}, 1), true, 2, inf, inf},
		"double integrator": {ratio([]float64{1}, 1, 0, 0), false, inf, 0, 0},
		"all-pass":          {ratio([]float64{-1, 1}, 1, 1), false, 1, 0, 0},
		"hidden integrator": {ratio([]float64{0.5, 0}, 1, 1, 0), false, inf, inf, 0},
		"improper":          {ratio([]float64{1, 2}, 1), true, inf, inf, 0},
		"undamped":          {ratio([]float64{1, 0}, 1, 0, 1), true, inf, -90, math.Pi / (1 + math.Sqrt(5))},
	} {
		m := ok(c.s.Margins())
		if name == "undamped" { // Its two crossovers tie.
			m.Phase = -math.Abs(m.Phase)
		}
		if m.Stable != c.stable {
			t.Errorf("%s: stable is %v", name, m.Stable)
		}
		wantNear(t, name+": gain", m.Gain, c.gain, 1e-12)
		wantNear(t, name+": phase", m.Phase+1, c.phase+1, 1e-12)
		wantNear(t, name+": delay", m.Delay, c.delay, 1e-12)
	}
}

func TestPhaseAtOneFrequency(t *testing.T) {
	one := []float64{1}
	for _, c := range []struct {
		s           *control.System
		at, degrees float64
	}{
		{ratio(one, 1, 0, 0, 0), 1, -270},
		{ratio(one, 1, 3, 3, 1), 2, -190.305},
		{ratio([]float64{-1}, 1, 1), 1, -225},
		{ratio(one, 1, -1), 1, -135},
		{ratio([]float64{-1, 1}, 1, 1, 0), 1, -180},
		{ratio([]float64{1, 0, 0}, 1, 2, 1), 1, 90},
		{ratio(one, 1, 0, 2, 0, 1), 2, -360},
		{ok(control.TransferFunction(one, []float64{1, 0, 0, 0, 0, 0}, 0.5)), 2 * math.Pi, -900},
		{ok(control.TransferFunction(one, []float64{1, -2.9, 2.8, -0.9}, 1)), math.Pi, -540},
	} {
		for _, s := range forms(c.s) {
			_, phase, err := s.Bode([]float64{c.at})
			wantNear(t, "phase of "+s.String(), ok(phase, err)[0], c.degrees, 2e-6)
		}
	}
}

// randomLoop has roots over several decades, some lightly damped and some on the right.
func randomLoop(rng *rand.Rand, order int, dt float64) *control.System {
	roots := func(n int) (list []complex128) {
		for len(list) < n {
			r := complex(-math.Pow(10, 4*rng.Float64()-3.6), 0)
			if len(list)+1 < n && rng.IntN(2) == 0 {
				r *= cmplx.Rect(1, math.Acos(math.Pow(10, -2*rng.Float64())))
			}
			if rng.IntN(6) == 0 {
				r = -r
			}
			if dt > 0 {
				r = cmplx.Exp(r)
			}
			if list = append(list, r); imag(r) != 0 {
				list = append(list, cmplx.Conj(r))
			}
		}
		return list
	}
	s := ok(control.ZeroPoleGain(roots(order-rng.IntN(min(4, order+1))), roots(order), 1, dt))
	return ok(s.Scale(1.1 / cmplx.Abs(ok(s.Response([]float64{math.Pow(10, -3*rng.Float64())}))[0])))
}

func TestRandomLoopsAgainstAFineGrid(t *testing.T) {
	rng := rand.New(rand.NewPCG(7, 8))
	grid := make([]float64, 12_000)
	for i := range grid {
		grid[i] = 3 * math.Pow(10, -6+6*float64(i)/float64(len(grid)))
	}
	for trial := range 400 {
		s := randomLoop(rng, 1+trial/2%25, float64(trial%2))
		m, values := ok(s.Margins()), ok(s.Response(grid))
		size, phase, _ := s.Bode(grid)
		within := func(list []control.Crossover, i int) bool {
			return slices.ContainsFunc(list, func(c control.Crossover) bool { return grid[i-1] <= c.Frequency && c.Frequency <= grid[i] })
		}
		for i := 1; i < len(grid); i++ {
			if (size[i-1] < 1) != (size[i] < 1) && !within(m.GainCrossovers, i) {
				t.Errorf("trial %d: missed the gain crossover at %v", trial, grid[i])
			}
			if imag(values[i-1])*imag(values[i]) < 0 && real(values[i]) < 0 && !within(m.PhaseCrossovers, i) {
				t.Errorf("trial %d: missed the phase crossover at %v", trial, grid[i])
			}
			if i%16 == 0 && cmplx.Abs(cmplx.Rect(size[i], phase[i]*math.Pi/180)/values[i]-1) > 1e-8 || math.Abs(phase[i]-phase[i-1]) > 60 {
				t.Fatalf("trial %d: phase %v after %v at %v, for %v", trial, phase[i], phase[i-1], grid[i], values[i])
			}
		}
		for _, c := range m.GainCrossovers {
			wantValues(t, "L at a gain crossover", ok(s.Response([]float64{c.Frequency})), []complex128{-cmplx.Rect(1, c.Margin*math.Pi/180)}, 1e-8)
		}
		if poles := ok(ok(control.Feedback(s, nil)).Poles()); m.Stable != !slices.ContainsFunc(poles, func(p complex128) bool {
			return trial%2 == 0 && real(p) >= 0 || trial%2 == 1 && cmplx.Abs(p) >= 1
		}) {
			t.Errorf("trial %d: stable is %v with the poles %v", trial, m.Stable, poles)
		}
		if ok(s.Stable()) {
			norm, at, err := s.HInfNorm(t.Context())
			if ok(norm, err) < slices.Max(size)*(1-1e-7) {
				t.Errorf("trial %d: H∞ norm %v is below the gain %v", trial, norm, slices.Max(size))
			}
			wantNear(t, "gain at the peak", cmplx.Abs(ok(s.Response([]float64{min(at, 1e15)}))[0]), norm, 1e-6)
		}
	}
}

func TestResponseDoesNotOverflow(t *testing.T) {
	s := ok(control.ZeroPoleGain(slices.Repeat([]complex128{-2}, 300), slices.Repeat([]complex128{-1}, 300), 1, 0))
	frequencies := []float64{0, 1e-3, 1, 30, 1e3, 1e9, 1e100, -1, 1e200}
	for i, got := range ok(s.Response(frequencies)) {
		x := complex(0, frequencies[i])
		wantValues(t, "response", []complex128{got}, []complex128{cmplx.Pow((x+2)/(x+1), 300)}, 1e-11)
	}
	if got := ok(ratio([]float64{1}, 1, 0).Response([]float64{0}))[0]; !cmplx.IsInf(got) {
		t.Errorf("an integrator at frequency 0 gives %v", got)
	}
}

func TestSeriesAndFeedback(t *testing.T) {
	rng := rand.New(rand.NewPCG(9, 10))
	const at = 0.3 + 0.8i
	plant, lead, pid := ratio([]float64{1, 3}, 1, 2, 5), ratio([]float64{2, 1}, 1, 4), ratio([]float64{1, 2, 3}, 1, 0)
	systems := []*control.System{plant, lead, pid, rotated(rng, plant), rotated(rng, lead), ratio([]float64{3}, 1)}
	for _, g := range systems {
		x := ok(g.At(at))
		wantValues(t, "unit feedback", []complex128{ok(ok(control.Feedback(g, nil)).At(at))}, []complex128{x / (1 + x)}, 1e-13)
		for _, h := range systems {
			y := ok(h.At(at))
			series, loop := ok(control.Series(g, h, g)), ok(control.Feedback(g, h))
			if _, _, _, _, err := series.Matrices(); err == nil {
				series = ok(series.Channel(0, 0)) // From its matrices.
			}
			wantValues(t, "series", []complex128{ok(series.At(at))}, []complex128{x * y * x}, 1e-11)
			wantValues(t, "feedback", []complex128{ok(loop.At(at))}, []complex128{x / (1 + x*y)}, 1e-12)
		}
	}
}

func TestRootLocus(t *testing.T) {
	s := ratio([]float64{1}, 1, 3, 2, 0)
	var edge []complex128
	for _, branch := range ok(s.RootLocus(t.Context(), 6)).Branches {
		edge = append(edge, branch[0])
	}
	wantValues(t, "poles at the gain margin", edge, []complex128{-3, complex(0, math.Sqrt2), complex(0, -math.Sqrt2)}, 1e-13)
	locus := ok(s.RootLocus(t.Context()))
	for _, branch := range locus.Branches {
		for j := 1; j < len(branch); j++ {
			if p := branch[j]; cmplx.Abs(p*(p+1)*(p+2)+complex(locus.Gains[j], 0)) > 1e-11*(1+locus.Gains[j]) || cmplx.Abs(p) < 6 && cmplx.Abs(p-branch[j-1]) > 0.05 {
				t.Fatalf("at gain %v a branch goes from %v to %v", locus.Gains[j], branch[j-1], p)
			}
		}
	}
	if p := ok(ratio([]float64{-1, 1}, 1, 1).RootLocus(t.Context(), 1)).Branches[0][0]; !cmplx.IsInf(p) {
		t.Errorf("the pole is %v where it passes through infinity", p)
	}
}

func TestNormsInClosedForm(t *testing.T) {
	const damping = 1e-4
	resonant := ratio([]float64{1}, 1, 2*damping, 1)
	norm, at, _ := resonant.HInfNorm(t.Context())
	wantNear(t, "H∞", norm, 1/(2*damping*math.Sqrt(1-damping*damping)), 1e-8)
	wantNear(t, "its frequency", at, 1, 1e-6)
	wantNear(t, "H2", ok(resonant.H2Norm(t.Context())), math.Sqrt(1/(4*damping)), 1e-10)
	for _, s := range append(forms(ratio([]float64{1}, 1, 1, 0)), ratio([]float64{1}, 1, -1), ratio([]float64{1, 0}, 1)) {
		if norm, _, _ := s.HInfNorm(t.Context()); !math.IsInf(norm, 1) || !math.IsInf(ok(s.H2Norm(t.Context())), 1) {
			t.Errorf("%v has a finite norm", s)
		}
	}
}

func TestSlowModesOfAStiffSystemAreKept(t *testing.T) {
	s := ok(control.StateSpace(matrixOf(3, 0, 1, 0, -1, 0, 0, 0, 0, -1e9), matrixOf(3, 0, 1, 1), matrixOf(1, 1, 0, 1), nil, 0))
	wantValues(t, "poles", ok(s.Poles()), []complex128{1i, -1i, -1e9}, 1e-12)
	zeros := []complex128{-0.002, -0.0005 + 0.0003i, -0.0005 - 0.0003i}
	loop := ok(control.ZeroPoleGain(zeros, []complex128{0.003, -0.004, -0.001, -1}, 1e7, 0))
	wantValues(t, "poles at high gain", ok(ok(control.Feedback(loop, nil)).Poles())[1:], zeros, 1e-6)
}

func TestBadSystems(t *testing.T) {
	second := func(_ any, err error) error { return err }
	one, lag := []float64{1}, ratio([]float64{1}, 1, 1)
	sampled, wide := ok(lag.ZeroOrderHold(0.5)), ok(control.StateSpace(unitMatrix(2), unitMatrix(2), matrixOf(1, 1, 1), nil, 0))
	_, _, pastNyquist := sampled.Bode([]float64{7})
	for words, err := range map[string]error{
		"denominator is zero":       second(control.TransferFunction(one, []float64{0, 0}, 0)),
		"numerator holds NaN":       second(control.TransferFunction([]float64{math.NaN()}, one, 0)),
		"sampling time is -1":       second(control.TransferFunction(one, one, -1)),
		"no conjugate":              second(control.ZeroPoleGain(nil, []complex128{1i}, 1, 0)),
		"C is 1×2":                  second(control.StateSpace(unitMatrix(1), unitMatrix(1), matrixOf(1, 1, 1), nil, 0)),
		"sampling times 0 and 0.5":  second(control.Series(lag, sampled)),
		"cannot drive":              second(control.Series(lag, wide)),
		"ill-posed":                 second(control.Feedback(ratio([]float64{-1, 1}, 1, 1), nil)),
		"choose them with Channel":  second(wide.Margins()),
		"no channel":                second(wide.Channel(1, 0)),
		"only a continuous one":     second(sampled.ZeroOrderHold(1)),
		"no state-space form":       second(ratio([]float64{1, 0}, 1).ZeroOrderHold(1)),
		"matrices overflow":         second(ratio(one, 1, -1).ZeroOrderHold(1e4)),
		"system is empty":           second(new(control.System).Margins()),
		"a frequency is +Inf":       second(lag.Response([]float64{math.Inf(1)})),
		"is 7, which is out of ran": pastNyquist,
	} {
		wantBadInput(t, err, words)
	}
}

func TestManyFrequenciesMatchOne(t *testing.T) {
	rng := rand.New(rand.NewPCG(11, 12))
	for trial := range 40 {
		dt := float64(trial%2) / 2
		s, frequencies := randomLoop(rng, 1+trial/2, dt), []float64{0, 2 * math.Pi}
		for range 40 + trial {
			frequencies = append(frequencies, 40*math.Pow(rng.Float64()-0.4, 3))
		}
		for i, got := range ok(s.Response(frequencies)) {
			if want := ok(s.Response(frequencies[i : i+1]))[0]; cmplx.Abs(got/want-1) > 1e-11 {
				t.Fatalf("trial %d: %v at %v, want %v", trial, got, frequencies[i], want)
			}
		}
		frequencies = slices.DeleteFunc(frequencies, func(w float64) bool { return w < 0 || w > 2*math.Pi })
		_, phases, _ := s.Bode(frequencies)
		for i, got := range phases {
			if _, want, _ := s.Bode(frequencies[i : i+1]); math.Abs(got-want[0]) > 1e-7 {
				t.Fatalf("trial %d: phase %v at %v, want %v", trial, got, frequencies[i], want)
			}
		}
	}
	_, err := ratio([]float64{1}, 1, 1).Response([]float64{1, 2, math.NaN(), 4})
	wantBadInput(t, err, "a frequency is NaN")
}
