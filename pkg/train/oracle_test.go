package train

import (
	"math"
	"math/rand/v2"
	"testing"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/mat"
)

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

// A problem is data with a plain float64 network that shares no code with the package.
type problem struct {
	x, y  *mat.Dense
	data  *Data
	model Model
}

// newProblem has Gaussian values, and a third of its inputs at zero.
func newProblem(samples, inputs, outputs int, m Model) problem {
	random := rand.New(rand.NewPCG(uint64(samples), uint64(inputs)))
	p := problem{x: mat.NewDense(samples, inputs, nil), y: mat.NewDense(samples, outputs, nil), model: m}
	p.x.Apply(func(int, int, float64) float64 { return random.NormFloat64() * float64(min(1, random.IntN(3))) }, p.x)
	p.y.Apply(func(int, int, float64) float64 { return random.NormFloat64() }, p.y)
	p.data = must(NewData(p.x, p.y))
	return p
}

func (p problem) predict(theta []float64, sample int) []float64 {
	a := p.x.RawRowView(sample)
	for k := range len(p.model.Hidden) + 1 {
		z := make([]float64, p.y.RawMatrix().Cols)
		if k < len(p.model.Hidden) {
			z = make([]float64, p.model.Hidden[k])
		}
		for j := range z {
			z[j], theta = floats.Dot(a, theta[:len(a)]), theta[len(a):]
		}
		if len(p.model.Hidden) > 0 || p.model.Intercept {
			floats.Add(z, theta[:len(z)])
			theta = theta[len(z):]
		}
		for j := 0; k < len(p.model.Hidden) && j < len(z); j++ {
			z[j] = max(z[j], 0)
		}
		a = z
	}
	return a
}

func (p problem) loss(theta []float64) (loss float64) {
	samples, _ := p.x.Dims()
	for i := range samples {
		loss += math.Pow(floats.Distance(p.predict(theta, i), p.y.RawRowView(i), 2), 2) / float64(2*samples)
	}
	return loss
}

// slope is a central difference of f along one parameter.
func slope(f func([]float64) float64, theta []float64, i int) float64 {
	const h = 1e-7
	old := theta[i]
	defer func() { theta[i] = old }()
	theta[i] = old + h
	above := f(theta)
	theta[i] = old - h
	return (above - f(theta)) / (2 * h)
}

// near compares vectors relative to the largest wanted value.
func near(t *testing.T, what string, got, want []float64, tol float64) {
	t.Helper()
	size := floats.Norm(want, math.Inf(1))
	if off := floats.Distance(got, want, math.Inf(1)); !(off <= tol*size) || size == 0 || floats.HasNaN(got) {
		t.Errorf("%s: off by %.3g in values up to %.3g", what, off, size)
	}
}
