package rows

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"math"
	"math/rand/v2"
	"os"
	"slices"
	"strings"
	"sync"
	"testing"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/floats/scalar"
	"gonum.org/v1/gonum/mat"

	"github.com/optcert/optcert/internal/fault"
	"github.com/optcert/optcert/internal/model"
	"github.com/optcert/optcert/internal/model/sampling"
	"github.com/optcert/optcert/pkg/control"
)

func locate(t testing.TB, m *Model, c model.Case, tol float64) model.Estimate {
	t.Helper()
	at, err := m.Locate(t.Context(), c, model.Options{Tol: tol})
	if err != nil {
		t.Fatal(err)
	}
	return at
}

func maxLR(t testing.TB, m *Model, c model.Case) float64 {
	t.Helper()
	factor, err := m.MaxLR(t.Context(), c, model.Options{Tol: 1e-7})
	if err != nil {
		t.Fatal(err)
	}
	return factor
}

// A referenceCase has answers that were computed without this package.
type referenceCase struct {
	Optimizer                    control.Kind
	LR, Momentum, Delta1, Delta2 float64
	WeightDecay                  float64 `json:"weight-decay"`
	Batch                        int
	Sampling                     sampling.Kind
	X                            [][]float64
	Gap, Floor, Ceiling          float64
	MaxLR                        float64 `json:"max_lr"`
}

func referenceCases(t *testing.T, path string) []referenceCase {
	t.Helper()
	text, err := os.ReadFile(path)
	if err != nil {
		t.Fatal(err)
	}
	var file struct{ Cases []referenceCase }
	if err := json.Unmarshal(text, &file); err != nil || len(file.Cases) == 0 {
		t.Fatal(err)
	}
	return file.Cases
}

func (r referenceCase) problem(t *testing.T) (*Model, model.Case) {
	c := model.Case{Batch: r.Batch, Sampling: r.Sampling, WeightDecay: r.WeightDecay, Delta1: r.Delta1, Delta2: r.Delta2}
	m := mustNew(t, mat.NewDense(len(r.X), len(r.X[0]), slices.Concat(r.X...)), 1)
	return m, c.With(realize(t, control.Optimizer{Kind: r.Optimizer, LR: r.LR, Momentum: r.Momentum}))
}

func TestReferenceRates(t *testing.T) {
	for _, want := range referenceCases(t, "../../../pkg/certify/testdata/data-rates.json") {
		m, c := want.problem(t)
		at := locate(t, m, c, 1e-13)
		if edge := want.LR * maxLR(t, m, c); !scalar.EqualWithinRel(at.Gap, want.Gap, 1e-7) || !scalar.EqualWithinRel(edge, want.MaxLR, 1e-6) {
			t.Errorf("%s: gap %v and edge %v, want %v and %v", want.Optimizer, at.Gap, edge, want.Gap, want.MaxLR)
		}
		if err := prove(t, m, c, at, at.Gap*(1-1e-12), model.Options{}); err != nil {
			t.Errorf("%s: %v", want.Optimizer, err)
		}
		if prove(t, m, c, at, at.Gap*(1+1e-12), model.Options{}) == nil {
			t.Errorf("%s: a gap above the located one was proved", want.Optimizer)
		}
	}
}

func TestFixedSizeAndWeightDecay(t *testing.T) {
	for i, want := range referenceCases(t, "../../../pkg/risk/testdata/labelled.json") {
		m, c := want.problem(t)
		at := locate(t, m, c, 1e-10)
		if !scalar.EqualWithinRel(at.Gap, want.Gap, 1e-7) {
			t.Errorf("case %d: gap %v, want %v", i, at.Gap, want.Gap)
		}
		if err := prove(t, m, c, at, at.Gap*(1-1e-8), model.Options{}); err != nil {
			t.Errorf("case %d: %v", i, err)
		}
		for _, side := range []float64{-1, 1} {
			edge := c.With(scaled(c.Plain, want.MaxLR/want.LR*(1+side*1e-5)))
			if stable, err := m.Reaches(t.Context(), edge, 0, model.Options{}); err != nil || stable != (side < 0) {
				t.Errorf("case %d: on side %v of the edge, stable is %v, %v", i, side, stable, err)
			}
		}
	}
}

// Rows of equal Hessians make no noise in a batch of fixed size.
func TestFixedSizeWithoutVariance(t *testing.T) {
	m := mustNew(t, mat.NewDense(4, 1, []float64{1, -1, 1, 1}), 1)
	c := model.Case{Optimizer: realize(t, control.GD(0.25)), Batch: 1, Sampling: sampling.Fixed}
	at := locate(t, m, c, 1e-8)
	if edge := maxLR(t, m, c); !scalar.EqualWithinRel(at.Gap, 0.25, 1e-7) || !scalar.EqualWithinRel(edge, 8, 1e-6) {
		t.Errorf("gap %v and edge %v, want 0.25 and 8", at.Gap, edge)
	}
	if err := prove(t, m, c, at, at.Gap*(1-1e-6), model.Options{}); err != nil {
		t.Error(err)
	}
}

// randomCase draws a small problem from wide ranges, with a learning rate around its edge.
func randomCase(t testing.TB, seed uint64) (x *mat.Dense, m *Model, c model.Case) {
	rng := rand.New(rand.NewPCG(seed, 1))
	beta := []float64{0.5, 0.9, 0.99, 0.999, 0.9999}[rng.IntN(5)]
	c.Optimizer = []control.Realization{
		realize(t, control.GD(1)), realize(t, control.HeavyBall(1, beta)), realize(t, control.Nesterov(1, beta)),
		realize(t, control.Optimizer{Kind: control.KindQHM, LR: 1, Momentum: beta, Nu: 0.7}), filtered(3),
	}[rng.IntN(5)]
	outputs, samples := 1+rng.IntN(2), 6+rng.IntN(12)
	x = randomData(rng, samples*outputs, 1+rng.IntN(6/c.Optimizer.Order()), math.Pow(10, 10*rng.Float64()*rng.Float64()), math.Pow(10, 16*rng.Float64()-8))
	m, c.Batch = mustNew(t, x, outputs), min(1+rng.IntN(samples+2), samples)
	if seed%3 == 2 {
		c.Sampling = sampling.Fixed
	}
	c.Optimizer = scaled(c.Optimizer, maxLR(t, m, c)*[]float64{1e-4, 0.05, 0.5, 0.9, 0.99, 1.1, 30}[rng.IntN(7)])
	return x, m, c
}

func TestAgainstSecondMoment(t *testing.T) {
	for seed := range uint64(seeds) {
		t.Run(fmt.Sprint(seed), func(t *testing.T) {
			x, m, c := randomCase(t, seed)
			oracle := newSecondMoment(x, m.outputs, c)
			tol := []float64{1e-6, 1e-12}[seed%2]
			at := locate(t, m, c, tol/16)
			if !oracle.brackets(at.Gap, tol/2) {
				t.Fatalf("gap %v is not within %v: %+v on %v", at.Gap, tol/2, c, m.Eigenvalues())
			}
			if at.Gap <= 0 {
				return
			}
			if err := prove(t, m, c, at, at.Gap*(1-tol*0.75), model.Options{}); err != nil {
				t.Errorf("gap %v: %v: %+v on %v", at.Gap, err, c, m.Eigenvalues())
			}
			for _, side := range []float64{-1, 1} {
				if ok, err := m.Reaches(t.Context(), c, at.Gap*(1+side*tol), model.Options{}); err != nil || ok != (side < 0) {
					t.Errorf("Reaches on side %v is %v, %v", side, ok, err)
				}
			}
			if risk, err := m.Risk(t.Context(), c, model.Options{}, nil); err != nil || !scalar.EqualWithinRel(risk, oracle.risk(), 1e-10) {
				t.Errorf("risk is %v, %v; want %v", risk, err, oracle.risk())
			}
		})
	}
}

const seeds = 100

func TestMaxLRIsTheEdge(t *testing.T) {
	for seed := range uint64(12) {
		x, m, c := randomCase(t, seed)
		edge, unit := maxLR(t, m, c), c.Optimizer
		for _, factor := range []float64{1, 1 + 1e-6} {
			c.Optimizer = scaled(unit, edge*factor)
			if got := newSecondMoment(x, m.outputs, c).reaches(0); got != (factor == 1) && (c.Batch < m.samples || factor > 1) {
				t.Errorf("seed %d: stable is %v at %v times the edge", seed, got, factor)
			}
		}
	}
	m := mustNew(t, mat.NewDense(2, 1, []float64{1, 2}), 1)
	if edge := maxLR(t, m, model.Case{Optimizer: realize(t, control.HeavyBall(1, 1)), Batch: 1}); edge != 0 {
		t.Errorf("without friction the edge is %v, want 0", edge)
	}
}

func TestEightStates(t *testing.T) {
	x := randomData(rand.New(rand.NewPCG(2, 2)), 3, 1, 1, 1)
	m, c := mustNew(t, x, 1), model.Case{Optimizer: filtered(8), Batch: 1}
	c.Optimizer = scaled(c.Optimizer, 0.8*maxLR(t, m, c))
	if gap := locate(t, m, c, 1e-11).Gap; !newSecondMoment(x, 1, c).brackets(gap, 1e-10) {
		t.Errorf("gap %v is wrong", gap)
	}
	m = mustNew(t, randomData(rand.New(rand.NewPCG(2, 2)), 30, 5, 100, 1), 1)
	c.Optimizer = scaled(c.Optimizer, 0.95*maxLR(t, m, c))
	at := locate(t, m, c, 1e-10)
	if err := prove(t, m, c, at, at.Gap*(1-1e-9), model.Options{}); err != nil {
		t.Error(err)
	}
}

func TestCriticalDamping(t *testing.T) {
	x := randomData(rand.New(rand.NewPCG(3, 3)), 12, 2, 50, 1)
	m := mustNew(t, x, 1)
	for _, beta := range []float64{0.8, 0.99, 0.9999} {
		for _, batch := range []int{12, 11} {
			for _, tol := range []float64{1e-6, 1e-12} {
				lr := math.Pow(1-math.Sqrt(beta), 2) / m.Eigenvalues()[1]
				c := model.Case{Optimizer: realize(t, control.HeavyBall(lr, beta)), Batch: batch}
				at := locate(t, m, c, tol/16)
				if !newSecondMoment(x, 1, c).brackets(at.Gap, tol/2) {
					t.Errorf("β %v, batch %d: gap %v is not within %v", beta, batch, at.Gap, tol)
				}
				if err := prove(t, m, c, at, at.Gap*(1-tol*0.75), model.Options{}); err != nil {
					t.Errorf("β %v, batch %d, tol %v: %v", beta, batch, tol, err)
				}
			}
		}
	}
}

// The noise cannot reach the second state here, and the third never affects θ.
func TestHiddenStates(t *testing.T) {
	x := randomData(rand.New(rand.NewPCG(4, 4)), 10, 2, 4, 1)
	m := mustNew(t, x, 1)
	for _, hidden := range []float64{0.2, 0.999} {
		c := model.Case{Optimizer: control.Realization{A: []float64{1, 1, 0, 0, hidden, 0, 0, 0, 0.3}, B: []float64{-0.1, 0, 1}, C: []float64{1, 1, 0}}, Batch: 3}
		at := locate(t, m, c, 1e-8)
		if !newSecondMoment(x, 1, c).brackets(at.Gap, 1e-7) {
			t.Errorf("gap %v is wrong", at.Gap)
		}
		if err := prove(t, m, c, at, at.Gap*(1-1e-7), model.Options{}); err != nil {
			t.Error(err)
		}
	}
}

// Three copies of an output act as one sample with three times the curvature.
// As three samples they would join batches independently, and average their noise.
func TestFlatteningOverstatesStability(t *testing.T) {
	one := randomData(rand.New(rand.NewPCG(5, 5)), 20, 2, 3, 1)
	x := mat.NewDense(60, 2, nil)
	x.Apply(func(i, j int, _ float64) float64 { return one.At(i/3, j) }, x)
	c := model.Case{Optimizer: realize(t, control.HeavyBall(1, 0.9)), Batch: 2}
	edge := maxLR(t, mustNew(t, x, 3), c)
	if single := maxLR(t, mustNew(t, one, 1), c); !scalar.EqualWithinRel(3*edge, single, 1e-6) {
		t.Errorf("edge is %v, want %v", edge, single/3)
	}
	flat := maxLR(t, mustNew(t, x, 1), model.Case{Optimizer: c.Optimizer, Batch: 6}) / 3
	if flat < 2.5*edge {
		t.Errorf("the flattened edge is %v, and the true one %v", flat, edge)
	}
	c.Optimizer = scaled(c.Optimizer, flat/2)
	if newSecondMoment(x, 3, c).reaches(0) {
		t.Error("half the flattened edge is stable")
	}
}

// embed places the columns of x in a random subspace of a larger space.
func embed(rng *rand.Rand, x *mat.Dense, cols int) *mat.Dense {
	var qr mat.QR
	var q, out mat.Dense
	qr.Factorize(randomData(rng, cols, cols, 1, 1))
	qr.QTo(&q)
	out.Mul(x, q.Slice(0, x.RawMatrix().Cols, 0, cols))
	return &out
}

func TestRankDeficient(t *testing.T) {
	rng := rand.New(rand.NewPCG(6, 6))
	for _, size := range [][3]int{{20, 3, 5}, {6, 3, 40}, {6, 6, 40}, {1, 1, 3}} {
		rows, rank, cols := size[0], size[1], size[2]
		core := randomData(rng, rows, rank, 1e7, 1)
		small, m := mustNew(t, core, 1), mustNew(t, embed(rng, core, cols), 1)
		if m.ZeroModes() != cols-rank || !floats.EqualApprox(m.Eigenvalues(), small.Eigenvalues(), 1e-10) {
			t.Fatalf("%v: %d zero modes and eigenvalues %v", size, m.ZeroModes(), m.Eigenvalues())
		}
		c := model.Case{Optimizer: realize(t, control.Nesterov(1, 0.9)), Batch: 1}
		c.Optimizer = scaled(c.Optimizer, maxLR(t, m, c)/2)
		at := locate(t, m, c, 1e-11)
		if want := locate(t, small, c, 1e-11).Gap; !scalar.EqualWithinRel(at.Gap, want, 1e-8) {
			t.Errorf("%v: gap is %v, want %v", size, at.Gap, want)
		}
		if err := prove(t, m, c, at, at.Gap*(1-1e-10), model.Options{}); err != nil {
			t.Errorf("%v: %v", size, err)
		}
	}
}

// With groups of equal rows along orthogonal axes, gradient descent has a closed
// form. One lone sample holds the slowest mode, which a search may cling to, and
// which hides that the others are slower or diverge.
func TestLargeAgainstClosedForm(t *testing.T) {
	const rank, copies = 220, 5
	rng := rand.New(rand.NewPCG(7, 7))
	axes := mat.NewDense(rank*copies-copies+1, rank, nil)
	samples := float64(axes.RawMatrix().Rows)
	square, count := make([]float64, rank), make([]float64, rank)
	for j := range rank {
		square[j] = 0.5 + rng.Float64()/2
	}
	square[rank-1] = 1e-5
	for i := range int(samples) {
		axes.Set(i, i/copies, math.Sqrt(square[i/copies]))
		count[i/copies]++
	}
	m := mustNew(t, embed(rng, axes, rank+10), 1)
	edge := 2 / (slices.Max(square) * (0.25 + (copies-1)/samples))
	for _, lr := range []float64{edge / 8, edge * 1.0001, edge * 12} {
		c, want := model.Case{Optimizer: realize(t, control.GD(lr)), Batch: 4}, 1.0
		for j := range rank {
			h := square[j] * count[j] / samples
			want = min(want, gapOf(2*lr*h-lr*lr*h*(h+(0.25-1/samples)*square[j])))
		}
		at := locate(t, m, c, 1e-7)
		if !scalar.EqualWithinRel(at.Gap, want, 1e-6) {
			t.Errorf("lr %v: gap is %v, want %v", lr, at.Gap, want)
		}
		if want <= 0 {
			continue
		}
		if err := prove(t, m, c, at, at.Gap*(1-at.Retreat), model.Options{}); err != nil {
			t.Error(err)
		}
	}
}

func TestSameResultInAnyOrder(t *testing.T) {
	x := randomData(rand.New(rand.NewPCG(8, 8)), 1200, 200, 1e3, 1)
	first, second := mustNew(t, x, 2), mustNew(t, x, 2)
	unit := realize(t, control.Nesterov(1, 0.99))
	edge := maxLR(t, first, model.Case{Optimizer: unit, Batch: 8})
	var wg sync.WaitGroup
	for _, share := range []float64{0.5, 0.99, 1.2} {
		c := model.Case{Optimizer: scaled(unit, share*edge), Batch: 8}
		want := locate(t, first, c, 1e-7)
		wg.Go(func() {
			if got, err := second.Locate(t.Context(), c, model.Options{Tol: 1e-7, Threads: 1}); err != nil || got.Gap != want.Gap || got.Limit != want.Limit {
				t.Errorf("got %v, %v; want %v", got.Gap, err, want.Gap)
			}
		})
	}
	wg.Wait()
}

func TestBadData(t *testing.T) {
	for want, bad := range map[string]struct {
		x       mat.Matrix
		outputs int
	}{
		"no data":                {nil, 1},
		"no data matrix":         {(*mat.Dense)(nil), 1},
		"0 × 0":                  {&mat.Dense{}, 1},
		"3 rows":                 {mat.NewDense(3, 1, []float64{1, 2, 3}), 2},
		"-1 outputs":             {mat.NewDense(1, 1, []float64{1}), -1},
		"NaN in row 2, column 1": {mat.NewDense(2, 1, []float64{1, math.NaN()}), 1},
		"-Inf in row 1":          {mat.NewDense(1, 1, []float64{math.Inf(-1)}), 1},
		"all zeros":              {mat.NewDense(2, 2, nil), 1},
		"1e+200":                 {mat.NewDense(1, 1, []float64{1e200}), 1},
		"at most 10000":          {mat.NewDiagDense(MaxRank+1, nil), 1},
	} {
		if _, err := Decompose(t.Context(), bad.x, Settings{Outputs: bad.outputs}); !errors.Is(err, fault.ErrInput) || !strings.Contains(err.Error(), want) {
			t.Errorf("error is %v, want one with %q", err, want)
		}
	}
}

func TestCancel(t *testing.T) {
	x, m, c := randomCase(t, 1)
	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	_, errNew := Decompose(ctx, x, Settings{})
	_, errLocate := m.Locate(ctx, c, model.Options{})
	_, errEdge := m.MaxLR(ctx, c, model.Options{})
	for _, err := range []error{errNew, errLocate, errEdge} {
		if !errors.Is(err, context.Canceled) {
			t.Errorf("error is %v", err)
		}
	}
}
