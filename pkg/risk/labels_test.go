package risk

import (
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"gonum.org/v1/gonum/mat"
	"gonum.org/v1/gonum/stat/combin"

	"github.com/optcert/optcert/pkg/certify"
	"github.com/optcert/optcert/pkg/control"
	"github.com/optcert/optcert/pkg/dataset"
)

func labelled(t *testing.T, x, y *mat.Dense, outputs int) *certify.Loss {
	return must(certify.Data(t.Context(), &dataset.Matrix{X: x, Y: y, Outputs: outputs}))
}

func TestLabelledReference(t *testing.T) {
	var file struct {
		Cases []struct {
			Optimizer    control.Kind
			LR, Momentum float64
			WeightDecay  float64 `json:"weight-decay"`
			Batch        int
			Sampling     certify.Sampling
			Steps        []int
			Risk, Y      []float64
			X            [][]float64
		}
	}
	if readJSON(t, "testdata/labelled.json", &file); len(file.Cases) == 0 {
		t.Fatal("no cases")
	}
	for i, c := range file.Cases {
		p := certify.Problem{
			Optimizer: control.Optimizer{Kind: c.Optimizer, LR: c.LR, Momentum: c.Momentum}, WeightDecay: c.WeightDecay, Batch: c.Batch, Sampling: c.Sampling,
			Loss: labelled(t, mat.NewDense(len(c.X), len(c.X[0]), slices.Concat(c.X...)), mat.NewDense(len(c.Y), 1, c.Y), 1),
		}
		agree(t, i, must(Losses(t.Context(), p, c.Steps, Settings{})).Risk, c.Risk, 1e-10)
	}
}

// A weighted batch has a probability, and the factor on the sum of its samples' gradients.
type weighted struct {
	samples             []int
	probability, factor float64
}

// everyBatch lists what may follow the given batches.
func everyBatch(p certify.Problem, n int, before []weighted) (next []weighted) {
	b := p.Batch
	if p.Sampling == certify.Bernoulli {
		share := float64(b) / float64(n)
		for size := range n + 1 {
			for _, c := range combin.Combinations(n, size) {
				next = append(next, weighted{c, math.Pow(share, float64(size)) * math.Pow(1-share, float64(n-size)), 1 / float64(b)})
			}
		}
		return next
	}
	left := indices(n)
	for _, batch := range before {
		left = slices.DeleteFunc(left, func(j int) bool { return slices.Contains(batch.samples, j) })
		if len(left) == 0 || len(left) < b && p.DropLast || p.Sampling == certify.FixedSize {
			left = indices(n)
		}
	}
	choices := combin.Combinations(len(left), min(b, len(left)))
	for _, c := range choices {
		for i := range c {
			c[i] = left[c[i]]
		}
		next = append(next, weighted{c, 1 / float64(len(choices)), 1 / float64(len(c))})
	}
	return next
}

// enumerated is the expected loss of PyTorch's SGD, at the uniform average if asked, over every sequence of batches.
func enumerated(p certify.Problem, x, y *mat.Dense, n, steps int, s Settings) []float64 {
	rows, d := x.Dims()
	_, k := y.Dims()
	losses := make([]float64, steps+1)
	residual := func(theta *mat.Dense) *mat.Dense {
		r := product(x, theta)
		r.Sub(r, y)
		return r
	}
	var visit func(before []weighted, probability float64, theta, buffer, sum *mat.Dense)
	visit = func(before []weighted, probability float64, theta, buffer, sum *mat.Dense) {
		step, shown := len(before), theta
		if s.Average.Kind == Uniform {
			shown = scaled(1/float64(step+1), sum)
		}
		if losses[step] += probability * math.Pow(mat.Norm(residual(shown), 2), 2) / float64(2*n); step == steps {
			return
		}
		r := residual(theta)
		for _, batch := range everyBatch(p, n, before) {
			chosen := mat.NewDiagDense(rows, nil)
			for i := range rows {
				if slices.Contains(batch.samples, i/(rows/n)) {
					chosen.SetDiag(i, batch.factor)
				}
			}
			var g, v, next, total mat.Dense
			g.Add(product(x.T(), chosen, r), scaled(p.WeightDecay, theta))
			v.Add(scaled(p.Optimizer.Momentum, buffer), &g)
			if p.Optimizer.Kind == control.KindNesterov {
				g.Add(&g, scaled(p.Optimizer.Momentum, &v))
			} else {
				g.Copy(&v)
			}
			next.Sub(theta, scaled(p.Optimizer.LR*s.LR.At(step), &g))
			total.Add(sum, &next)
			visit(append(before[:step:step], batch), probability*batch.probability, &next, &v, &total)
		}
	}
	visit(nil, 1, mat.NewDense(d, k, nil), mat.NewDense(d, k, nil), mat.NewDense(d, k, nil))
	return losses
}

func TestAgreesWithEverySequenceOfBatches(t *testing.T) {
	rng := rand.New(rand.NewPCG(9, 9))
	random := func(r, c int) *mat.Dense { return mat.NewDense(r, c, normals(rng, r*c)) }
	const n = 3
	for _, shape := range []struct{ outputs, d, k int }{{1, 2, 1}, {1, 2, 3}, {1, 5, 2}, {2, 3, 1}} {
		x, y := random(n*shape.outputs, shape.d), random(n*shape.outputs, shape.k)
		loss := labelled(t, x, mat.NewDense(n, shape.outputs*shape.k, y.RawMatrix().Data), shape.outputs)
		for _, p := range []certify.Problem{
			{Optimizer: control.HeavyBall(0.1, 0.8), Batch: 1, Sampling: certify.Bernoulli, WeightDecay: 0.3},
			{Optimizer: control.Nesterov(0.1, 0.8), Batch: 2, Sampling: certify.FixedSize, WeightDecay: 0.3},
			{Optimizer: control.GD(0.2), Batch: 1, Sampling: certify.FixedSize},
			{Optimizer: control.HeavyBall(0.2, 0.5), Batch: n, Sampling: certify.Shuffled, WeightDecay: 0.3},
			{Optimizer: control.Nesterov(0.1, 0.8), Batch: 2, Sampling: certify.Shuffled, WeightDecay: 0.3},
			{Optimizer: control.HeavyBall(0.1, 0.8), Batch: 2, Sampling: certify.Shuffled, DropLast: true},
		} {
			for _, average := range []Average{{}, {Kind: Uniform}} {
				p.Loss = loss
				s := Settings{LR: Schedule{{0, 0.5, ""}, {2, 1.5, ""}}, Average: average}
				got, want := must(Losses(t.Context(), p, indices(4), s)), enumerated(p, x, y, n, 3, s)
				if got.Runs == 0 {
					agree(t, []any{shape, p, average}, got.Risk, want, 1e-12)
				}
				for i, e := range got.StdErr {
					if !(math.Abs(got.Risk[i]-want[i]) <= 4*e+1e-12 && e < 0.02*want[i]) {
						t.Errorf("%v %+v, step %d: measured %v ± %v, want %v", shape, p, i, got.Risk[i], e, want[i])
					}
				}
			}
		}
	}
}

func TestSettlesAtSteadyLossWithLabelsAndDecay(t *testing.T) {
	rng := rand.New(rand.NewPCG(4, 4))
	data := labelled(t, mat.NewDense(40, 14, normals(rng, 560)), mat.NewDense(40, 2, normals(rng, 80)), 1)
	for _, loss := range []*certify.Loss{data, binned()} {
		for _, p := range []certify.Problem{
			{Batch: 5, WeightDecay: 0.2}, {Batch: 5, Sampling: certify.FixedSize, LabelNoise: 0.3, WeightDecay: 0.1}, {WeightDecay: 0.2, LabelNoise: 1}, {WeightDecay: 0.2},
		} {
			for _, average := range []Average{{Kind: Moving, Decay: 0.9}, {}} {
				p.Optimizer, p.Loss = control.Nesterov(0.03, 0.7), loss
				c := must(Losses(t.Context(), p, []int{20_000}, Settings{Average: average}))
				agree(t, []any{p, average}, c.Risk, []float64{c.Steady}, 1e-9)
			}
		}
	}
}
