package rows

import (
	"slices"

	"gonum.org/v1/gonum/floats"

	"github.com/optcert/optcert/internal/numeric/kernel"
)

// anderson accelerates a fixed-point iteration. Its next point is the combination of
// the latest results whose residuals cancel best.
type anderson struct {
	results, residuals [][]float64
	retractions        int
}

// extrapolate takes the result x of a step that began with the given residual, and replaces it.
func (a *anderson) extrapolate(x, residual []float64) {
	const memory, ridge = 8, 1e-10
	from := max(len(a.results)+1-memory, 0)
	a.results, a.residuals = append(a.results[from:], slices.Clone(x)), append(a.residuals[from:], residual)
	a.retractions = 0
	n := len(a.results)
	gram, weights := make([]float64, n*n), slices.Repeat([]float64{1}, n)
	for i, r := range a.residuals {
		for j := range i + 1 {
			gram[i*n+j] = kernel.Dot(r, a.residuals[j])
			gram[j*n+i] = gram[i*n+j]
		}
		gram[i*n+i] *= 1 + ridge
	}
	eliminate(gram, weights)
	kernel.Scale(1/floats.Sum(weights), weights, weights)
	combine(x, a.results, weights)
}

// retract moves an extrapolated x most of the way back to the last plain result, and the
// third time all the way. It reports false if x was that result.
func (a *anderson) retract(x []float64) bool {
	n := len(a.results)
	if n < 2 {
		return false
	}
	if a.retractions++; a.retractions < 3 {
		kernel.Axpby(0.6, a.results[n-1], 0.4, x)
		return true
	}
	copy(x, a.results[n-1])
	*a = anderson{}
	return true
}
