package witness

import (
	"math"
	"math/cmplx"
	"slices"

	"gonum.org/v1/gonum/mat"

	"github.com/optcert/optcert/internal/fault"
	"github.com/optcert/optcert/pkg/control"
)

// Find returns the slowest run that it finds among the given modes. It tries
// each alone, and couples the first with each other one, so the first should be
// the mode that limits the rate. A handful are enough, and the first may be listed
// twice if its eigenvalue is repeated.
//
// The perturbations tried are constant, or flip sign at a resonance: at twice a
// mode's own frequency, or at the sum or the difference of two modes' frequencies.
// On a repeated eigenvalue they may also rotate, which acts as a complex gain.
func Find(o control.Optimizer, eigenvalues []float64, delta1, delta2 float64) (*Witness, error) {
	return finder{delta1: delta1, delta2: delta2}.find(o, eigenvalues)
}

// FindFirstOrder is [Find] in the model of Theorem 3.
func FindFirstOrder(o control.Optimizer, eigenvalues []float64, delta1, delta2 float64) (*Witness, error) {
	return finder{delta1: delta1, delta2: delta2, firstOrder: true}.find(o, eigenvalues)
}

func (f finder) find(o control.Optimizer, eigenvalues []float64) (*Witness, error) {
	delta1, delta2 := f.delta1, f.delta2
	system, err := o.Realize()
	if err != nil {
		return nil, err
	}
	if len(eigenvalues) == 0 || !(slices.Min(eigenvalues) > 0) || !(min(delta1, delta2) >= 0) {
		return nil, fault.Input("the eigenvalues are %v, δ₁ is %v and δ₂ is %v; eigenvalues must be positive and each δ at least 0", eigenvalues, delta1, delta2)
	}
	f.system = system
	best := pattern{modes: eigenvalues[:1], gap: math.Inf(1)}
	for _, h := range eigenvalues {
		f.try(&best, pattern{modes: []float64{h}})
	}
	if f.nominal = best.gap; delta1+delta2 > 0 && f.nominal > 0 {
		for _, p := range []pattern{f.bestSingle(eigenvalues), f.bestPair(eigenvalues), f.bestRotation(eigenvalues)} {
			if p = f.refine(p); p.gap < best.gap {
				best = p
			}
		}
	}
	w := f.witness(best)
	w.Gap, w.Start = w.measure(fine)
	if math.IsNaN(w.Gap) {
		return nil, fault.Input("the dynamics of %s overflow at eigenvalue %v", o, w.Eigenvalues[0])
	}
	w.Gap = min(w.Gap+2*fine*math.Abs(w.Gap), 1) // Toward a weaker claim.
	return w, nil
}

type finder struct {
	system         control.Realization
	delta1, delta2 float64
	firstOrder     bool
	// nominal is the gap without perturbation.
	nominal float64
}

// pattern is a perturbation that has a steady part and one that flips sign.
type pattern struct {
	modes []float64
	// steady is −1 or 1 to weaken or stiffen the first mode, or 0.
	steady float64
	// flipping says whether M is in the flipping part.
	flipping bool
	// rotating replaces both parts by a reflection whose axis turns, on two modes.
	rotating bool
	// turn, for two modes, shares N between the steady part (0) and their coupling (π/2).
	turn float64
	// frequency of the flips, in radians a step. At 0 nothing flips.
	frequency float64
	gap       float64
}

// try replaces best with p if p is slower.
func (f *finder) try(best *pattern, p pattern) {
	if p.gap, _ = f.witness(p).measure(coarse); p.gap < best.gap {
		*best = p
	}
}

func (f *finder) bestSingle(eigenvalues []float64) pattern {
	best := pattern{gap: math.Inf(1)}
	for _, h := range eigenvalues {
		modes := []float64{h}
		f.try(&best, pattern{modes: modes, steady: -1})
		f.try(&best, pattern{modes: modes, steady: 1})
		if omega, _ := f.pole(h); omega > 0 {
			f.try(&best, pattern{modes: modes, flipping: true, frequency: 2 * omega})
		}
	}
	return best
}

func (f *finder) bestPair(eigenvalues []float64) pattern {
	best := pattern{gap: math.Inf(1)}
	own, ownDamping := f.pole(eigenvalues[0])
	for _, h := range eigenvalues[1:] {
		other, damping := f.pole(h)
		frequencies := []float64{0, math.Abs(own - other), own + other}
		if own == 0 && other > 0 { // At its resonance the other mode answers in quadrature, which does no harm.
			frequencies[1], frequencies[2] = other-(damping-ownDamping), other+(damping-ownDamping)
		}
		for _, frequency := range slices.Compact(frequencies) {
			p := pattern{modes: []float64{eigenvalues[0], h}, steady: -1, turn: math.Pi / 2, frequency: frequency}
			f.try(&best, p)
			if p.flipping = true; f.delta1 > 0 {
				f.try(&best, p)
			}
		}
	}
	return best
}

// bestRotation turns at twice the frequency of a repeated first mode.
func (f *finder) bestRotation(eigenvalues []float64) pattern {
	best := pattern{gap: math.Inf(1)}
	if omega, _ := f.pole(eigenvalues[0]); omega > 0 && slices.Contains(eigenvalues[1:], eigenvalues[0]) {
		f.try(&best, pattern{modes: []float64{eigenvalues[0], eigenvalues[0]}, rotating: true, frequency: 2 * omega})
	}
	return best
}

// refine is a pattern search on the frequency and the turn.
func (f *finder) refine(best pattern) pattern {
	for size := 1.0; size > 0.1 && !math.IsInf(best.gap, 0); size /= 2 {
		for _, sign := range []float64{-1, 1} {
			if p := best; p.frequency > 0 {
				p.frequency += sign * size * math.Abs(f.nominal-best.gap)
				f.try(&best, p)
			}
			if p := best; len(p.modes) == 2 && f.delta2 > 0 && !p.rotating {
				p.turn += sign * size * 0.75
				f.try(&best, p)
			}
		}
	}
	return best
}

// pole returns the angle of a mode's slowest pole, and its distance from the unit circle.
func (f *finder) pole(h float64) (frequency, damping float64) {
	k := f.system.Order()
	var closed mat.Dense // Aₕ − I keeps the digits of a slow oscillation.
	closed.Outer(h, mat.NewVecDense(k, f.system.B), mat.NewVecDense(k, f.system.C))
	closed.Apply(func(i, j int, x float64) float64 {
		if i == j {
			return x + (f.system.A[i*k+j] - 1)
		}
		return x + f.system.A[i*k+j]
	}, &closed)
	var eigen mat.Eigen
	var slowest complex128
	if eigen.Factorize(&closed, mat.EigenNone) {
		for _, u := range eigen.Values(nil) {
			if cmplx.Abs(1+u) > cmplx.Abs(slowest) {
				slowest = 1 + u
			}
		}
	}
	return math.Abs(cmplx.Phase(slowest)), 1 - cmplx.Abs(slowest)
}

// witness writes a pattern out, without its gap and start.
func (f *finder) witness(p pattern) *Witness {
	w := &Witness{
		Format: Format, Version: Version, Optimizer: f.system, Eigenvalues: slices.Clone(p.modes), Delta1: f.delta1, Delta2: f.delta2,
		FirstOrder: f.firstOrder && f.delta1+f.delta2 > 0,
		Phases:     []Phase{f.phase(p, 1)}, Runs: []float64{1},
	}
	// Frequencies that differ by 2π, or in sign, act alike on whole steps.
	if frequency := math.Abs(math.Remainder(p.frequency, 2*math.Pi)); frequency > math.Pi/maxRun {
		// A resonance is as wide as the damping, or as the perturbation's own effect.
		width := min(f.nominal, frequency*(f.delta1+f.delta2))
		if p.rotating {
			w.Phases, w.Runs = f.rotation(frequency, width/20)
		} else {
			w.Phases, w.Runs = append(w.Phases, f.phase(p, -1)), runs(frequency, width/20)
		}
	}
	return w
}

// sizes returns the norms of M and N.
func (f *finder) sizes() (m, n float64) {
	const inside = 1 - 1e-15 // So that rounding never takes a norm past its bound.
	return inside * f.delta1 / 2, inside * f.delta2
}

// rotation returns the phases and runs of a reflection that turns at about the given frequency.
func (f *finder) rotation(frequency, tolerance float64) (phases []Phase, lengths []float64) {
	const most = 64 // Steps of a period that get a phase each.
	period, turns := math.Round(2*math.Pi/frequency), 1.0
	for q, least := period, math.Inf(1); q <= most && least > tolerance; q++ {
		p := math.Round(q * frequency / (2 * math.Pi))
		if miss := math.Abs(2*math.Pi*p/q - frequency); miss < least {
			period, turns, least = q, p, miss
		}
	}
	m, n := f.sizes()
	count := min(period, most)
	for r := 0.0; r < count; r++ {
		sin, cos := math.Sincos(2 * math.Pi * turns * r / count)
		phases = append(phases, Phase{M: []float64{m * cos, m * sin, m * sin, -m * cos}, N: []float64{n * cos, n * sin, n * sin, -n * cos}})
		lengths = append(lengths, math.Floor((r+1)*period/count)-math.Floor(r*period/count))
	}
	return phases, lengths
}

func (f *finder) phase(p pattern, sign float64) Phase {
	m, n := f.sizes()
	if len(p.modes) == 1 {
		if !p.flipping {
			sign = p.steady
		}
		if !f.firstOrder { // Past −1 the curvature would grow again.
			return Phase{M: []float64{max(sign*m, -1)}, N: []float64{max(sign*n, -1)}}
		}
		return Phase{M: []float64{sign * m}, N: []float64{sign * n}}
	}
	sin, cos := math.Sincos(p.turn)
	phase := Phase{
		M: []float64{p.steady * m, 0, 0, p.steady * m},
		N: []float64{p.steady * cos * n, sign * sin * n, sign * sin * n, -p.steady * cos * n},
	}
	if p.flipping {
		phase.M = []float64{0, sign * m, sign * m, 0}
	}
	return phase
}

// runs returns whole numbers of steps between flips that average π/frequency:
// the shortest list that misses the frequency by less than tolerance.
func runs(frequency, tolerance float64) []float64 {
	const most = 64
	length := math.Pi / frequency
	count, least := 1.0, math.Inf(1)
	for q := 1.0; q <= most && least > tolerance; q++ {
		if miss := math.Abs(math.Pi*q/math.Round(q*length) - frequency); miss < least {
			count, least = q, miss
		}
	}
	total := math.Round(count * length)
	list := make([]float64, 2*int(count))
	for r := range list {
		list[r] = math.Floor(float64(r+1)*total/count) - math.Floor(float64(r)*total/count)
	}
	return list
}
