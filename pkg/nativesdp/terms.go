package nativesdp

import (
	"gonum.org/v1/gonum/blas"

	"github.com/optcert/optcert/internal/numeric/dense"
	"github.com/optcert/optcert/internal/numeric/kernel"
)

// terms holds one semidefinite block of each Fᵢ, as values at the places that
// any of them uses. Diagonal values are halved, so that for any W,
// ⟨F, W⟩ = Σ value·(W[row, col] + W[col, row]).
type terms struct {
	link
	n          int
	places     []kernel.Place
	inverse, y []float64 // S⁻¹ and Y.

	// The first terms are dense, with a row of packed each. The others are
	// sparse, costliest first, and index places.
	dense  int
	packed []float64
	sparse kernel.Sparse

	batches []batch
	vectors kernel.Sparse // The factors of the terms that are sums of outer products.
	gram    []float64     // The Schur terms of a small block, computed ahead in parallel.
}

func (t *terms) cliques(visit func([]int32, int)) { visit(t.vars, -1) }

// traceScratch is the scratch space that traces and addTerms use.
func (t *terms) traceScratch() int { return len(t.places) + t.dense }

// traces sets out to A(a).
func (t *terms) traces(w *worker, a, out []float64) {
	n, values := t.n, w.scratch[:len(t.places)]
	for k, p := range t.places {
		values[k] = a[int(p.Row)*n+int(p.Col)] + a[int(p.Col)*n+int(p.Row)]
	}
	t.contract(w, values, out)
}

// contract sets out to the product of each term with the values at the places.
func (t *terms) contract(w *worker, values, out []float64) {
	if t.dense > 0 {
		w.Gemv(blas.NoTrans, 1, dense.Of(t.dense, len(values), t.packed), values, 0, out[:t.dense])
	}
	for i := range out[t.dense:] {
		index, value := t.sparse.Row(i)
		var sum float64
		for k, p := range index {
			sum += value[k] * values[p]
		}
		out[t.dense+i] = sum
	}
}

// combine returns scale·ΣvᵢFᵢ at the places.
func (t *terms) combine(w *worker, scale float64, v []float64) []float64 {
	values := w.scratch[:len(t.places)]
	if t.dense > 0 {
		weights := w.scratch[len(values):][:t.dense]
		for i := range weights {
			weights[i] = v[t.vars[i]]
		}
		w.Gemv(blas.Trans, scale, dense.Of(t.dense, len(values), t.packed), weights, 0, values)
	} else {
		clear(values)
	}
	for i, variable := range t.vars[t.dense:] {
		index, value := t.sparse.Row(i)
		weight := scale * v[variable]
		for k, p := range index {
			values[p] += weight * value[k]
		}
	}
	return values
}

// addTerms adds scale·ΣvᵢFᵢ to a.
func (t *terms) addTerms(w *worker, scale float64, v, a []float64) {
	n, values := t.n, t.combine(w, scale, v)
	for k, p := range t.places {
		a[int(p.Row)*n+int(p.Col)] += values[k]
		a[int(p.Col)*n+int(p.Row)] += values[k]
	}
}
