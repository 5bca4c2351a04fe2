package witness

import (
	"math"

	"github.com/optcert/optcert/internal/fault"
	"github.com/optcert/optcert/pkg/control"
)

// FindSmooth returns the slowest run that it finds on the mu-strongly convex
// functions with a Lipschitz gradient: on a quadratic, or a [Cycle]. No run is
// sought below the gap proved, which is 0 if there is no proof.
func FindSmooth(o control.Optimizer, mu, lipschitz, proved float64) (*Witness, error) {
	if !(0 < mu && mu <= lipschitz) || math.IsInf(lipschitz, 0) || !(proved >= 0) {
		return nil, fault.Input("mu is %v, lipschitz is %v and the proved gap is %v; they need 0 < mu ≤ lipschitz < ∞ and a gap of at least 0", mu, lipschitz, proved)
	}
	system, err := o.Realize()
	if err != nil {
		return nil, err
	}
	curvatures := []float64{mu, lipschitz}
	if system.Order() > 2 { // With more states the worst curvature can lie between the extremes.
		for share := 1.0 / 8; share < 1; share += 1.0 / 8 {
			curvatures = append(curvatures, mu*math.Pow(lipschitz/mu, share), mu+share*(lipschitz-mu))
		}
	}
	w, err := Find(o, curvatures, 0, 0)
	if err != nil || mu == lipschitz || w.Gap <= proved*(1+1e-5) {
		return w, err
	}
	f := cycleFinder{system: system, class: Cycle{Mu: mu, Lipschitz: lipschitz}, proved: proved, gap: w.Gap, accuracy: 5e-3}
	if f.scan(); f.best.Period == 0 {
		return w, nil
	}
	f.refine()
	return &Witness{Format: Format, Version: Version, Gap: f.gap, Optimizer: system, Cycle: &f.best}, nil
}

type cycleFinder struct {
	system      control.Realization
	class, best Cycle
	proved, gap float64
	// accuracy is that of each angle's best gap, relative to it.
	accuracy float64
}

// holds keeps a little room, so that rounding decides nothing and a replay stays on its orbit.
func (f *cycleFinder) holds(c Cycle, gap float64) bool {
	_, ok := c.interpolate(f.system, gap, 1e-9)
	return ok
}

// try looks for a slower run at the given shares of the way to the proved gap, and reports whether it found one.
func (f *cycleFinder) try(turns, period int, shares ...float64) bool {
	c, lowest := f.class, f.proved
	c.Turns, c.Period = turns, period
	for _, share := range shares {
		gap := f.gap - share*math.Abs(f.gap-f.proved)
		if gap < -1 || !f.holds(c, gap) {
			continue
		}
		if f.proved == 0 {
			lowest = -1
		}
		for step := 0; step < 30 && gap-lowest > f.accuracy*math.Abs(gap); step++ {
			if mid := (gap + lowest) / 2; f.holds(c, mid) {
				gap = mid
			} else {
				lowest = mid
			}
		}
		f.best, f.gap = c, gap
		return true
	}
	return false
}

// scan tries short periods, and ever slower turns down to the scale of the gap.
func (f *cycleFinder) scan() {
	shares, short := []float64{0.7, 0.3, 0.02}, 6
	if f.proved == 0 { // The status is at stake, so look harder.
		shares, short = []float64{1, 1.001, 1.1, 2, 0.9, 0.5, 0.1, 0.01}, 24
	}
	for period := int(min(maxPeriod, 40/f.gap)); period > short; period -= period / short {
		f.try(1, period, shares...)
	}
	for period := 3; period <= short; period++ {
		for turns := 1; 2*turns < period; turns++ {
			f.try(turns, period, shares...)
		}
	}
}

// refine is a pattern search on the angle. A diverging cycle keeps its short period.
func (f *cycleFinder) refine() {
	f.accuracy = 5e-4
	if f.try(f.best.Turns, f.best.Period, 0); f.gap <= 0 {
		return
	}
	period := maxPeriod / f.best.Period * f.best.Period
	turns := f.best.Turns * (period / f.best.Period)
	for stride, tries := turns/16, 0; stride > turns/256 && tries < 40 && f.gap > 0; tries++ {
		switch {
		case turns+stride < period && f.try(turns+stride, period, 0.02):
			turns += stride
		case turns > stride && f.try(turns-stride, period, 0.02):
			turns -= stride
		default:
			stride /= 2
		}
	}
}
