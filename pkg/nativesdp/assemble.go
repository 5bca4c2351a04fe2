package nativesdp

import (
	"gonum.org/v1/gonum/blas"
)

// lanes is the width of a batch of factored terms: one vector register.
const lanes = 8

// A batch is a run of terms whose Schur columns are computed together. First
// Wᵢ = S⁻¹FᵢY is evaluated at the places that this and later terms use, with
// the batch's terms side by side. Then each later term is a row that multiplies
// that table.
type batch struct {
	lo, hi int
	places int // How many are needed. Later terms use earlier places.
	rank   int // The most outer products in a factored term, or 0 to multiply in full.
}

func (b batch) width() int {
	if b.rank > 0 {
		return lanes
	}
	return b.hi - b.lo
}

// factors holds terms as sums of outer products uv'. Then S⁻¹FY = Σ (S⁻¹u)(Yv)'.
type factors struct {
	vectors sparseRows
	first   []int32 // Term i has pairs[first[i]:first[i+1]].
	pairs   [][2]int32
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
	t.target = m
	w.share(len(t.batches), (*assembly)(t))
}

type assembly terms

func (a *assembly) do(w *worker, i int) {
	t, scratch := (*terms)(a), w.scratch
	b := t.batches[i]
	out := cut(&scratch, (len(t.vars)-b.lo)*b.width())
	t.columns(w, b, out, scratch)
	t.target.addColumns(t.vars[b.lo:], b.hi-b.lo, b.width(), out)
}

// columns sets out[j − lo, i − lo] = ⟨Fⱼ, Wᵢ⟩ for i in the batch and j from its start on.
func (t *terms) columns(w *worker, b batch, out, scratch []float64) {
	width := b.width()
	table := cut(&scratch, b.places*width)
	if b.rank > 0 {
		t.tabulateFactored(b, table, scratch)
	} else {
		t.tabulateProducts(w, b, table, scratch)
	}
	if rows := t.dense - b.lo; rows > 0 {
		packed := general(rows, b.places, t.packed[b.lo*b.places:])
		w.Gemm(blas.NoTrans, blas.NoTrans, 1, packed, general(b.places, width, table), 0, general(rows, width, out))
		out = out[rows*width:]
	}
	if t.dense < len(t.vars) {
		t.sparse.multiply(max(0, b.lo-t.dense), len(t.vars)-t.dense, width, table, out)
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
		clear(f)
		for i := range count {
			t.expand(lo+i, f[i*n:], stride)
		}
		w.Gemm(blas.NoTrans, blas.NoTrans, 1, general(stride, n, f), square(n, t.y), 0, general(stride, n, fy))
		w.Gemm(blas.NoTrans, blas.NoTrans, 1, square(n, t.inverse), general(n, stride, fy), 0, general(n, stride, f))
		for k, p := range t.places[:b.places] {
			below, above := int(p.row)*stride+int(p.col), int(p.col)*stride+int(p.row)
			row := table[k*width+lo-b.lo:][:count]
			for i := range row {
				row[i] = f[below+i*n] + f[above+i*n]
			}
		}
	}
}

// expand adds term i to a matrix with the given stride.
func (t *terms) expand(i int, a []float64, stride int) {
	if i < t.dense {
		values := t.packed[i*len(t.places):][:len(t.places)]
		for k, p := range t.places {
			a[int(p.row)*stride+int(p.col)] = values[k]
			a[int(p.col)*stride+int(p.row)] += values[k]
		}
		return
	}
	index, values := t.sparse.row(i - t.dense)
	for k, at := range index {
		p := t.places[at]
		a[int(p.row)*stride+int(p.col)] = values[k]
		a[int(p.col)*stride+int(p.row)] += values[k]
	}
}

// tabulateFactored evaluates Wᵢ = Σ (S⁻¹u)(Yv)' only at the places.
func (t *terms) tabulateFactored(b batch, table, scratch []float64) {
	n, f := t.n, t.factors
	// Row r of vectors holds, for each outer product, the lanes of S⁻¹u and then of Yv.
	stride := 2 * b.rank * lanes
	vectors, rows := cut(&scratch, n*stride), cut(&scratch, lanes*n)
	for q := range b.rank {
		for side, matrix := range [2][]float64{t.inverse, t.y} {
			for lane := range lanes {
				row := rows[lane*n:][:n]
				if i := b.lo + lane; i < b.hi && int(f.first[i])+q < int(f.first[i+1]) {
					u := int(f.pairs[int(f.first[i])+q][side])
					f.vectors.multiply(u, u+1, n, matrix, row)
				} else {
					clear(row)
				}
				for r, v := range row {
					vectors[r*stride+(2*q+side)*lanes+lane] = v
				}
			}
		}
	}
	for k, p := range t.places[:b.places] {
		out := (*[lanes]float64)(table[k*lanes:])
		*out = [lanes]float64{}
		for q := 0; q < stride; q += 2 * lanes {
			r := (*[2 * lanes]float64)(vectors[int(p.row)*stride+q:])
			c := (*[2 * lanes]float64)(vectors[int(p.col)*stride+q:])
			for l := range out {
				out[l] += r[l]*c[lanes+l] + c[l]*r[lanes+l]
			}
		}
	}
}
