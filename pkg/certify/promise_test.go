package certify_test

import (
	"fmt"
	"math"
	"math/rand/v2"
	"strings"
	"testing"

	"gonum.org/v1/gonum/mat"

	"github.com/optcert/optcert/pkg/certify"
	"github.com/optcert/optcert/pkg/control"
	"github.com/optcert/optcert/pkg/dataset"
)

func TestWithLabelsAndWeightDecayTheLossTakesTwiceAsLong(t *testing.T) {
	const lr, decay = 0.01, 0.5
	loss, err := certify.Data(t.Context(), &dataset.Matrix{X: mat.NewDense(2, 1, []float64{1, 1}), Y: mat.NewDense(2, 1, []float64{1, 3})})
	if err != nil {
		t.Fatal(err)
	}
	r := rate(t, certify.Problem{Optimizer: control.GD(lr), Loss: loss, WeightDecay: decay}, certify.Settings{})
	excess := func(steps float64) (theta float64) {
		for range int(steps) {
			theta -= lr * (theta - 2 + decay*theta)
		}
		const rest = 2 / (1 + decay)
		return (theta-2)*(theta-2) - (rest-2)*(rest-2)
	}
	if fall := excess(500) / excess(500+2*r.StepsPerDecade()); math.Abs(fall-10) > 0.2 {
		t.Errorf("in twice %v steps the excess falls by %v", r.StepsPerDecade(), fall)
	}
	verified, err := certify.Verify(t.Context(), r.Certificate)
	for _, text := range []string{r.String(), verified.String()} {
		if err != nil || !strings.Contains(text, "two runs on the same batches falls tenfold") || !strings.Contains(text, "twice as long") {
			t.Error(text, err)
		}
	}
}

// faintNoise has one steep direction, and many faint ones that make most of the noise.
// Cut is the same loss without those.
func faintNoise(t *testing.T, kind string) (whole, cut *certify.Loss) {
	random, x, gram := rand.New(rand.NewPCG(1, 2)), mat.NewDense(100, 24, nil), new(mat.Dense)
	x.Apply(func(_, j int, _ float64) float64 { return random.NormFloat64() * []float64{1, 0.4}[min(j, 1)] }, x)
	gram.Mul(x, x.T())
	build := func(s certify.LossSettings) (loss *certify.Loss) {
		var err error
		switch kind {
		case "data":
			loss, err = certify.Data(t.Context(), x, s)
		case "gram":
			loss, err = certify.Gram(t.Context(), gram, 1, s)
		default:
			loss, err = certify.Spectrum([]float64{1, 0.16}, []float64{1, 23}, 100, s)
		}
		if err != nil {
			t.Fatal(err)
		}
		return loss
	}
	return build(certify.LossSettings{}), build(certify.LossSettings{ZeroBelow: 0.6})
}

func TestZeroBelowHidesNoDivergence(t *testing.T) {
	for _, c := range []struct {
		kind     string
		sampling certify.Sampling
	}{{"data", certify.Bernoulli}, {"data", certify.Shuffled}, {"gram", certify.FixedSize}, {"spectrum", certify.Bernoulli}} {
		whole, cut := faintNoise(t, c.kind)
		p := certify.Problem{Optimizer: control.GD(1), Loss: whole, Batch: 1, Sampling: c.sampling}
		edge, err := certify.MaxLR(t.Context(), p, certify.Settings{})
		p.Loss = cut
		got, failure := certify.MaxLR(t.Context(), p, certify.Settings{})
		if err != nil || failure != nil || math.Abs(got/edge-1) > 0.04 {
			t.Errorf("%v: the edge is %v, and that of the whole loss %v (%v, %v)", c, got, edge, err, failure)
		}
		p.Optimizer = control.GD(1.15 * edge)
		if r := rate(t, p, certify.Settings{}); r.Status != certify.Unstable || !strings.Contains(r.Reason, "as it was given") {
			t.Errorf("%v above the edge: %s", c, r)
		}
		p.Optimizer = control.GD(0.5 * edge)
		if r := rate(t, p, certify.Settings{}); !r.Converges() || r.Gap < 0.1 {
			t.Errorf("%v below the edge: %s", c, r)
		}
	}
}

func TestZeroBelowAddsNoNoiseToAFullBatch(t *testing.T) {
	loss, err := certify.Spectrum([]float64{1, 0.16}, []float64{1, 23}, 0, certify.LossSettings{ZeroBelow: 0.6})
	if r := rate(t, certify.Problem{Optimizer: control.GD(1.9), Loss: loss}, certify.Settings{}); err != nil || math.Abs(r.Gap-0.1) > 1e-5 {
		t.Error(r, err)
	}
}

func TestVerifySaysHowMuchIsLeftOut(t *testing.T) {
	whole, cut := faintNoise(t, "data")
	for loss, partial := range map[*certify.Loss]bool{whole: false, cut: true} {
		r := rate(t, certify.Problem{Optimizer: control.GD(0.1), Loss: loss}, certify.Settings{})
		verified, err := certify.Verify(t.Context(), r.Certificate)
		if text := verified.String(); err != nil || strings.Contains(text, "on a part of the data's directions") != partial || strings.Contains(text, "% of the data's curvature") != partial {
			t.Error(text, err)
		}
	}
}

func TestAHeuristicSearchBoundsWhatItGaveUp(t *testing.T) {
	rng, x := rand.New(rand.NewPCG(3, 3)), mat.NewDense(100, 20, nil)
	x.Apply(func(_, j int, _ float64) float64 { return rng.NormFloat64() / math.Sqrt(float64(j+1)) }, x)
	loss, err := certify.Data(t.Context(), x)
	if err != nil {
		t.Fatal(err)
	}
	p := certify.Problem{Optimizer: control.Nesterov(0.03, 0.9), Loss: loss, Batch: 8, Delta1: 0.05, RangeOnly: true}
	r, err := certify.Rate(t.Context(), p, certify.Settings{})
	if err != nil {
		t.Fatal(err)
	}
	var percent float64
	_, stated, _ := strings.Cut(r.Note, "gives up at most ")
	if _, err := fmt.Sscanf(stated, "%f", &percent); err != nil || r.Status != certify.Certified || r.Gap < r.Ceiling*(1-percent/100) || percent > 10 {
		t.Errorf("the share given up is missing or wrong in\n%s", r)
	}
}
