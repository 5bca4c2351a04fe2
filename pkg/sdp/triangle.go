package sdp

import (
	"math"

	"gonum.org/v1/gonum/mat"

	"github.com/optcert/optcert/internal/numeric/kernel"
)

// A triangle is a symmetric matrix held in the upper half of a square, or with
// stride 0 a diagonal one.
type triangle struct {
	n, stride int
	data      []float64
}

func (a triangle) index(e Entry) int { return min(e.Row, e.Col)*a.stride + max(e.Row, e.Col) }

// add adds scale times the entries.
func (a triangle) add(scale float64, entries []Entry) {
	for _, e := range entries {
		a.data[a.index(e)] += scale * e.Value
	}
}

// inner returns the trace of the product with the entries.
func (a triangle) inner(entries []Entry) float64 {
	var sum float64
	for _, e := range entries {
		v := e.Value * a.data[a.index(e)]
		if e.Row != e.Col {
			v *= 2
		}
		sum += v
	}
	return sum
}

// dot returns the trace of the product with b. One lower half must be zero.
func (a triangle) dot(b triangle) float64 {
	sum := kernel.Dot(a.data, b.data)
	if a.stride == 0 {
		return sum
	}
	sum *= 2
	for i := 0; i < len(a.data); i += a.n + 1 {
		sum -= a.data[i] * b.data[i]
	}
	return sum
}

// load copies the upper half of m, or only its diagonal if a is diagonal.
func (a triangle) load(m mat.Symmetric) {
	dense, isDense := m.(*mat.SymDense)
	for i := range a.n {
		switch {
		case a.stride == 0:
			a.data[i] = m.At(i, i)
		case isDense:
			raw := dense.RawSymmetric()
			copy(a.data[i*a.n+i:(i+1)*a.n], raw.Data[i*raw.Stride+i:])
		default:
			for j := i; j < a.n; j++ {
				a.data[i*a.n+j] = m.At(i, j)
			}
		}
	}
}

// rowEnd returns the column after the last that row i holds.
func (a triangle) rowEnd(i int) int {
	if a.stride == 0 {
		return i + 1
	}
	return a.n
}

// innerMagnitude is inner with the magnitude of each term.
func (a triangle) innerMagnitude(entries []Entry) float64 {
	var sum float64
	for i := range entries {
		sum += math.Abs(a.inner(entries[i : i+1]))
	}
	return sum
}

// rootDiagonal returns the square roots of the diagonal.
func (a triangle) rootDiagonal() []float64 {
	roots := make([]float64, a.n)
	for i := range roots {
		roots[i] = math.Sqrt(a.data[i*a.stride+i])
	}
	return roots
}

// update replaces each element v by f(i, j, v).
func (a triangle) update(f func(i, j int, v float64) float64) {
	for i := range a.n {
		for j := i; j < a.rowEnd(i); j++ {
			a.data[i*a.stride+j] = f(i, j, a.data[i*a.stride+j])
		}
	}
}
