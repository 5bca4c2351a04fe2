package certify_test

import (
	"flag"
	"math"
	"math/rand/v2"
	"testing"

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

// randomProblem spans condition numbers to 1e10, momentum to 0.9999 and scales
// from 1e-8 to 1e8, and often sits at critical damping.
func randomProblem(t testing.TB, seed uint64) certify.Problem {
	rng := rand.New(rand.NewPCG(seed, 7))
	largest, kappa := logUniform(rng, 1e-8, 1e8), logUniform(rng, 1, 1e10)
	values, counts := []float64{largest}, []float64{1}
	for i := range rng.IntN(12) {
		spread := kappa
		if i > 0 {
			spread = logUniform(rng, 1, kappa)
		}
		values, counts = append(values, largest/spread), append(counts, math.Floor(logUniform(rng, 1, 300)))
	}
	smallest := values[min(1, len(values)-1)]
	const samples = 5000
	p := certify.Problem{Loss: spectrum(t, values, counts, samples), Batch: []int{1, 8, 64, 512, samples, samples}[rng.IntN(6)]}

	beta := 1 - logUniform(rng, 1e-4, 1)
	p.Optimizer = []control.Optimizer{
		control.GD(1), control.HeavyBall(1, beta), control.HeavyBall(1, beta), control.Nesterov(1, beta), control.Nesterov(1, beta),
		control.TripleMomentum(1, beta), control.QHM(1, beta, rng.Float64()), threeState(beta, beta*rng.Float64(), 0.5*rng.Float64()),
	}[rng.IntN(8)]
	p.Optimizer.LR = logUniform(rng, 1e-4, 3) / largest
	if critical := math.Pow(1-math.Sqrt(beta), 2) / smallest; rng.IntN(3) == 0 && critical*largest < 2 {
		p.Optimizer = control.HeavyBall(critical, beta)
	}
	if rng.IntN(2) == 0 {
		p.Delta1 = logUniform(rng, 1e-5, 0.5)
	}
	if rng.IntN(2) == 0 {
		p.Delta2 = logUniform(rng, 1e-4, 0.5) * math.Sqrt(smallest/largest)
	}
	if rng.IntN(4) == 0 {
		p.LabelNoise = logUniform(rng, 1e-3, 1e3)
	}
	return p
}

// secondMomentRadius is ρ² of the true mean-square dynamics when every
// curvature is scaled by the factor in the mean, but not in the noise. It builds
// the whole operator on the modes' covariances, and shares nothing with the search.
func secondMomentRadius(t testing.TB, p certify.Problem, factor float64) float64 {
	system, err := p.Optimizer.Realize()
	if err != nil {
		t.Fatal(err)
	}
	values, counts := p.Loss.Eigenvalues()
	k, d := system.Order(), 0.0
	for _, n := range counts {
		d += n
	}
	a := (1/float64(p.Batch) - 1/float64(p.Loss.Samples())) * d / (d + 2)
	b, c := mat.NewDense(k, 1, system.B), mat.NewDense(1, k, system.C)
	var bc, noise mat.Dense
	bc.Mul(b, c)
	noise.Kronecker(&bc, &bc)
	size := k * k
	operator := mat.NewDense(len(values)*size, len(values)*size, nil)
	for i, h := range values {
		for j, g := range values {
			part := operator.Slice(i*size, (i+1)*size, j*size, (j+1)*size).(*mat.Dense)
			if i != j {
				part.Scale(a*h*g*counts[j], &noise)
				continue
			}
			var closed, mean mat.Dense
			closed.Scale(factor*h, &bc)
			closed.Add(&closed, mat.NewDense(k, k, system.A))
			mean.Kronecker(&closed, &closed)
			part.Scale(a*h*h*(counts[i]+2), &noise)
			part.Add(part, &mean)
		}
	}
	var eigen mat.Eigen
	if !eigen.Factorize(operator, mat.EigenNone) {
		t.Fatal("the oracle's eigenvalues did not converge")
	}
	radius := 0.0
	for _, z := range eigen.Values(nil) {
		radius = max(radius, math.Hypot(real(z), imag(z)))
	}
	return radius
}

// TestCampaign looks for false certificates, false alarms and failed proofs.
func TestCampaign(t *testing.T) {
	statuses, short := map[certify.Status]int{}, 0
	for seed := range uint64(*campaignSize) {
		p := randomProblem(t, seed)
		r := rate(t, p, certify.Settings{})
		statuses[r.Status]++
		if r.Status == certify.Undecided || len(r.UndecidedProbes) > 1 || r.Risk != nil && math.IsInf(r.Risk.Value, 1) {
			short++
			t.Logf("seed %d: %s", seed, r)
		}
		if w := r.Witness; r.Converges() && r.Gap > r.Ceiling || w != nil && w.Check() != nil {
			t.Errorf("seed %d: the witness %+v contradicts %s", seed, w, r)
		}
		// Float64 eigenvalues of a near-triple root are good to about 1e-5.
		const blur = 2e-5
		nominal := 1 - math.Sqrt(secondMomentRadius(t, p, 1))
		if (p.Delta1+p.Delta2 == 0 || r.Status == certify.Unstable && r.Limit > 0) && math.Abs(r.Gap-nominal) > blur*max(1, -nominal) {
			t.Errorf("seed %d: the true gap is %v, but got %s", seed, nominal, r)
		}
		// M = ±δ₁/2·I and N = ±δ₂·I are allowed, and just rescale the curvature.
		for _, sign := range []float64{-1, 1} {
			if r.Status == certify.Certified {
				if gap := 1 - math.Sqrt(secondMomentRadius(t, p, 1+sign*(p.Delta1+2*p.Delta2))); r.Gap > gap+blur {
					t.Errorf("seed %d: an allowed Jacobian has gap %v, but got %s", seed, gap, r)
				}
			}
		}
	}
	t.Logf("%v; %d undecided or short of the tolerance", statuses, short)
	if short > *campaignSize/1000 || statuses[certify.Certified] < *campaignSize/3 {
		t.Errorf("too few proofs: %v, with %d undecided or short of the tolerance", statuses, short)
	}
}
