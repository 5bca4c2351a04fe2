package certify_test

import (
	"errors"
	"fmt"
	"math"
	"math/rand/v2"
	"regexp"
	"strconv"
	"strings"
	"testing"

	"gonum.org/v1/gonum/mat"

	"github.com/optcert/optcert/pkg/certify"
	"github.com/optcert/optcert/pkg/control"
	"github.com/optcert/optcert/pkg/result"
)

// decayingRows has Gaussian rows whose Hessian has about the eigenvalues 1/i.
func decayingRows(rows, cols int) *mat.Dense {
	x, rng := mat.NewDense(rows, cols, nil), rand.New(rand.NewPCG(uint64(rows), uint64(cols)))
	x.Apply(func(_, j int, _ float64) float64 { return rng.NormFloat64() / math.Sqrt(float64(j+1)) }, x)
	return x
}

func gramOf(x mat.Matrix) *mat.Dense {
	var g mat.Dense
	g.Mul(x, x.T())
	return &g
}

func made[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

// requireSameAnswers compares a loss that cannot be proved with one that has all its rows.
func requireSameAnswers(t *testing.T, got, want *certify.Loss, problems ...certify.Problem) {
	t.Helper()
	for _, p := range problems {
		var edges [2]float64
		var rates [2]*certify.Result
		for i, loss := range []*certify.Loss{want, got} {
			p.Loss, p.Optimizer = loss, control.HeavyBall(1, 0.8)
			nominal := p
			nominal.Delta1, nominal.Delta2 = 0, 0
			edges[i] = made(certify.MaxLR(t.Context(), nominal, certify.Settings{}))
			p.Optimizer.LR = edges[0] / 4
			rates[i] = made(certify.Rate(t.Context(), p, certify.Settings{Method: certify.MethodProve}))
		}
		tol := 1e-4
		if p.Sampling == certify.Shuffled {
			tol = 0.1
		}
		if r := rates[1]; r.Status != certify.Estimated || r.Certificate != nil || strings.Contains(r.String(), "certified") {
			t.Errorf("%+v: got\n%v", p, r)
		}
		if !(math.Abs(edges[1]/edges[0]-1) < tol && math.Abs(rates[1].Gap/rates[0].Gap-1) < tol) {
			t.Errorf("%+v: edge %v and gap %v, want %v and %v", p, edges[1], rates[1].Gap, edges[0], rates[0].Gap)
		}
		if p.LabelNoise > 0 && !(math.Abs(rates[1].Risk.Value/rates[0].Risk.Value-1) < tol) {
			t.Errorf("%+v: %v, want %v", p, rates[1].Risk, rates[0].Risk)
		}
	}
}

func TestGramAnswersAsItsRows(t *testing.T) {
	for _, shape := range [][3]int{{40, 5, 1}, {12, 30, 1}, {24, 6, 3}} {
		x := decayingRows(shape[0], shape[1])
		requireSameAnswers(t, made(certify.Gram(t.Context(), gramOf(x), shape[2])), made(certify.Jacobian(t.Context(), x, shape[2])),
			certify.Problem{}, certify.Problem{Batch: 2, LabelNoise: 1}, certify.Problem{Batch: 3, Sampling: certify.FixedSize, WeightDecay: 0.01},
			certify.Problem{Batch: 4, Delta1: 0.01, Delta2: 0.001, RangeOnly: true})
	}
}

func TestGramMayHaveZeroModes(t *testing.T) {
	loss := made(certify.Gram(t.Context(), gramOf(decayingRows(4, 9)), 1))
	r := made(certify.Rate(t.Context(), certify.Problem{Optimizer: control.HeavyBall(0.1, 0.5), Loss: loss, Delta2: 1e-6}, certify.Settings{}))
	if r.Status != certify.NoCertificate || !strings.Contains(r.Reason, "range-only") {
		t.Errorf("got\n%v", r)
	}
}

func TestRoundingOfAGramMatrixIsNoMode(t *testing.T) {
	printed := func(format string) func(float64) float64 {
		return func(v float64) float64 { return made(strconv.ParseFloat(fmt.Sprintf(format, v), 64)) }
	}
	for name, round := range map[string]func(float64) float64{
		"float64": func(v float64) float64 { return v }, "float32": func(v float64) float64 { return float64(float32(v)) },
		"6 digits": printed("%.6g"), "10 digits": printed("%.10g"),
	} {
		for _, rows := range []int{8, 9, 10, 200} { // With one zero eigenvalue, no negative one may show the rounding.
			g := gramOf(decayingRows(rows, 7))
			g.Apply(func(_, _ int, v float64) float64 { return round(v) }, g)
			if values, _ := made(certify.Gram(t.Context(), g, 1)).Eigenvalues(); len(values) != 7 {
				t.Errorf("%s, %d rows: eigenvalues %v, want 7", name, rows, values)
			}
		}
	}
	if smallest, _ := made(certify.Gram(t.Context(), mat.NewDiagDense(2, []float64{2, 2e-12}), 1)).Curvature(); math.Abs(smallest/1e-12-1) > 1e-3 {
		t.Errorf("the faint mode is %v, want 1e-12", smallest)
	}
}

func TestBadGramMatricesAndParts(t *testing.T) {
	gram := func(outputs int, values ...float64) error {
		_, err := certify.Gram(t.Context(), mat.NewDense(2, len(values)/2, values), outputs)
		return err
	}
	failure := func(_ *certify.Loss, err error) error { return err }
	data := made(certify.Data(t.Context(), decayingRows(9, 2)))
	for cause, err := range map[string]error{
		"square": gram(1, 1, 0, 0, 0, 1, 0), "not symmetric": gram(1, 1, 0.5, 0.4, 1), "semidefinite": gram(1, 1, 1.001, 1.001, 1),
		"divide": gram(3, 1, 0, 0, 1), "at least 1": gram(0, 1, 0, 0, 1), "finite": gram(1, 1, 0, 0, math.NaN()), "all zeros": gram(1, 0, 0, 0, 0),
		"eigenvalue -1": gram(1, -1, 0, 0, -1), "missing": failure(certify.Gram(t.Context(), nil, 1)),
		"alone are 9": failure(data.PartOf(8)), "only once": failure(made(data.PartOf(10)).PartOf(11)), "bins": failure(made(data.PartOf(10)).Binned(2)),
		"only data or": failure(certify.PaperSpectrum().PartOf(5000)), "only data": failure((*certify.Loss)(nil).PartOf(5)),
	} {
		if !errors.Is(err, result.ErrInput) || !strings.Contains(err.Error(), cause) {
			t.Errorf("got %v, want bad input with %q", err, cause)
		}
	}
}

// Where the whole set is copies of the part, the part must give the whole set's answers.
func TestPartAnswersAsItsCopies(t *testing.T) {
	const samples, outputs, copies = 10, 2, 7
	x := decayingRows(samples*outputs, 4)
	all := mat.NewDense(copies*samples*outputs, 4, nil)
	all.Apply(func(i, j int, _ float64) float64 { return x.At(i%(samples*outputs), j) }, all)
	part := made(made(certify.Jacobian(t.Context(), x, outputs)).PartOf(copies * samples))
	requireSameAnswers(t, part, made(certify.Jacobian(t.Context(), all, outputs)),
		certify.Problem{}, certify.Problem{Batch: samples, LabelNoise: 1}, certify.Problem{Batch: 25, Sampling: certify.FixedSize},
		certify.Problem{Batch: samples, Delta1: 0.02, RangeOnly: true}, certify.Problem{Batch: 23, Sampling: certify.Shuffled})
}

func TestAPartMayStandForMoreSamplesThanFitInMemory(t *testing.T) {
	part := made(made(certify.Data(t.Context(), mat.NewDense(2, 1, []float64{1, -1}))).PartOf(1e12 + 1))
	p := certify.Problem{Optimizer: control.HeavyBall(1, 0), Loss: part, Batch: 4, Sampling: certify.Shuffled}
	if edge := made(certify.MaxLR(t.Context(), p, certify.Settings{})); !(math.Abs(edge-2) < 0.07) {
		t.Errorf("the edge is %v, want 2", edge)
	}
}

func TestPartWarnsOfOutliers(t *testing.T) {
	x := decayingRows(100, 10)
	for _, outlying := range []bool{false, true} {
		if outlying {
			x.Set(7, 3, 12)
		}
		part := made(made(certify.Data(t.Context(), x)).PartOf(1000))
		m := made(certify.Problem{Optimizer: control.HeavyBall(0.1, 0.5), Loss: part}.Model())
		if strings.Contains(fmt.Sprint(m.Caveats), "times the mean curvature") != outlying {
			t.Errorf("with an outlier %v, the caveats are %v", outlying, m.Caveats)
		}
	}
}

func TestPartSaysHowFarItsLargestEigenvalueIsOff(t *testing.T) {
	const samples, each = 4000, 40
	x, stated, found := decayingRows(samples, 60), 0.0, 0.0
	_, truth := made(certify.Data(t.Context(), x)).Curvature()
	for first := 0; first < samples; first += each {
		part := made(made(certify.Data(t.Context(), x.Slice(first, first+each, 0, 60))).PartOf(samples))
		words := fmt.Sprint(made(certify.Problem{Optimizer: control.HeavyBall(0.1, 0.5), Loss: part}.Model()).Caveats)
		_, largest := part.Curvature()
		stated += made(strconv.ParseFloat(regexp.MustCompile(`([\d.]+)%`).FindStringSubmatch(words)[1], 64))
		found += 100 * (largest/truth - 1)
	}
	if !(stated > found/1.5 && stated < 1.5*found) {
		t.Errorf("the parts state %.1f%% on average, and are off by %.1f%%", stated*each/samples, found*each/samples)
	}
}
