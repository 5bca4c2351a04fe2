package certify

import (
	"cmp"
	"math"
	"slices"

	"github.com/optcert/optcert/pkg/witness"
)

// smallestWitnessed is the least step, as a share of the distance, that a witness's 32 digits resolve.
const smallestWitnessed = 1e-24

// dataRounding is the share by which rounding the eigenvalues of data can move a
// gap. At critical damping that is the root of their own error.
const dataRounding = 1e-7

// addCeiling bounds the true gap from above: by the gap with a fixed Jacobian,
// which is exact, and by the slowest run found. A run that diverges settles
// what the theorem left open.
func (t *task) addCeiling(r *Result) {
	if r.Status != Unstable && t.gain()*t.Loss.values[len(t.Loss.values)-1] < smallestWitnessed {
		return
	}
	if r.Model.Smooth {
		t.addSmoothCeiling(r)
		return
	}
	if t.Loss.Rows() != nil {
		defer func() { r.Ceiling = min(max(r.Ceiling+dataRounding*math.Abs(r.Ceiling), r.Gap), 1) }()
	}
	c := t.setting
	if r.Status == Unstable {
		c = c.Nominal()
	}
	w, err := witness.Find(t.Optimizer, t.suspects(r.Limit), c.Delta1, c.Delta2)
	if r.Status == NoCertificate {
		r.Limit = 0 // It was that of the fixed Jacobian.
	}
	if err != nil || r.Status == Unstable && w.Gap > 0 { // Then it is the noise that diverges.
		return
	}
	r.Witness, r.Ceiling = w, min(r.Ceiling, w.Gap)
	if r.Status == NoCertificate && w.Diverges() {
		r.Status, r.Gap = Unstable, w.Gap
		r.Reason = "it converges with a fixed Jacobian, but a perturbation within the bounds makes it diverge"
	}
}

// suspects are the eigenvalues in which to look for a slow run: the one that
// limits the rate, the two extremes, and two between them.
func (t *task) suspects(limit float64) []float64 {
	values := t.Loss.values
	largest, smallest := values[0], values[len(values)-1]
	targets := []float64{limit, smallest, largest}
	if t.setting.Uncertain() {
		targets = append(targets, logBins(largest, smallest, 4)[1:3]...)
	}
	var list []float64
	for _, target := range targets {
		i, _ := slices.BinarySearchFunc(values, target, func(value, target float64) int { return cmp.Compare(target, value) })
		if h := values[min(i, len(values)-1)]; !slices.Contains(list, h) {
			list = append(list, h)
		}
	}
	return list
}
