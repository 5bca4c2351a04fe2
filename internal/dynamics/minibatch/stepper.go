package minibatch

import (
	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/mat"

	"github.com/optcert/optcert/internal/dynamics/steprule"
	"github.com/optcert/optcert/internal/fault"
	"github.com/optcert/optcert/internal/numeric/kernel"
	"github.com/optcert/optcert/pkg/control"
)

// Stepper applies any optimizer to a vector of parameters θ, in place. As in
// PyTorch, θ is the point where the next gradient is taken.
type Stepper[T float32 | float64] struct {
	// a and b are the optimizer's matrices in a basis whose first state is θ.
	a      *mat.Dense
	b      []float64
	states [][]T
	// old holds copies of the states that are still read after they change.
	old [][]T
}

// NewStepper starts the optimizer at rest at theta, which it keeps and updates.
func NewStepper[T float32 | float64](o control.Optimizer, theta []T) (*Stepper[T], error) {
	r, err := steprule.New(o)
	if err != nil {
		return nil, err
	}
	k := 1 + len(r.Push)
	s := &Stepper[T]{a: mat.NewDense(k, k, nil), b: append([]float64{r.Gain}, r.Push...), states: make([][]T, k), old: make([][]T, k)}
	s.a.SetRow(0, append([]float64{1}, r.Carry...))
	for i, row := range r.Decay {
		copy(s.a.RawRowView(i + 1)[1:], row)
	}
	for i := range k {
		if s.states[i] = theta; i > 0 {
			s.states[i] = make([]T, len(theta))
		}
		if floats.Norm(mat.Col(nil, i, s.a)[i+1:], 1) != 0 {
			s.old[i] = make([]T, len(theta))
		}
	}
	return s, nil
}

// Step updates θ with the gradient at θ.
func (s *Stepper[T]) Step(gradient []T) error {
	if n := len(s.states[0]); len(gradient) != n {
		return fault.Input("the gradient has %d values; it must have %d, one for each parameter", len(gradient), n)
	}
	return s.StepRange(0, gradient)
}

// StepRange updates only the len(gradient) parameters that start at from.
// Goroutines may step ranges that do not overlap at the same time.
func (s *Stepper[T]) StepRange(from int, gradient []T) error {
	if n := len(s.states[0]); from < 0 || from > n-len(gradient) {
		return fault.Input("%d values from index %d do not fit the %d parameters", len(gradient), from, n)
	}
	const chunk = 1024 // All passes over a chunk stay in the first-level cache.
	for done := 0; done < len(gradient); done += chunk {
		g := gradient[done:min(done+chunk, len(gradient))]
		lo, hi := from+done, from+done+len(g)
		for i, state := range s.states {
			row, x := s.a.RawRowView(i), state[lo:hi]
			if s.old[i] != nil {
				copy(s.old[i][lo:hi], x)
			}
			kernel.Axpby(T(s.b[i]), g, T(row[i]), x)
			for j, weight := range row {
				if weight != 0 && j < i {
					kernel.Axpy(T(weight), s.old[j][lo:hi], x)
				} else if weight != 0 && j > i {
					kernel.Axpy(T(weight), s.states[j][lo:hi], x)
				}
			}
		}
	}
	return nil
}
