package objective

import (
	"context"
	"math"
	"slices"

	"gonum.org/v1/gonum/diff/fd"
	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/mat"
	"gonum.org/v1/gonum/optimize"

	"github.com/optcert/optcert/internal/fault"
)

// Definition describes an objective written in Go. Its functions are called
// from several goroutines at once, and must not change z.
type Definition struct {
	// Value returns J(z), and +Inf or NaN outside the domain. It is required.
	Value func(z []float64) float64
	// Gradient writes ∇J(z) to grad. If nil, central differences are used.
	Gradient func(grad, z []float64)
	// Hessian writes ∇²J(z) to hessian. If nil, the gradient is differenced.
	Hessian func(hessian *mat.SymDense, z []float64)
	// Start is the minimiser, or a point from which descent reaches it. It is required.
	Start []float64
	// Shape holds what the user knows of J. Verdicts list it as assumed.
	Shape Shape
}

// Function is an objective written in Go.
type Function struct {
	def     Definition
	optimum []float64
	minimum float64
}

// NewFunction checks a definition, and finds its minimiser by descent from Start.
// That no other minimum is lower is the user's assumption.
func NewFunction(ctx context.Context, d Definition) (*Function, error) {
	if d.Value == nil || len(d.Start) == 0 {
		return nil, fault.Input("a function needs Value and Start")
	}
	if err := d.Shape.Validate(); err != nil {
		return nil, err
	}
	d.Shape.Proved = false
	d.Shape = d.Shape.clone()
	f := &Function{def: d, optimum: slices.Clone(d.Start), minimum: d.Value(d.Start)}
	if math.IsNaN(f.minimum - f.minimum) {
		return nil, fault.Input("the function is %v at Start = %v; start inside its domain", f.minimum, d.Start)
	}
	if err := f.checkGradient(); err != nil {
		return nil, err
	}
	if err := f.descend(ctx); err != nil {
		return nil, err
	}
	return f, nil
}

// checkGradient compares the user's gradient with differences beside Start,
// since at a minimiser a wrong sign or factor would not show.
func (f *Function) checkGradient() error {
	if f.def.Gradient == nil {
		return nil
	}
	z := slices.Clone(f.optimum)
	for i := range z {
		z[i] += 1e-2 * (1 + math.Abs(z[i])) / float64(2+i%3)
	}
	if value := f.value(z); math.IsInf(value, 1) {
		return nil
	}
	given, fine := make([]float64, len(z)), make([]float64, len(z))
	f.def.Gradient(given, z)
	f.differences(fine, z)
	coarse := fd.Gradient(nil, f.value, z, &fd.Settings{Formula: fd.Central, Step: 1e-4})
	// The two step sizes disagree by about the error of the differences.
	slack := 1e-3*floats.Norm(fine, 2) + 10*floats.Distance(fine, coarse, 2)
	if floats.HasNaN(given) || floats.Distance(given, fine, 2) > slack {
		return fault.Input("Gradient gives %.6g at %.6g, but differences of Value give %.6g", given, z, fine)
	}
	return nil
}

// descend moves the optimum downhill from Start until it is a minimum.
func (f *Function) descend(ctx context.Context) error {
	problem := optimize.Problem{
		Func: f.value, Grad: f.gradient,
		Status: func() (optimize.Status, error) { return optimize.NotTerminated, ctx.Err() },
	}
	settings := &optimize.Settings{MajorIterations: 10000, Converger: &optimize.FunctionConverge{Relative: epsilon, Iterations: 10}}
	start := f.minimum
	// Bisection keeps the quasi-Newton model sound, and backtracking goes on where it
	// stops. Rounding ends most searches with an error, so the point is judged below.
	for _, search := range []optimize.Linesearcher{&optimize.Bisection{}, &optimize.Backtracking{}} {
		result, _ := optimize.Minimize(problem, f.optimum, settings, &optimize.BFGS{Linesearcher: search})
		if err := ctx.Err(); err != nil {
			return err
		}
		if result != nil && result.F < f.minimum {
			f.optimum, f.minimum = result.X, result.F
		}
	}
	grad := make([]float64, f.Dim())
	f.gradient(grad, f.optimum)
	lo, hi := eigenRange(f.Hessian(f.optimum))
	// |∇J|²/2λmax is what one more gradient step would gain.
	gain, scale := floats.Dot(grad, grad), math.Abs(start)+math.Abs(f.minimum)+epsilon
	if math.IsInf(hi, 0) || lo < -1e-4*math.Abs(hi)-1e-8 || !(gain <= 1e-10*scale*max(hi, 0)+1e-24) {
		return fault.Input("descent from Start found no minimum: it stopped at %.6g, with gradient %.3g and curvature from %.3g to %.3g; the function must be smooth and bounded below",
			f.optimum, grad, lo, hi)
	}
	return nil
}

func (f *Function) value(z []float64) float64 {
	if j := f.def.Value(z); !math.IsNaN(j) {
		return j
	}
	return math.Inf(1)
}

func (f *Function) gradient(grad, z []float64) {
	if f.def.Gradient != nil {
		f.def.Gradient(grad, z)
		return
	}
	f.differences(grad, z)
}

// differences takes central differences with steps that grow with |zᵢ|, since
// noisy paths can go far.
func (f *Function) differences(grad, z []float64) {
	x := slices.Clone(z)
	for i, zi := range z {
		step := fd.Central.Step * max(1, math.Abs(zi))
		x[i] = zi + step
		above := f.value(x)
		x[i] = zi - step
		grad[i] = (above - f.value(x)) / (2 * step)
		x[i] = zi
	}
}

// Dim implements [Objective].
func (f *Function) Dim() int { return len(orZero(f).optimum) }

// Optimum implements [Objective].
func (f *Function) Optimum() (z []float64, value float64) {
	return slices.Clone(orZero(f).optimum), orZero(f).minimum
}

// Gap implements [Objective].
func (f *Function) Gap(z, grad []float64) float64 {
	if !fits(f.Dim(), z, grad) {
		return math.NaN()
	}
	h := f.value(z) - f.minimum
	if grad != nil && !math.IsInf(h, 1) {
		f.gradient(grad, z)
	}
	if h < 0 && h > -1e-9*max(1, math.Abs(f.minimum)) {
		return 0 // The optimum is found only to rounding.
	}
	return h
}

// Hessian implements [Objective].
func (f *Function) Hessian(z []float64) *mat.SymDense {
	if !fits(f.Dim(), z, nil) || math.IsInf(f.value(z), 1) {
		return nil
	}
	n := f.Dim()
	hessian := mat.NewSymDense(n, nil)
	if f.def.Hessian != nil {
		f.def.Hessian(hessian, z)
		return hessian
	}
	jacobian := mat.NewDense(n, n, nil)
	fd.Jacobian(jacobian, f.gradient, z, &fd.JacobianSettings{Formula: fd.Central, Step: 1e-4 * max(1, floats.Norm(z, math.Inf(1)))})
	for i := range n {
		for j := i; j < n; j++ {
			hessian.SetSym(i, j, (jacobian.At(i, j)+jacobian.At(j, i))/2)
		}
	}
	return hessian
}

// Shape implements [Objective].
func (f *Function) Shape() Shape { return orZero(f).def.Shape }
