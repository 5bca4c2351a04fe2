package risk

import (
	"cmp"
	"errors"
	"fmt"
	"math"
	"math/rand/v2"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"gonum.org/v1/gonum/mat"

	"github.com/optcert/optcert/pkg/certify"
	"github.com/optcert/optcert/pkg/control"
	"github.com/optcert/optcert/pkg/dataset"
	"github.com/optcert/optcert/pkg/result"
)

func TestLargePathAgreesWithTheExactOne(t *testing.T) {
	rng := rand.New(rand.NewPCG(3, 3))
	x := mat.NewDense(600, 150, nil)
	x.Apply(func(_, _ int, _ float64) float64 { return float64(rng.IntN(10)/9) * rng.NormFloat64() }, x)
	y := product(x, mat.NewDense(150, 1, normals(rng, 150)))
	y.Add(y, mat.NewDense(600, 1, normals(rng, 600)))
	path := libsvm(t, x, y)
	stored := must(dataset.ReadStored(t.Context(), path, dataset.Options{}))
	for _, sampling := range []certify.Sampling{certify.Bernoulli, certify.Shuffled} {
		p, b := certify.Problem{Optimizer: control.HeavyBall(1, 0.9), Batch: 16, Sampling: sampling, WeightDecay: 1e-3}, Budget{Steps: 150}
		got := must((&large{task: storedTask(stored, p), problem: p}).tune(t.Context(), b, estimate))
		want := must(TuneFile(t.Context(), path, dataset.Options{}, p, b, estimate))
		agree(t, sampling, []float64{got.MaxLR, got.Loss, got.Start}, []float64{want.MaxLR, want.Loss, want.Start}, 0.05)
		if lr := got.Optimizer.LR; got.Rate != nil || want.Rate == nil || lr < want.Range[0] || lr > want.Range[1] || !strings.Contains(got.String(), "gap is not computed") {
			t.Errorf("the large path gives\n%v\nand the other\n%v", got, want)
		}
	}
}

func TestSparseFileTooLargeToBeDense(t *testing.T) {
	// Each sample has a column of its own, so one step at the learning rate b/4 fits it.
	const n = 20_000
	var text strings.Builder
	for i := range n {
		fmt.Fprintf(&text, "%d %d:2\n", 2*(i%2)-1, 50*i+1)
	}
	path := filepath.Join(t.TempDir(), "data.svm")
	if err := os.WriteFile(path, []byte(text.String()), 0o600); err != nil {
		t.Fatal(err)
	}
	plan := must(TuneFile(t.Context(), path, dataset.Options{}, certify.Problem{Batch: 40}, Budget{Steps: 500}, certify.Settings{}))
	agree(t, "edge and loss", []float64{plan.MaxLR, plan.Loss}, []float64{20, math.Exp(-1) / 2}, 0.04)
	agree(t, "the picture's least loss", []float64{(&line{trials: plan.Trials}).best().Loss}, []float64{plan.Loss}, 1e-12)
	// A full batch multiplies every residual by 1 − 4·lr/n, and a sample of a batch its own by 1 − lr/10.
	for batch, want := range map[int]float64{0: math.Pow(1-20.0/n, 1000) / 2, 40: math.Pow(1-0.75*40/n, 500) / 2} {
		p := certify.Problem{Optimizer: control.GD(5), Batch: batch}
		c := must(LossesFile(t.Context(), path, dataset.Options{}, p, []int{500, 0}, Settings{}))
		agree(t, "losses", c.Risk, []float64{want, 0.5}, 0.01)
		if c.Diverges() || c.Describe().Values["status"] != certify.Estimated {
			t.Errorf("got %v", c)
		}
		p.Optimizer.LR = 1.1 * float64(cmp.Or(batch, n)) / 2
		if c := must(LossesFile(t.Context(), path, dataset.Options{}, p, []int{1}, Settings{})); !c.Diverges() {
			t.Errorf("above the edge: %v", c)
		}
	}
	if _, err := TuneFile(t.Context(), path, dataset.Options{}, certify.Problem{Batch: 40}, Budget{}, certify.Settings{Method: certify.MethodProve}); !errors.Is(err, result.ErrInput) {
		t.Errorf("a proof of data this large gave %v", err)
	}
}

func TestQuadratureAgreesWithTheDecomposition(t *testing.T) {
	for i, c := range []struct {
		rows, cols, labels int
		single             bool
		certify.Problem
	}{
		{400, 120, 1, false, certify.Problem{Optimizer: control.GD(1.5)}},
		{400, 120, 3, true, certify.Problem{Optimizer: control.HeavyBall(1, 0.9)}},
		{100, 300, 2, false, certify.Problem{Optimizer: control.Nesterov(0.5, 0.95), WeightDecay: 1e-3}},
		{300, 100, 0, false, certify.Problem{Optimizer: control.HeavyBall(0.3, 0.8), WeightDecay: 1e-4}},
		{50, 2, 1, true, certify.Problem{Optimizer: control.GD(0.01)}},
	} {
		x, _ := regression(c.rows, c.cols, 2)
		stored, exact := &dataset.Stored{X: x, Outputs: 1}, c.Problem
		if exact.Loss = must(certify.Data(t.Context(), x)); c.labels > 0 {
			rng := rand.New(rand.NewPCG(uint64(i), 4))
			stored.Y = product(x, mat.NewDense(c.cols, c.labels, normals(rng, c.cols*c.labels)))
			stored.Y.Add(stored.Y, scaled(0.02, mat.NewDense(c.rows, c.labels, normals(rng, c.rows*c.labels))))
			exact.Loss = labelled(t, x, stored.Y, 1)
		}
		if c.single {
			single := &dataset.Float32{Rows: c.rows, Cols: c.cols}
			for _, v := range x.RawMatrix().Data {
				single.Data = append(single.Data, float32(v))
			}
			stored.X = single
		}
		l, s := &large{task: storedTask(stored, c.Problem), problem: c.Problem}, Settings{LR: Schedule{{0, 1, ""}, {600, 0.1, Cosine}}}
		got := Curve{Steps: []int{0, 1, 30, 500}}
		if err := l.fillCurve(t.Context(), s, &got); err != nil {
			t.Fatal(err)
		}
		agree(t, i, got.Risk, must(Losses(t.Context(), exact, got.Steps, s)).Risk, 2e-3)
		plan, want := must(l.tune(t.Context(), Budget{Steps: 300}, estimate)), must(Tune(t.Context(), exact, Budget{Steps: 300}, estimate))
		agree(t, i, []float64{plan.MaxLR, plan.Loss, lossAt(t, exact, plan, plan.Optimizer.LR)}, []float64{want.MaxLR, want.Loss, want.Loss}, 2e-3)
		if plan.Engine != Quadrature || plan.Status == certify.Certified || plan.Rate != nil {
			t.Errorf("case %d claims too much: %v", i, plan)
		}
	}
}
