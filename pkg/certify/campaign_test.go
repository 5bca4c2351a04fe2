package certify_test

import (
	"flag"
	"fmt"
	"math"
	"math/big"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/mat"

	"github.com/optcert/optcert/pkg/certify"
	"github.com/optcert/optcert/pkg/control"
)

var campaignSize = flag.Int("campaign", 300, "the number of random problems in TestCampaign")

func logUniform(rng *rand.Rand, from, to float64) float64 {
	return from * math.Pow(to/from, rng.Float64())
}

// threeState is heavy ball with look-ahead, fed a smoothed gradient.
func threeState(beta, look, smoothing float64) control.Optimizer {
	fresh := 1 - smoothing
	return control.Optimizer{Kind: control.KindCustom, System: control.Realization{
		A: []float64{1, beta, smoothing, 0, beta, smoothing, 0, 0, smoothing},
		B: []float64{-fresh, -fresh, -fresh},
		C: []float64{1, look, 0},
	}}
}

// trial is a random problem, with the oracle's view of it.
type trial struct {
	certify.Problem
	tol float64
	// truth has a fixed Jacobian. For a class, it holds a few of its quadratics.
	truth moments
}

// drawOptimizer spans momentum to 0.9999, and often sits at critical damping.
func (c *trial) drawOptimizer(t testing.TB, rng *rand.Rand) control.Realization {
	smallest, largest := c.Loss.Curvature()
	beta := 1 - logUniform(rng, 1e-4, 1)
	c.Optimizer = []control.Optimizer{
		control.GD(1), control.HeavyBall(1, beta), control.HeavyBall(1, beta), control.Nesterov(1, beta), control.Nesterov(1, beta),
		control.TripleMomentum(1, beta), control.QHM(1, beta, rng.Float64()), threeState(beta, beta*rng.Float64(), 0.5*rng.Float64()),
	}[rng.IntN(8)]
	c.Optimizer.LR = logUniform(rng, 1e-4, 3) / largest
	if critical := math.Pow(1-math.Sqrt(beta), 2) / smallest; rng.IntN(3) == 0 && critical*largest < 2 {
		c.Optimizer = control.HeavyBall(critical, beta)
	}
	system, err := c.Optimizer.Realize()
	if err != nil {
		t.Fatal(err)
	}
	return system
}

// drawDisturbances leaves one problem in three with a fixed Jacobian, and asks for all digits of half of those.
func (c *trial) drawDisturbances(rng *rand.Rand) {
	values, _ := c.Loss.Eigenvalues()
	open := []int{0, 0, 1, 2, 3, 3}[rng.IntN(6)]
	if open&1 != 0 {
		c.Delta1 = logUniform(rng, 1e-5, 0.5)
	}
	if open&2 != 0 {
		c.Delta2 = logUniform(rng, 1e-4, 0.5) * math.Sqrt(values[len(values)-1]/values[0])
	}
	if open == 0 && rng.IntN(2) == 0 {
		c.tol = 1e-12
	}
	if rng.IntN(4) == 0 {
		c.LabelNoise = logUniform(rng, 1e-3, 1e3)
	}
	c.FirstOrder = rng.IntN(3) == 0
}

func (c *trial) drawSpectrum(t testing.TB, rng *rand.Rand, largest, kappa float64) {
	values, counts := []float64{largest}, []float64{1}
	for i := range rng.IntN(12) {
		spread := kappa
		if i > 0 {
			spread = logUniform(rng, 1, kappa)
		}
		values, counts = append(values, largest/spread), append(counts, math.Floor(logUniform(rng, 1, 300)))
	}
	const samples = 5000
	c.Loss, c.Batch = spectrum(t, values, counts, samples), []int{1, 8, 64, 512, samples, samples}[rng.IntN(6)]
	c.truth = isotropicMoments(c.drawOptimizer(t, rng), values, counts, float64(c.Batch), samples)
	c.drawDisturbances(rng)
}

// drawData has uneven rows and correlated columns, and at times several outputs or a deficient rank.
func (c *trial) drawData(t testing.TB, rng *rand.Rand, largest, kappa float64) {
	d, outputs := 1+rng.IntN(3), 1+rng.IntN(4)/3
	samples := d + 2 + rng.IntN(6)
	scales := []float64{1, 1 / math.Sqrt(kappa), 1 / math.Sqrt(logUniform(rng, 1, kappa))}
	mix, deficient := rng.Float64()*float64(rng.IntN(2)), rng.IntN(3) == 0
	var x [][]float64
	var given []float64
	for range samples * outputs {
		row, size := make([]float64, d), math.Sqrt(largest)*logUniform(rng, 0.3, 1)
		for j := range row {
			row[j] = size*scales[j]*rng.NormFloat64() + mix*row[0]
		}
		x, given = append(x, row), append(given, row[1:]...)
		if half := row[0] / 2; deficient { // Four halves of a column are that column in other coordinates.
			given = append(given, half, -half, 0, half, half)
		} else {
			given = append(given, row[0])
		}
	}
	var err error
	if c.Loss, err = certify.Jacobian(t.Context(), mat.NewDense(len(x), len(given)/len(x), given), outputs); err != nil {
		t.Fatal(err)
	}
	c.Batch, c.RangeOnly = 1+rng.IntN(samples), deficient
	c.truth = dataMoments(c.drawOptimizer(t, rng), x, outputs, float64(c.Batch))
	c.drawDisturbances(rng)
}

func (c *trial) drawClass(t testing.TB, rng *rand.Rand, largest, kappa float64) {
	values := []float64{largest, largest / kappa, largest / logUniform(rng, 1, kappa)}
	var err error
	if c.Loss, err = certify.SmoothWithHistory(values[1], values[0], []int{0, 1, 1, 2}[rng.IntN(4)]); err != nil {
		t.Fatal(err)
	}
	c.Sensitivity = rng.IntN(4) == 0
	c.truth = isotropicMoments(c.drawOptimizer(t, rng), values, []float64{1, 1, 1}, 3, 3)
}

// randomTrial spans condition numbers to 1e10 and scales from 1e-8 to 1e8.
func randomTrial(t testing.TB, seed uint64) (family string, c *trial) {
	rng := rand.New(rand.NewPCG(seed, 7))
	largest, kappa := logUniform(rng, 1e-8, 1e8), logUniform(rng, 1, 1e10)
	c = &trial{tol: 1e-6}
	switch seed % 5 {
	case 0:
		c.drawData(t, rng, largest, kappa)
		return "data", c
	case 1:
		c.drawClass(t, rng, largest, math.Pow(kappa, math.Sqrt(rng.Float64())))
		return "class", c
	}
	c.drawSpectrum(t, rng, largest, kappa)
	return "spectrum", c
}

// randomProblem is a trial on a spectrum.
func randomProblem(t testing.TB, seed uint64) certify.Problem {
	_, c := randomTrial(t, 5*seed+2)
	return c.Problem
}

// perturbation scales the curvature. Theorem 3 applies factor to the mean alone, and a real
// Jacobian applies gain to the whole gradient, which its moments then have in B.
type perturbation struct {
	moments
	factor *big.Float
	gain   float64
}

// extremes are the constant perturbations that scale every curvature the most.
func (c *trial) extremes() (list []perturbation) {
	if c.Delta1+c.Delta2 == 0 {
		return []perturbation{{c.truth, wide(1), 1}}
	}
	for _, sign := range []float64{-1, 1} {
		p := perturbation{c.truth, wide(1), 1}
		if c.FirstOrder {
			p.factor = plus(wide(1), plus(wide(sign*c.Delta1), wide(2*sign*c.Delta2)))
		} else {
			stretch := (1 + sign*c.Delta1/2) * (1 + sign*c.Delta2)
			p.gain = stretch * stretch * (1 - sign*1e-15)
			p.optimizer.B = floats.ScaleTo(make([]float64, len(p.optimizer.B)), p.gain, p.optimizer.B)
		}
		list = append(list, p)
	}
	return list
}

// faults lists what the oracle contradicts in r. A certified gap gets no slack at all.
func (c *trial) faults(r *certify.Result) (faults []string) {
	require := func(ok bool, format string, args ...any) {
		if !ok {
			faults = append(faults, fmt.Sprintf(format, args...))
		}
	}
	one, w, class := wide(1), r.Witness, c.Loss.Samples() == 0
	fixed := c.Delta1+c.Delta2 == 0 && !class
	blur := 0.0 // A witness for data is about its eigenvalues as rounded.
	if strings.HasPrefix(c.Loss.String(), "data") {
		blur = 1e-7
	}
	beside := func(gap, share float64) float64 { return gap + share*math.Abs(gap) }

	if r.Status == certify.Certified {
		for _, p := range c.extremes() {
			require(p.exceeds(r.Gap, p.factor), "FALSE CERTIFICATE: curvature scaled by %.6g has a smaller gap", times(p.factor, wide(p.gain)))
		}
		require(w == nil || w.Phases == nil || runExceeds(w, beside(r.Gap, -blur)), "FALSE CERTIFICATE: the witness has a smaller gap")
		require(r.Gap <= r.Ceiling, "the gap is above the ceiling %v", r.Ceiling)
		require(!fixed || r.Reason != "" || !c.truth.exceeds(r.Gap/(1-c.tol), one), "the gap misses the tolerance")
	}
	if w != nil {
		require(w.Check() == nil, "the witness is rejected: %v", w.Check())
		require(w.Phases == nil || !runExceeds(w, beside(w.Gap, 1e-9)), "the witness is faster than it claims")
	}
	// Unless a witness shows it, a ceiling or a divergence must be that of the fixed Jacobian.
	if w == nil || r.Ceiling < w.Gap || fixed {
		require(!c.truth.exceeds(beside(r.Ceiling, 1e-13), one), "the true gap is above the ceiling %v", r.Ceiling)
	}
	if r.Status == certify.Unstable {
		require(r.Gap <= 0, "an unstable gap is positive")
		if w == nil || w.Gap > 0 || fixed {
			require(!c.truth.exceeds(0, one), "it converges")
			require(c.truth.exceeds(beside(r.Gap, -c.tol), one) && !c.truth.exceeds(beside(r.Gap, c.tol), one), "the growth is wrong")
		}
	}
	if r.Status == certify.NoCertificate {
		require(!fixed && c.truth.exceeds(0, one), "the fixed Jacobian has an answer")
	}
	if r.Risk != nil {
		for _, p := range c.extremes() {
			risk := p.risk(c.LabelNoise/float64(c.Batch)/p.gain, p.factor)
			require(r.Risk.Value >= risk*(1-1e-15) || r.Risk.Exact, "FALSE CERTIFICATE: curvature scaled by %.6g has risk %v", times(p.factor, wide(p.gain)), risk)
			require(!r.Risk.Exact || math.Abs(r.Risk.Value/risk-1) < 1e-6, "the risk is %v, not %v", risk, r.Risk.Value)
		}
	}
	if r.Sensitivity > 0 {
		for _, g := range c.truth.groups { // A lone mode's loss under noise of variance h is h²/2 times its mean square.
			h, _ := g.h[0][0].Float64()
			rms := math.Sqrt(moments{optimizer: c.truth.optimizer, groups: []group{g}}.risk(2, one)) / h
			require(r.Sensitivity >= rms*(1-1e-15), "FALSE CERTIFICATE: curvature %v has sensitivity %v", h, rms)
		}
	}
	return faults
}

// TestCampaign looks for false certificates, false alarms and failed proofs.
func TestCampaign(t *testing.T) {
	counts, certified, undecided, short := map[string]int{}, 0, 0, 0
	seeds := []uint64{3015, 3660, 6170, 6215, 7220} // Data at critical damping, where its last digit matters.
	for seed := range uint64(*campaignSize) {
		seeds = append(seeds, seed)
	}
	slices.Sort(seeds)
	for _, seed := range slices.Compact(seeds) {
		family, c := randomTrial(t, seed)
		r := rate(t, c.Problem, certify.Settings{Tol: c.tol})
		c.FirstOrder = r.Model.FirstOrder
		counts[family+" "+string(r.Status)]++
		for _, fault := range c.faults(r) {
			t.Errorf("seed %d, tolerance %g, gap %v: %s\n%s", seed, c.tol, r.Gap, fault, r)
		}
		unbounded := r.Risk != nil && math.IsInf(r.Risk.Value, 1) || math.IsInf(r.Sensitivity, 1)
		switch {
		case r.Status == certify.Undecided || r.Status == certify.Estimated:
			undecided++
			t.Logf("seed %d: %s", seed, r)
		case r.Status == certify.Certified && (r.Reason != "" || unbounded):
			short++
			t.Logf("seed %d, tolerance %g: %s", seed, c.tol, r)
		case r.Status == certify.Certified:
			certified++
		}
	}
	t.Logf("%v; %d undecided, and %d short of the tolerance or of a bound", counts, undecided, short)
	if undecided > *campaignSize/1000 || short > 5+*campaignSize/300 || certified < *campaignSize/3 {
		t.Error("there are too few proofs")
	}
}

// TestCampaignSeesSmallErrors moves gaps by far less than the default tolerance.
func TestCampaignSeesSmallErrors(t *testing.T) {
	seen := map[string]bool{}
	for seed := uint64(0); len(seen) < 2; seed++ {
		family, c := randomTrial(t, seed)
		if c.tol > 1e-12 || seen[family] {
			continue
		}
		r := rate(t, c.Problem, certify.Settings{Tol: c.tol})
		if r.Status != certify.Certified || r.Reason != "" {
			continue
		}
		seen[family] = true
		gap := r.Gap
		for want, factor := range map[string]float64{
			"FALSE CERTIFICATE: curvature scaled by 1 has a smaller gap": 1 + 2e-12, "the gap misses the tolerance": 1 - 2e-12,
		} {
			if r.Gap = gap * factor; !slices.Contains(c.faults(r), want) {
				t.Errorf("seed %d: with the gap times %v, the oracle finds only %q", seed, factor, c.faults(r))
			}
		}
	}
}
