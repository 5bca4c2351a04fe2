package simulate

import (
	"math"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/mat"

	"github.com/optcert/optcert/internal/fault"
	"github.com/optcert/optcert/internal/kernel"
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
	r, err := o.Realize()
	if err != nil {
		return nil, err
	}
	rest, err := r.Rest()
	if err != nil {
		return nil, err
	}
	// θ replaces the first state that weighs enough in it, and that state's place goes to state 0.
	k, p := r.Order(), 0
	for math.Abs(r.C[p]) < 1e-3*floats.Norm(r.C, math.Inf(1)) {
		p++
	}
	basis, inverse := mat.NewDense(k, k, nil), mat.NewDense(k, k, nil)
	basis.SetRow(0, r.C)
	inverse.Set(p, 0, 1/r.C[p])
	for i := 1; i < k; i++ {
		j := i
		if i == p {
			j = 0
		}
		basis.Set(i, j, 1)
		inverse.Set(j, i, 1)
		inverse.Set(p, i, -r.C[j]/r.C[p])
	}
	s := &Stepper[T]{a: &mat.Dense{}, b: make([]float64, k), states: make([][]T, k), old: make([][]T, k)}
	s.a.Product(basis, mat.NewDense(k, k, r.A), inverse)
	for i := range k {
		s.b[i], s.states[i] = floats.Dot(basis.RawRowView(i), r.B), theta
		if i > 0 {
			s.states[i] = make([]T, len(theta))
			if share := floats.Dot(basis.RawRowView(i), rest); share != 0 {
				kernel.Scale(T(share), theta, s.states[i])
			}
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
