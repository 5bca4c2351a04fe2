package minibatch

import (
	"github.com/optcert/optcert/internal/dynamics/steprule"
	"github.com/optcert/optcert/internal/fault"
	"github.com/optcert/optcert/pkg/control"
)

// Stepper applies any optimizer to a vector of parameters θ, in place. As in
// PyTorch, θ is the point where the next gradient is taken.
type Stepper[T float32 | float64] struct {
	rule       *steprule.Rule
	state, old steprule.State[T]
}

// NewStepper starts the optimizer at rest at theta, which it keeps and updates.
func NewStepper[T float32 | float64](o control.Optimizer, theta []T) (*Stepper[T], error) {
	r, err := steprule.New(o)
	if err != nil {
		return nil, err
	}
	return &Stepper[T]{r, steprule.AtRest(r, theta), steprule.Scratch[T](r, len(theta))}, nil
}

func (s *Stepper[T]) parameters() int {
	if s == nil || s.rule == nil {
		return 0
	}
	return len(s.state[0])
}

// Step updates θ with the gradient at θ.
func (s *Stepper[T]) Step(gradient []T) error {
	if n := s.parameters(); len(gradient) != n {
		return fault.Input("the gradient has %d values; it must have %d, one for each parameter", len(gradient), n)
	}
	return s.StepRange(0, gradient)
}

// updateChunk is so few weights that all passes over them stay in the first-level cache.
const updateChunk = 1024

// StepRange updates only the len(gradient) parameters that start at from.
// Goroutines may step ranges that do not overlap at the same time.
func (s *Stepper[T]) StepRange(from int, gradient []T) error {
	if n := s.parameters(); from < 0 || from > n-len(gradient) {
		return fault.Input("%d values from index %d do not fit the %d parameters", len(gradient), from, n)
	}
	for done := 0; done < len(gradient); done += updateChunk {
		s.state.Step(s.rule, from+done, gradient[done:min(done+updateChunk, len(gradient))], s.old)
	}
	return nil
}
