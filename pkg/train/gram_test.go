package train

import (
	"errors"
	"math/rand/v2"
	"testing"

	"gonum.org/v1/gonum/mat"

	"github.com/optcert/optcert/pkg/result"
)

func TestGramIsThatOfTheJacobian(t *testing.T) {
	rng := rand.New(rand.NewPCG(1, 2))
	x := mat.NewDense(9, 70, nil)
	x.Apply(func(int, int, float64) float64 { return rng.NormFloat64() }, x)
	d := must(NewData(x, x.Slice(0, 9, 0, 3)))
	for _, model := range []Model{{}, {Intercept: true}, {Hidden: []int{5}}, {Hidden: []int{66, 7}, Parameterization: MuP}} {
		n := must(NewNetwork(model, 70, 3, 1))
		j, got := must(n.Jacobian(t.Context(), d, Settings{})), must(n.Gram(t.Context(), d, Settings{}))
		var want mat.Dense
		if want.Mul(j, j.T()); !mat.EqualApprox(got, &want, 1e-6*mat.Max(&want)) {
			t.Errorf("%v: the first row is %v, want %v", model, got.RawRowView(0), want.RawRowView(0))
		}
	}
}

func TestGramRefusals(t *testing.T) {
	tall := mat.NewDense(5001, 2, nil)
	tall.Set(0, 0, 1)
	for name, n := range map[string]*Network{"too many rows": must(NewNetwork(Model{}, 2, 2, 0)), "nil": nil, "zero": {}} {
		if _, err := n.Gram(t.Context(), must(NewData(tall, tall)), Settings{}); !errors.Is(err, result.ErrInput) {
			t.Errorf("%s: got %v", name, err)
		}
	}
}
