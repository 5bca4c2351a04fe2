package stability

import (
	"context"
	"fmt"
	"math"
	"math/rand/v2"
	"slices"

	"gonum.org/v1/gonum/floats"

	"github.com/optcert/optcert/internal/fault"
	"github.com/optcert/optcert/pkg/comparison"
	"github.com/optcert/optcert/pkg/objective"
)

// Evidence is what an objective showed on shells around its optimum. Samples
// can miss a flat direction or a spike, so it proves nothing.
type Evidence struct {
	// Points counts the samples inside the domain, and LargestGap is their largest h.
	Points     int
	LargestGap float64
	// Curvature is the largest Hessian norm seen, and FarGradient the least
	// gradient norm on the outermost shell that met the domain.
	Curvature, FarGradient float64
	// Suggests is the class that Theorem 4.1 would give if the trend of the outer
	// shells went on for ever.
	Suggests Class
}

func assumptions(shape objective.Shape) []string {
	list := []string{"J is smooth and coercive, and the minimum found is its least value"}
	if class := shape.PL.Class(); class != comparison.None {
		list = append(list, fmt.Sprintf("|∇J| ≥ μ(h) for the given μ, of class %v", class))
	}
	if shape.Curvature != nil {
		list = append(list, fmt.Sprintf("‖∇²J‖ ≤ %v", shape.Curvature))
	}
	if shape.Radius != nil {
		list = append(list, fmt.Sprintf("|z − z*| ≤ %v", shape.Radius))
	}
	if shape.Convex {
		list = append(list, "J is convex")
	}
	return list
}

// probe is what the objective shows at one point.
type probe struct {
	z                     []float64
	distance, h, gradient float64
	outward               float64 // (z − z*)ᵀ∇J.
	curvature             float64 // At most the Hessian's norm.
}

// sample tests the shape at seeded points, from 10⁻³ to 10⁶ away from the optimum.
func sample(ctx context.Context, o objective.Objective) (*Evidence, error) {
	const (
		shellsPerDecade = 4
		shells          = 9*shellsPerDecade + 1
		directions      = 16
	)
	optimum, minimum := o.Optimum()
	shape, random := o.Shape(), rand.New(rand.NewPCG(1, 2))
	unit := func() []float64 {
		u := make([]float64, len(optimum))
		for i := range u {
			u[i] = random.NormFloat64()
		}
		floats.Scale(1/floats.Norm(u, 2), u)
		return u
	}
	e := &Evidence{Suggests: NoCertificate}
	var least, sharpest []float64 // By shell: the least gradient and the largest curvature.
	regular := true               // Every point is in the domain, and J rises outward there.
	for shell := range shells {
		if err := ctx.Err(); err != nil {
			return nil, err
		}
		distance := 1e-3 * math.Pow(10, float64(shell)/shellsPerDecade)
		gradient, curvature := math.Inf(1), 0.0
		for range directions {
			p := probeAt(o, optimum, unit(), unit(), distance)
			if err := p.contradicts(shape, minimum); err != nil {
				return nil, err
			}
			if regular = regular && p.outward > 0; !math.IsInf(p.h, 1) {
				e.Points, e.LargestGap = e.Points+1, max(e.LargestGap, p.h)
				gradient, curvature = min(gradient, p.gradient), max(curvature, p.curvature)
			}
		}
		if !math.IsInf(gradient, 1) {
			e.FarGradient, e.Curvature = gradient, max(e.Curvature, curvature)
		}
		least, sharpest = append(least, gradient), append(sharpest, curvature)
	}
	// The trend is that of the last three decades.
	inner := shells - 1 - 3*shellsPerDecade
	switch growth := least[shells-1] / least[inner]; {
	case !regular || slices.Max(sharpest[inner:]) > 4*slices.Max(sharpest[:inner]):
	case growth > 4:
		e.Suggests = NSS
	case growth > 0.25:
		e.Suggests = ScNSS
	default:
		e.Suggests = INSS
	}
	return e, nil
}

// probeAt samples the point at a distance along a direction. It finds the
// curvature by power iteration from u on differences of the gradient.
func probeAt(o objective.Objective, optimum, direction, u []float64, distance float64) probe {
	n := len(optimum)
	p := probe{z: floats.AddScaledTo(make([]float64, n), optimum, distance, direction), distance: distance}
	grad, other, near := make([]float64, n), make([]float64, n), make([]float64, n)
	if p.h = o.Gap(p.z, grad); !(p.h < math.Inf(1)) || !(floats.Norm(grad, 2) < math.Inf(1)) {
		return probe{z: p.z, h: math.Inf(1)}
	}
	p.gradient, p.outward = floats.Norm(grad, 2), distance*floats.Dot(grad, direction)
	step := 1e-4 * max(1, distance)
	for range 6 {
		ahead := o.Gap(floats.AddScaledTo(near, p.z, step, u), grad)
		behind := o.Gap(floats.AddScaledTo(near, p.z, -step, u), other)
		change := floats.Distance(grad, other, 2)
		if math.IsInf(ahead+behind, 1) || !(change > 0 && change < math.Inf(1)) {
			break
		}
		p.curvature = max(p.curvature, change/(2*step))
		floats.Scale(1/change, floats.SubTo(u, grad, other))
	}
	return p
}

// contradicts returns an error if the point breaks a claim by more than finite
// differences and rounding can explain.
func (p probe) contradicts(shape objective.Shape, minimum float64) error {
	const slack = 1.01
	rounding := 1e-9 * max(1, math.Abs(minimum))
	lo, hi := max(p.h/slack-rounding, 0), p.h*slack+rounding
	refuse := func(claim, format string, args ...any) error {
		return fault.Input("%s is false: at z = %.6g, where h = %.6g, %s", claim, p.z, p.h, fmt.Sprintf(format, args...))
	}
	switch mu := shape.PL.At(p.h); {
	case math.IsInf(p.h, 1):
		return nil
	case p.h < -rounding:
		return refuse("the objective's optimum", "J is lower; start from there")
	case p.gradient*slack+rounding < min(mu, shape.PL.At(lo)):
		return refuse("Shape.PL", "the gradient's norm is %.6g, below μ(h) = %.6g", p.gradient, mu)
	case shape.Curvature != nil && p.curvature > slack*shape.Curvature.At(hi)+1e3*rounding:
		return refuse("Shape.Curvature", "the Hessian's norm is at least %.6g, above L(h) = %.6g", p.curvature, shape.Curvature.At(p.h))
	case shape.Radius != nil && p.distance > slack*shape.Radius.At(hi):
		return refuse("Shape.Radius", "the distance to the optimum is %.6g, above R(h) = %.6g", p.distance, shape.Radius.At(p.h))
	case shape.Convex && p.outward+rounding < lo:
		return refuse("Shape.Convex", "(z − z*)ᵀ∇J is %.6g, below h", p.outward)
	}
	return nil
}
