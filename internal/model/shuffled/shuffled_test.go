package shuffled

import (
	"encoding/json"
	"errors"
	"math"
	"os"
	"slices"
	"testing"

	"gonum.org/v1/gonum/mat"

	"github.com/optcert/optcert/internal/dynamics/minibatch"
	"github.com/optcert/optcert/internal/model"
	"github.com/optcert/optcert/internal/model/rows"
	"github.com/optcert/optcert/internal/model/sampling"
	"github.com/optcert/optcert/pkg/control"
)

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func modelOf(t *testing.T, x ...[]float64) *Model {
	return New(must(rows.Decompose(t.Context(), mat.NewDense(len(x), len(x[0]), slices.Concat(x...)), rows.Settings{})))
}

func TestEdgesOfTheReference(t *testing.T) {
	var file struct {
		Cases []struct {
			Optimizer control.Kind
			Momentum  float64
			Batch     int
			DropLast  bool    `json:"drop-last"`
			MaxLR     float64 `json:"max_lr"`
			X         [][]float64
		}
	}
	if err := json.Unmarshal(must(os.ReadFile("testdata/shuffled.json")), &file); err != nil || len(file.Cases) == 0 {
		t.Fatal("no cases", err)
	}
	for i, c := range file.Cases {
		m := modelOf(t, c.X...)
		at := func(lr float64) model.Case {
			return model.Case{Batch: c.Batch, DropLast: c.DropLast}.With(must(control.Optimizer{Kind: c.Optimizer, LR: lr, Momentum: c.Momentum}.Realize()))
		}
		for _, guess := range []float64{1e-9, 3} {
			edge := guess * must(m.MaxLR(t.Context(), at(guess), model.Options{}))
			if t.Logf("case %d: %.3f of the reference", i, edge/c.MaxLR); math.Abs(edge/c.MaxLR-1) > 0.04 {
				t.Fail()
			}
		}
		if !must(m.Reaches(t.Context(), at(0.85*c.MaxLR), 0, model.Options{})) || must(m.Reaches(t.Context(), at(1.15*c.MaxLR), 0, model.Options{})) {
			t.Errorf("case %d: the gap does not change sign at the edge", i)
		}
	}
}

// With one column, a step multiplies θ by a number, so the exponent is a mean of logarithms.
func TestGapOfOneColumn(t *testing.T) {
	const lr, decay = 0.1, 0.5
	m, factor := modelOf(t, []float64{1}, []float64{2}, []float64{4}), func(h float64) float64 { return math.Log(math.Abs(1 - lr*(h+decay))) }
	pairs, singles := (factor(2.5)+factor(8.5)+factor(10))/3, (factor(1)+factor(4)+factor(16))/3
	for dropLast, exponent := range map[bool]float64{true: pairs, false: (pairs + singles) / 2} {
		c := model.Case{Batch: 2, DropLast: dropLast, WeightDecay: decay}.With(must(control.GD(lr).Realize()))
		got := must(m.Locate(t.Context(), c, model.Options{}))
		if want := -math.Expm1(exponent); !(math.Abs(got.Gap-want) < 4*got.StdErr && got.StdErr < 0.002) {
			t.Errorf("gap %v ± %v, want %v", got.Gap, got.StdErr, want)
		}
		if _, err := m.Propose(t.Context(), c, got, got.Gap/2, model.Options{}); !errors.Is(err, model.ErrOutOfReach) {
			t.Errorf("a proof gave %v", err)
		}
	}
}

// Orthogonal rows each meet their own coordinate once an epoch.
func TestGapOfAFaintMode(t *testing.T) {
	m := modelOf(t, []float64{1, 0}, []float64{0, 1e-4})
	for lr, want := range map[float64]float64{0.5: 0.25e-8, 5: -1, 1e40: math.Inf(-1)} {
		got := must(m.Locate(t.Context(), model.Case{Batch: 1}.With(must(control.GD(lr).Realize())), model.Options{}))
		if !(math.Abs(got.Gap/want-1) < 1e-4) && !(math.IsInf(want, -1) && got.Gap < -1e6) {
			t.Errorf("lr %v: gap %v, want %v", lr, got.Gap, want)
		}
	}
}

// Batches this large have their series split between threads.
func TestEdgeOfLargeBatchesIsThatOfTheirMean(t *testing.T) {
	const samples, columns = 512, 64
	x := mat.NewDense(samples, columns, nil)
	for i := range samples { // Every batch of half the rows has nearly the Hessian's largest eigenvalue, 4.
		x.Set(i, 0, 2)
		x.Set(i, 1+i%(columns-1), 1)
	}
	task := minibatch.Task{X: minibatch.Dense(x.RawMatrix()), Outputs: 1, Batch: samples / 2, Sampling: sampling.Shuffled}
	one, err1 := Edge(t.Context(), task, control.GD(1), 3, 1)
	three, err3 := Edge(t.Context(), task, control.GD(1), 3, 3)
	if err1 != nil || err3 != nil || one != three || math.Abs(one/0.5-1) > 0.03 {
		t.Errorf("the edge is %v on one thread and %v on three (%v, %v); want 0.5", one, three, err1, err3)
	}
}
