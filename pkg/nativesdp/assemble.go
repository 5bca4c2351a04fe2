package nativesdp

import (
	"gonum.org/v1/gonum/blas"

	"github.com/optcert/optcert/internal/numeric/dense"
	"github.com/optcert/optcert/internal/numeric/kernel"
)

// lanes is the width of a batch of factored terms.
const lanes = kernel.Lanes

// A batch is a run of terms whose Schur columns are computed together. First
// Wᵢ = S⁻¹FᵢY is evaluated at the places that this and later terms use, with
// the batch's terms side by side. Then each later term is a row that multiplies
// that table.
type batch struct {
	lo, hi int
	places int // How many are needed. Later terms use earlier places.
	rank   int // The most outer products in a factored term, or 0 to multiply in full.
	// From this row on, terms.vectors holds for each outer product uv' the u of
	// every lane, and then the v. Rows that a lane does not need are empty.
	vectors int
}

func (b batch) width() int {
	if b.rank > 0 {
		return lanes
	}
	return b.hi - b.lo
}

// batchScratch is the scratch space that a batch uses.
func (t *terms) batchScratch(b batch) int {
	size := (b.places + len(t.vars) - b.lo) * b.width()
	if b.rank > 0 {
		return size + 2*b.rank*t.n*lanes + lanes*t.n
	}
	return size + 2*t.n*t.n*t.stack(b)
}

// stack is how many terms are multiplied at once, so that they stay in the cache.
func (t *terms) stack(b batch) int { return min(b.width(), max(1, 1<<14/(t.n*t.n))) }

// prepareSchur computes a small block's share of the Schur matrix.
func (t *terms) prepareSchur(w *worker) {
	if t.gram != nil {
		t.columns(w, t.batches[0], t.gram, w.scratch)
	}
}

func (t *terms) assemble(w *worker, m *schur) {
	if t.gram != nil {
		m.addColumns(t.vars, len(t.vars), len(t.vars), t.gram)
		return
	}
	// Batches write to different elements, so they can run at once.
	w.each(len(t.batches), func(w *worker, i int) {
		b, scratch := t.batches[i], w.scratch
		out := cut(&scratch, (len(t.vars)-b.lo)*b.width())
		t.columns(w, b, out, scratch)
		m.addColumns(t.vars[b.lo:], b.hi-b.lo, b.width(), out)
	})
}

// columns sets out[j − lo, i − lo] = ⟨Fⱼ, Wᵢ⟩ for i in the batch and j from its start on.
func (t *terms) columns(w *worker, b batch, out, scratch []float64) {
	width := b.width()
	table := cut(&scratch, b.places*width)
	if b.rank > 0 {
		t.tabulateFactored(w, b, table, scratch)
	} else {
		t.tabulateProducts(w, b, table, scratch)
	}
	if rows := t.dense - b.lo; rows > 0 {
		packed := dense.Of(rows, b.places, t.packed[b.lo*b.places:])
		w.Gemm(blas.NoTrans, blas.NoTrans, 1, packed, dense.Of(b.places, width, table), 0, dense.Of(rows, width, out))
		out = out[rows*width:]
	}
	if t.dense < len(t.vars) {
		lo, hi := max(0, b.lo-t.dense), len(t.vars)-t.dense
		w.SparseMul(t.sparse.Rows(lo, hi), dense.Of(b.places, width, table), kernel.Set, dense.Of(hi-lo, width, out))
	}
}

// tabulateProducts forms each Wᵢ in full. Terms are interleaved by row, so that
// one product multiplies them all by Y, and another by S⁻¹.
func (t *terms) tabulateProducts(w *worker, b batch, table, scratch []float64) {
	n, width, stack := t.n, b.width(), t.stack(b)
	for lo := b.lo; lo < b.hi; lo += stack {
		count := min(stack, b.hi-lo)
		stride := count * n
		f, fy := scratch[:n*stride], scratch[n*stride:2*n*stride]
		if first := t.sparse.First; lo >= t.dense && 24*int(first[lo+count-t.dense]-first[lo-t.dense]) < n*stride {
			clear(fy)
			for i := range count {
				t.addTimesY(lo+i, fy[i*n:], stride)
			}
		} else {
			clear(f)
			for i := range count {
				t.expand(lo+i, f[i*n:], stride)
			}
			w.Gemm(blas.NoTrans, blas.NoTrans, 1, dense.Of(stride, n, f), square(n, t.y), 0, dense.Of(stride, n, fy))
		}
		w.Gemm(blas.NoTrans, blas.NoTrans, 1, square(n, t.inverse), dense.Of(n, stride, fy), 0, dense.Of(n, stride, f))
		for k, p := range t.places[:b.places] {
			below, above := int(p.Row)*stride+int(p.Col), int(p.Col)*stride+int(p.Row)
			row := table[k*width+lo-b.lo:][:count]
			for i := range row {
				row[i] = f[below+i*n] + f[above+i*n]
			}
		}
	}
}

// addTimesY adds the sparse term i times Y to a matrix with the given stride.
func (t *terms) addTimesY(i int, a []float64, stride int) {
	index, values := t.sparse.Row(i - t.dense)
	for k, at := range index {
		row, col := int(t.places[at].Row), int(t.places[at].Col)
		kernel.Axpy(values[k], t.y[col*t.n:][:t.n], a[row*stride:])
		kernel.Axpy(values[k], t.y[row*t.n:][:t.n], a[col*stride:])
	}
}

// expand adds term i to a matrix with the given stride.
func (t *terms) expand(i int, a []float64, stride int) {
	if i < t.dense {
		values := t.packed[i*len(t.places):][:len(t.places)]
		for k, p := range t.places {
			a[int(p.Row)*stride+int(p.Col)] = values[k]
			a[int(p.Col)*stride+int(p.Row)] += values[k]
		}
		return
	}
	index, values := t.sparse.Row(i - t.dense)
	for k, at := range index {
		p := t.places[at]
		a[int(p.Row)*stride+int(p.Col)] = values[k]
		a[int(p.Col)*stride+int(p.Row)] += values[k]
	}
}

// tabulateFactored evaluates Wᵢ = Σ (S⁻¹u)(Yv)' only at the places.
func (t *terms) tabulateFactored(w *worker, b batch, table, scratch []float64) {
	n, stride := t.n, 2*b.rank*lanes
	vectors, rows := dense.Of(n, stride, cut(&scratch, n*stride)), dense.Of(lanes, n, scratch)
	for q := range 2 * b.rank {
		matrix := t.inverse
		if q%2 == 1 {
			matrix = t.y
		}
		first := b.vectors + q*lanes
		w.SparseMul(t.vectors.Rows(first, first+lanes), square(n, matrix), kernel.Set, rows)
		w.Transpose(kernel.View(vectors, 0, q*lanes, n, lanes), rows)
	}
	w.SampleOuter(t.places[:b.places], vectors, table)
}
