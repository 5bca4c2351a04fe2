package dataset

import (
	"gonum.org/v1/gonum/mat"

	"github.com/optcert/optcert/internal/fault"
	"github.com/optcert/optcert/pkg/objective"
)

func (o Options) divides() bool { return o.DivideBy != 0 && o.DivideBy != 1 }

// prepare rescales the features and adds the intercept.
func (t *table) prepare() error {
	o := t.o
	if t.outputs > 1 && (o.Standardize || o.Intercept) {
		return fault.Input("this is a Jacobian with %d outputs; --standardize and --intercept apply to a table of features", t.outputs)
	}
	x := mat.NewDense(t.rows(), t.cols, t.values)
	if o.divides() {
		for i := range t.values {
			t.values[i] /= o.DivideBy
		}
		t.note("the features were divided by %v", o.DivideBy)
	}
	if o.Standardize {
		x = objective.Standardize(x)
		t.note("the features were standardized")
	}
	if o.Intercept {
		x = objective.WithIntercept(x)
	}
	t.values, t.cols = x.RawMatrix().Data, x.RawMatrix().Cols
	return nil
}
