package nativesdp

import (
	"gonum.org/v1/gonum/blas/blas64"
	"gonum.org/v1/gonum/mat"

	"github.com/optcert/optcert/internal/numeric/kernel"
)

// A cone is one block of the problem, with its share of the iterate (S, Y), of
// the direction (dS, dY) and of the residual R = ΣxᵢFᵢ − F₀ − S. The methods
// that take a worker are the phases of an iteration. They read the worker's
// request, add to its tally, and write traces A(W) = (⟨Fᵢ, W⟩)ᵢ to its outputs.
type cone interface {
	// cliques visits each set of variables that the cone couples. A row is
	// given by its index, and may be kept out of the Schur matrix; otherwise row is -1.
	cliques(visit func(vars []int32, row int))
	// start sets S = s/d² and Y = y·d² on the diagonal.
	start(s, y float64, d []float64)
	// resync recomputes R, with x as the request's vector.
	resync(w *worker)
	// advance moves by the request's steps and factors. Output: A(Y).
	advance(w *worker)
	// invert forms S⁻¹. Outputs: A(S⁻¹) and, unless R = 0, A(S⁻¹RY).
	invert(w *worker)
	// assemble adds ⟨Fᵢ, S⁻¹FⱼY⟩ to the Schur matrix. Cones do this one at a time.
	assemble(w *worker, m *schur)
	// predict forms the direction towards μ = 0. Output: A(S⁻¹ dS dY).
	predict(w *worker)
	// correct forms the direction towards the request's μ. Output: A(dY).
	correct(w *worker)
	// probe forms W = S⁻¹(ΣvᵢFᵢ)Y for the request's v. Output: A(W).
	probe(w *worker)
	// amend adds the request's weight times the last probe to the direction.
	amend(w *worker)
	// reach lowers the tally's steps to the longest that stay in the cone.
	reach(w *worker)
	// save keeps the iterate as it was before the request's steps.
	save(w *worker)
	// matrices returns the saved S and Y, or the current ones.
	matrices(saved bool) (s, y mat.Symmetric)
}

// A request is the input of a phase.
type request struct {
	vector       []float64 // x or a direction, in the Schur matrix's order.
	mu           float64
	weight       float64
	stepS, stepY float64
	precision    float64 // Relative, of a step length.
	feasible     bool    // R = 0.
	careful      bool    // Rounding has begun to spoil the direction.
}

// A tally is the scalar output of a phase.
type tally struct {
	product      float64 // ⟨S, Y⟩
	dual         float64 // ⟨F₀, Y⟩
	residual     float64 // ‖R‖²
	dSY          float64 // ⟨dS, Y⟩
	dSdY         float64 // ⟨dS, dY⟩
	stepS, stepY float64
	failed       bool // A matrix was not positive definite.
}

func (t *tally) add(u *tally) {
	t.product += u.product
	t.dual += u.dual
	t.residual += u.residual
	t.dSY += u.dSY
	t.dSdY += u.dSdY
	t.stepS = min(t.stepS, u.stepS)
	t.stepY = min(t.stepY, u.stepY)
	t.failed = t.failed || u.failed
}

// A worker is one thread's view of a phase.
type worker struct {
	*kernel.Engine
	*request
	tally
	outputs *[2][]float64
	scratch []float64
	team    *team
	_       [64]byte // Keeps workers off each other's cache lines.
}

// A link ties a cone's terms to the variables, and to its slots in the outputs.
type link struct {
	vars []int32
	slot int
}

func (l *link) output(w *worker, k int) []float64 {
	return w.outputs[k][l.slot : l.slot+len(l.vars)]
}

// An arena hands out slices of a few large allocations.
type arena[T any] struct {
	free  []T
	chunk int
}

func (a *arena[T]) take(n int) []T {
	if n > len(a.free) {
		a.chunk = min(max(2*a.chunk, 8*n, 64), 1<<15)
		if 4*n > a.chunk {
			return make([]T, n)
		}
		a.free = make([]T, a.chunk)
	}
	return cut(&a.free, n)
}

// cut removes the first n elements of a slice and returns them.
func cut[T any](from *[]T, n int) []T {
	head := (*from)[:n:n]
	*from = (*from)[n:]
	return head
}

func general(rows, cols int, data []float64) blas64.General {
	return blas64.General{Rows: rows, Cols: cols, Stride: cols, Data: data}
}

func square(n int, data []float64) blas64.General { return general(n, n, data) }
