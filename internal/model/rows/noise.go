package rows

import (
	"math"
	"slices"

	"gonum.org/v1/gonum/blas"
	"gonum.org/v1/gonum/blas/blas64"
	"gonum.org/v1/gonum/lapack/lapack64"

	"github.com/optcert/optcert/internal/numeric/dense"
	"github.com/optcert/optcert/internal/numeric/kernel"
)

// A symmetric matrix over the modes is packed: its lower triangle by rows, with
// the entries off the diagonal times √2, so that inner products carry over.

func packedLen(d int) int { return d * (d + 1) / 2 }

// pairIndex is the place of entry (i, l), l ≤ i, in a packed matrix.
func pairIndex(i, l int) int { return packedLen(i) + l }

// pairWeight is the factor on entry (i, l) in a packed matrix.
func pairWeight(i, l int) float64 {
	if i == l {
		return 1
	}
	return math.Sqrt2
}

// pack reads the lower triangle of a.
func pack(w []float64, a blas64.General) {
	for i := range a.Rows {
		kernel.Scale(math.Sqrt2, dense.Row(a, i)[:i], w[pairIndex(i, 0):])
		w[pairIndex(i, i)] = dense.Row(a, i)[i]
	}
}

// unpack fills both triangles of a square matrix of order n.
func unpack(w []float64, n int) blas64.General {
	a := dense.New(n, n)
	for i := range n {
		for l := range i + 1 {
			v := w[pairIndex(i, l)] / pairWeight(i, l)
			a.Data[i*n+l], a.Data[l*n+i] = v, v
		}
	}
	return a
}

func packedIdentity(d int) []float64 {
	w := make([]float64, packedLen(d))
	for i := range d {
		w[pairIndex(i, i)] = 1
	}
	return w
}

func isDiagonal(w []float64, d int) bool {
	for i := range d {
		if slices.ContainsFunc(w[pairIndex(i, 0):pairIndex(i, i)], func(v float64) bool { return v != 0 }) {
			return false
		}
	}
	return true
}

// A factor is a matrix Φ with ΦᵀΦ = 𝒩, the map W ↦ Σⱼ UⱼᵀUⱼ W UⱼᵀUⱼ on packed
// matrices. It serves one goroutine.
type factor interface {
	// size is the number of rows of Φ.
	size() int
	// gather sets t = Φw.
	gather(t, w []float64)
	// spread sets w = Φᵀt.
	spread(w, t []float64)
	// start returns a t that is not orthogonal to any Perron vector, and Φᵀt.
	start() (t, w []float64)
	// exceeds reports whether t is evidently positive, and above image.
	exceeds(t, image []float64) bool
}

// bySample is Φw = (UⱼWUⱼᵀ)ⱼ, which is never formed.
type bySample struct {
	e       *kernel.Engine
	u       blas64.General
	outputs int
	// square and chunk are scratch space, made when first needed.
	square, chunk blas64.General
}

// chunkRows is how many rows go through one matrix product.
const chunkRows = 2048

func (f *bySample) size() int { return f.u.Rows * f.outputs }

// chunks calls body on consecutive runs of whole samples, with scratch space of the same shape.
func (f *bySample) chunks(body func(first int, u, scratch blas64.General)) {
	step := min(f.u.Rows, max(1, chunkRows/f.outputs)*f.outputs)
	if f.chunk.Data == nil {
		f.chunk = dense.New(step, f.u.Cols)
	}
	for first := 0; first < f.u.Rows; first += step {
		n := min(step, f.u.Rows-first)
		body(first, kernel.View(f.u, first, 0, n, f.u.Cols), kernel.View(f.chunk, 0, 0, n, f.u.Cols))
	}
}

func (f *bySample) scratchSquare() blas64.General {
	if f.square.Data == nil {
		f.square = dense.New(f.u.Cols, f.u.Cols)
	}
	return f.square
}

// eachSample calls body with the first row of each sample among n rows, in parallel.
func (f *bySample) eachSample(n int, body func(first int)) {
	run := max(1, 64/f.outputs) * f.outputs
	f.e.For((n+run-1)/run, func(_ *kernel.Engine, i int) {
		for j := i * run; j < min(n, (i+1)*run); j += f.outputs {
			body(j)
		}
	})
}

// gather writes W as L + Lᵀ with L triangular, which halves the product UW.
func (f *bySample) gather(t, w []float64) {
	d, m := f.u.Cols, f.outputs
	diagonal := isDiagonal(w, d)
	half := make([]float64, d)
	for i := range d {
		half[i] = w[pairIndex(i, i)] / 2
		if !diagonal {
			l := dense.Row(f.scratchSquare(), i)
			kernel.Scale(1/math.Sqrt2, w[pairIndex(i, 0):pairIndex(i, i)], l)
			l[i] = half[i]
		}
	}
	f.chunks(func(first int, u, y blas64.General) {
		if !diagonal {
			f.eachSample(u.Rows, func(j int) {
				for a := j; a < j+m; a++ {
					copy(dense.Row(y, a), dense.Row(u, a))
				}
			})
			f.e.Trmm(blas.Right, blas.Lower, blas.NoTrans, 1, f.square, y)
		}
		f.eachSample(u.Rows, func(j int) {
			block := t[(first+j)*m:]
			for a := range m {
				if diagonal {
					kernel.Mul(half, dense.Row(u, j+a), dense.Row(y, j+a))
				}
				for b := range a {
					v := kernel.Dot(dense.Row(y, j+a), dense.Row(u, j+b)) + kernel.Dot(dense.Row(y, j+b), dense.Row(u, j+a))
					block[a*m+b], block[b*m+a] = v, v
				}
				block[a*m+a] = 2 * kernel.Dot(dense.Row(y, j+a), dense.Row(u, j+a))
			}
		})
	})
}

func (f *bySample) spread(w, t []float64) {
	m, sum := f.outputs, f.scratchSquare()
	f.chunks(func(first int, u, y blas64.General) {
		f.eachSample(u.Rows, func(j int) {
			block := t[(first+j)*m:]
			for a := range m {
				kernel.Scale(block[a*m], dense.Row(u, j), dense.Row(y, j+a))
				for b := 1; b < m; b++ {
					kernel.Axpy(block[a*m+b], dense.Row(u, j+b), dense.Row(y, j+a))
				}
			}
		})
		f.e.Gemmt(blas.Lower, blas.Trans, blas.NoTrans, 1, u, y, float64(min(first, 1)), sum)
	})
	pack(w, sum)
}

// start gives every sample the identity, whose image UᵀU = I costs nothing.
func (f *bySample) start() (t, w []float64) {
	t = make([]float64, f.size())
	for i := range f.u.Rows {
		t[i*f.outputs+i%f.outputs] = 1
	}
	return t, packedIdentity(f.u.Cols)
}

// exceeds tests each sample's block of t and of t − image for diagonal dominance.
func (f *bySample) exceeds(t, image []float64) bool {
	m := f.outputs
	for i := range f.u.Rows {
		var own, lead float64
		for b := range m {
			v, diff := t[i*m+b], t[i*m+b]-image[i*m+b]
			if b != i%m {
				v, diff = -math.Abs(v), -math.Abs(diff)
			}
			own, lead = own+v, lead+diff
		}
		if !(own > 0 && lead > 0) {
			return false
		}
	}
	return true
}

// compressed is a Cholesky factor of 𝒩, whose cost does not grow with the samples.
type compressed struct {
	e     *kernel.Engine
	phi   blas64.General
	modes int
}

func (f *compressed) size() int                   { return f.phi.Rows }
func (f *compressed) gather(t, w []float64)       { f.e.Gemv(blas.NoTrans, 1, f.phi, w, 0, t) }
func (f *compressed) spread(w, t []float64)       { f.e.Gemv(blas.Trans, 1, f.phi, t, 0, w) }
func (f *compressed) exceeds(_, _ []float64) bool { return false }

func (f *compressed) start() (t, w []float64) {
	t, w = make([]float64, f.size()), packedIdentity(f.modes)
	f.gather(t, w)
	f.spread(w, t)
	return t, w
}

// fourthMoment returns 𝒩 as a matrix.
func fourthMoment(e *kernel.Engine, u blas64.General, outputs int) blas64.General {
	n := packedLen(u.Cols)
	moment, phi, used := dense.New(n, n), dense.New(256, n), 0
	flush := func() {
		e.Syrk(blas.Lower, blas.Trans, 1, kernel.View(phi, 0, 0, used, n), 1, moment)
		used = 0
	}
	for a := range u.Rows {
		for b := a - a%outputs; b <= a; b++ {
			if used == phi.Rows {
				flush()
			}
			x, y, out := dense.Row(u, a), dense.Row(u, b), dense.Row(phi, used)
			weight := pairWeight(a, b)
			for i := range x {
				for l := range i {
					out[pairIndex(i, l)] = weight / math.Sqrt2 * (x[i]*y[l] + x[l]*y[i])
				}
				out[pairIndex(i, i)] = weight * x[i] * y[i]
			}
			used++
		}
	}
	flush()
	e.Mirror(blas.Lower, moment)
	return moment
}

// compress factors the semidefinite matrix moment, with pivoting.
func compress(moment blas64.General) blas64.General {
	n, top := moment.Rows, 0.0
	for i := range n {
		top = max(top, dense.Row(moment, i)[i])
	}
	a := blas64.Symmetric{Uplo: blas.Upper, N: n, Stride: n, Data: slices.Clone(moment.Data)}
	pivots := make([]int, n)
	_, rank, _ := lapack64.Pstrf(a, pivots, 0x1p-50*top, make([]float64, 2*n)) // A low rank is no failure.
	phi := dense.New(rank, n)
	for i := range rank {
		for j := i; j < n; j++ {
			dense.Row(phi, i)[pivots[j]] = a.Data[i*n+j]
		}
	}
	return phi
}
