package control

import (
	"cmp"
	"fmt"
	"math"
	"math/cmplx"
	"slices"
	"sync"

	"gonum.org/v1/gonum/blas/blas64"
	"gonum.org/v1/gonum/mat"

	"github.com/optcert/optcert/internal/fault"
	"github.com/optcert/optcert/internal/numeric/dense"
	"github.com/optcert/optcert/internal/numeric/valid"
)

// Continuous is the sampling time of a continuous-time system.
const Continuous = 0

// System is a linear time-invariant system. It is immutable, and can be shared
// between goroutines. It keeps the form that it was given in, and derives the
// other when first needed. Common poles and zeros are never cancelled.
type System struct {
	dt              float64
	inputs, outputs int
	// hasStates is true if the caller chose the state's coordinates.
	hasStates bool
	states    func() (stateSpace, error)
	factors   func() (factored, error)
}

// stateSpace holds matrices that nothing may overwrite. A static gain has no states.
type stateSpace struct{ a, b, c, d blas64.General }

func fromStates(s stateSpace, dt float64) *System {
	return &System{
		dt: dt, inputs: s.d.Cols, outputs: s.d.Rows, hasStates: true,
		states:  func() (stateSpace, error) { return s, nil },
		factors: sync.OnceValues(func() (factored, error) { return s.factor(dt > 0) }),
	}
}

func fromFactors(f factored, dt float64) (*System, error) {
	if n := max(len(f.zeros), len(f.poles)); n > MaxStates {
		return nil, fault.Input("the system has order %d; at most %d is allowed", n, MaxStates)
	}
	if !valid.Finite(f.gain) {
		return nil, fault.Input("the system's gain is %v; it must be finite", f.gain)
	}
	if f.gain == 0 {
		f.zeros = nil
	}
	return &System{
		dt: dt, inputs: 1, outputs: 1, factors: func() (factored, error) { return f, nil },
		states: sync.OnceValues(func() (stateSpace, error) {
			if len(f.zeros) > len(f.poles) {
				return stateSpace{}, fault.Input("the system has %d zeros and %d poles; one with more zeros than poles has no state-space form", len(f.zeros), len(f.poles))
			}
			return f.realize(origin(dt > 0)), nil
		}),
	}, nil
}

// origin is the value of s or z at frequency 0. Roots are measured from it, which
// keeps the digits of slow discrete modes.
func origin(discrete bool) float64 {
	if discrete {
		return 1
	}
	return 0
}

func checkSampling(dt float64) error {
	if !(dt >= 0) || math.IsInf(dt, 0) {
		return fault.Input("sampling time is %v; it must be positive and finite, or 0 for continuous time", dt)
	}
	return nil
}

// StateSpace is dx/dt = Ax + Bu, y = Cx + Du if dt is [Continuous], and otherwise
// x⁺ = Ax + Bu with sampling time dt. A nil D is zero.
func StateSpace(a, b, c, d mat.Matrix, dt float64) (*System, error) {
	s, err := stateSpace{}, checkSampling(dt)
	if err != nil {
		return nil, err
	}
	if s.a, err = readSquare("A", a); err != nil {
		return nil, err
	}
	if s.b, err = readMatrix("B", b, s.a.Rows, anySize); err != nil {
		return nil, err
	}
	if s.c, err = readMatrix("C", c, anySize, s.a.Rows); err != nil {
		return nil, err
	}
	if !valid.Matrix(d) {
		s.d = dense.New(s.c.Rows, s.b.Cols)
	} else if s.d, err = readMatrix("D", d, s.c.Rows, s.b.Cols); err != nil {
		return nil, err
	}
	return fromStates(s, dt), nil
}

// TransferFunction is num/den, with coefficients from the highest power down: of s
// if dt is [Continuous], and otherwise of z.
func TransferFunction(num, den []float64, dt float64) (*System, error) {
	if err := checkSampling(dt); err != nil {
		return nil, err
	}
	zeros, top, err := readPolynomial("numerator", num, dt > 0)
	if err != nil {
		return nil, err
	}
	poles, bottom, err := readPolynomial("denominator", den, dt > 0)
	if err != nil {
		return nil, err
	}
	if bottom == 0 {
		return nil, fault.Input("the denominator is zero; it needs a nonzero coefficient")
	}
	return fromFactors(factored{zeros, poles, top / bottom}, dt)
}

// ZeroPoleGain is gain·Π(s − zeros)/Π(s − poles), or the same in z if dt is
// positive. Each complex root needs its conjugate.
func ZeroPoleGain(zeros, poles []complex128, gain, dt float64) (*System, error) {
	if err := checkSampling(dt); err != nil {
		return nil, err
	}
	s, err := fromFactors(factored{zeros: slices.Clone(zeros), poles: slices.Clone(poles), gain: gain}, dt)
	if err != nil {
		return nil, err
	}
	f, _ := s.factors()
	if err := cmp.Or(pairUp(f.zeros), pairUp(f.poles)); err != nil {
		return nil, err
	}
	return s, nil
}

// pairUp makes roots that are real or conjugate up to rounding exactly so.
func pairUp(roots []complex128) error {
	for i := 0; i < len(roots); i++ {
		r := roots[i]
		slack := 1e-12 * taxicab(r)
		if !valid.Finite(slack) {
			return fault.Input("a pole or zero is %v; each must be finite", r)
		}
		if math.Abs(imag(r)) <= slack {
			roots[i] = complex(real(r), 0)
			continue
		}
		j := slices.IndexFunc(roots[i+1:], func(z complex128) bool { return taxicab(z-cmplx.Conj(r)) <= slack })
		if j < 0 {
			return fault.Input("the root %s has no conjugate; a real system needs both", formatRoot(r))
		}
		i++
		roots[i+j] = roots[i]
		roots[i] = cmplx.Conj(r)
	}
	return nil
}

func (s *System) check() error {
	if s == nil || s.states == nil {
		return fault.Input("the system is empty; make one with StateSpace, TransferFunction or ZeroPoleGain")
	}
	return nil
}

func (s *System) stateForm() (stateSpace, error) {
	if err := s.check(); err != nil {
		return stateSpace{}, err
	}
	return s.states()
}

// scalarForm returns the roots of a system with one input and one output.
func (s *System) scalarForm() (factored, error) {
	if err := s.check(); err != nil {
		return factored{}, err
	}
	if s.inputs != 1 || s.outputs != 1 {
		return factored{}, fault.Input("the system has %d inputs and %d outputs, but this needs one of each; choose them with Channel", s.inputs, s.outputs)
	}
	return s.factors()
}

// SamplingTime is the time between samples, or [Continuous].
func (s *System) SamplingTime() float64 {
	if s == nil {
		return Continuous
	}
	return s.dt
}

// Size returns the numbers of outputs and inputs.
func (s *System) Size() (outputs, inputs int) {
	if s == nil {
		return 0, 0
	}
	return s.outputs, s.inputs
}

// Matrices returns copies of A, B, C and D. For a static gain the first three are empty.
func (s *System) Matrices() (a, b, c, d *mat.Dense, err error) {
	m, err := s.stateForm()
	if err != nil {
		return nil, nil, nil, nil, err
	}
	if d = asDense(dense.Clone(m.d)); m.a.Rows == 0 {
		return &mat.Dense{}, &mat.Dense{}, &mat.Dense{}, d, nil
	}
	return asDense(dense.Clone(m.a)), asDense(dense.Clone(m.b)), asDense(dense.Clone(m.c)), d, nil
}

// Coefficients returns the transfer function, from the highest power down. The denominator is monic.
func (s *System) Coefficients() (num, den []float64, err error) {
	f, err := s.scalarForm()
	if err != nil {
		return nil, nil, err
	}
	return expand(f.zeros, f.gain), expand(f.poles, 1), nil
}

// Channel is the system from one input to one output, counted from 0.
func (s *System) Channel(output, input int) (*System, error) {
	m, err := s.stateForm()
	if err != nil {
		return nil, err
	}
	if output < 0 || output >= s.outputs || input < 0 || input >= s.inputs {
		return nil, fault.Input("there is no channel from input %d to output %d; inputs run from 0 to %d and outputs from 0 to %d", input, output, s.inputs-1, s.outputs-1)
	}
	n := m.a.Rows
	return fromStates(stateSpace{m.a, cut(m.b, 0, input, n, 1), cut(m.c, output, 0, 1, n), cut(m.d, output, input, 1, 1)}, s.dt), nil
}

// Poles returns the poles, ordered by real part.
func (s *System) Poles() ([]complex128, error) {
	if err := s.check(); err != nil {
		return nil, err
	}
	f, err := s.factors()
	return sortRoots(slices.Clone(f.poles)), err
}

// Zeros returns the finite zeros of a system with one input and one output, ordered by real part.
func (s *System) Zeros() ([]complex128, error) {
	f, err := s.scalarForm()
	return sortRoots(slices.Clone(f.zeros)), err
}

// Stable reports whether every pole lies inside the left half-plane or the unit
// circle, by more than its own rounding.
func (s *System) Stable() (bool, error) {
	poles, err := s.Poles()
	return err == nil && allStable(poles, s.dt > 0), err
}

// String gives the transfer function's coefficients, or the size of a system with several channels.
func (s *System) String() string {
	if err := s.check(); err != nil {
		return "empty system"
	}
	when := "continuous time"
	if s.dt > 0 {
		when = fmt.Sprintf("sampling time %g", s.dt)
	}
	if num, den, err := s.Coefficients(); err == nil {
		return fmt.Sprintf("%.6g / %.6g, %s", num, den, when)
	}
	return fmt.Sprintf("%d inputs, %d outputs, %s", s.inputs, s.outputs, when)
}
