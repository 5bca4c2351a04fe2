package dd

import (
	"math"
	"slices"
)

// Vector is a list of double-doubles.
type Vector []Float

// VectorOf converts float64 values.
func VectorOf(values []float64) Vector {
	v := make(Vector, len(values))
	v.SetFloats(values)
	return v
}

// SetFloats overwrites v with float64 values.
func (v Vector) SetFloats(values []float64) {
	for i, x := range values {
		v[i] = Of(x)
	}
}

// Dot returns v·w.
func (v Vector) Dot(w Vector) Float {
	var sum Float
	for i, x := range v {
		sum = sum.Add(x.Mul(w[i]))
	}
	return sum
}

// AddScaled adds alpha·w to v.
func (v Vector) AddScaled(alpha Float, w Vector) {
	if alpha.Hi == 0 { // Many matrices are diagonal or triangular.
		return
	}
	for i, x := range w {
		v[i] = v[i].Add(alpha.Mul(x))
	}
}

// Scale multiplies v by alpha.
func (v Vector) Scale(alpha Float) {
	for i, x := range v {
		v[i] = x.Mul(alpha)
	}
}

// Matrix is a dense matrix, stored by rows. The receiver of a product must not
// be one of its factors.
type Matrix struct {
	Rows, Cols int
	Data       Vector
}

// NewMatrix returns a zero matrix.
func NewMatrix(rows, cols int) Matrix { return Matrix{rows, cols, make(Vector, rows*cols)} }

// Clone returns a copy.
func (m Matrix) Clone() Matrix { return Matrix{m.Rows, m.Cols, slices.Clone(m.Data)} }

// At returns an element.
func (m Matrix) At(i, j int) Float { return m.Data[i*m.Cols+j] }

// Set overwrites an element.
func (m Matrix) Set(i, j int, x Float) { m.Data[i*m.Cols+j] = x }

// Row returns row i, sharing its storage.
func (m Matrix) Row(i int) Vector { return m.Data[i*m.Cols : (i+1)*m.Cols] }

// SetIdentity overwrites a square matrix with I.
func (m Matrix) SetIdentity() {
	clear(m.Data)
	m.Shift(1)
}

// Mul sets m = a·b.
func (m Matrix) Mul(a, b Matrix) {
	clear(m.Data)
	for i := range a.Rows {
		for l, x := range a.Row(i) {
			m.Row(i).AddScaled(x, b.Row(l))
		}
	}
}

// MatMul returns a·b.
func MatMul(a, b Matrix) Matrix {
	m := NewMatrix(a.Rows, b.Cols)
	m.Mul(a, b)
	return m
}

// T returns a transposed copy.
func (m Matrix) T() Matrix {
	t := NewMatrix(m.Cols, m.Rows)
	for i := range m.Rows {
		for j, x := range m.Row(i) {
			t.Set(j, i, x)
		}
	}
	return t
}

// Transpose transposes a square matrix in place.
func (m Matrix) Transpose() {
	for i := range m.Rows {
		for j := range i {
			x := m.At(i, j)
			m.Set(i, j, m.At(j, i))
			m.Set(j, i, x)
		}
	}
}

// Add adds alpha·b to m, and returns m.
func (m Matrix) Add(alpha float64, b Matrix) Matrix {
	for i, x := range b.Data {
		m.Data[i] = m.Data[i].Add(x.Scale(alpha))
	}
	return m
}

// Shift adds alpha·I to a square matrix, and returns it.
func (m Matrix) Shift(alpha float64) Matrix {
	for i := range m.Rows {
		m.Set(i, i, m.At(i, i).Add(Of(alpha)))
	}
	return m
}

// Symmetrize sets a square matrix to (m + mᵀ)/2.
func (m Matrix) Symmetrize() {
	for i := range m.Rows {
		for j := range i {
			x := m.At(i, j).Add(m.At(j, i)).Scale(0.5)
			m.Set(i, j, x)
			m.Set(j, i, x)
		}
	}
}

// Size is the sum of the entries' magnitudes.
func (m Matrix) Size() (sum float64) {
	for _, x := range m.Data {
		sum += math.Abs(x.Hi)
	}
	return sum
}

// Form returns vᵀ·m·v.
func (m Matrix) Form(v Vector) Float {
	var sum Float
	for i, x := range v {
		sum = sum.Add(x.Mul(m.Row(i).Dot(v)))
	}
	return sum
}

// Cholesky overwrites a symmetric matrix, read from its upper triangle, with
// the upper triangular R of RᵀR. It reports whether m was positive definite.
func (m Matrix) Cholesky() bool {
	for i := range m.Rows {
		row := m.Row(i)
		if !(row[i].Hi > 0) || math.IsInf(row[i].Hi, 0) {
			return false
		}
		clear(row[:i])
		row[i:].Scale(Of(1).Div(row[i].Sqrt()))
		for j := i + 1; j < m.Rows; j++ {
			m.Row(j)[j:].AddScaled(row[j].Neg(), row[j:])
		}
	}
	return true
}

// DivideRight sets m = m·r⁻¹ for an upper triangular r.
func (m Matrix) DivideRight(r Matrix) {
	for j := range r.Rows {
		inverse := Of(1).Div(r.At(j, j))
		for i := range m.Rows {
			row := m.Row(i)
			row[j] = row[j].Mul(inverse)
			row[j+1:].AddScaled(row[j].Neg(), r.Row(j)[j+1:])
		}
	}
}

// Solve overwrites b with m⁻¹b, by elimination with row pivoting, and destroys
// m. It reports whether every pivot was finite and not zero.
func (m Matrix) Solve(b Matrix) bool {
	n := m.Rows
	for j := range n {
		best := j
		for i := j + 1; i < n; i++ {
			if math.Abs(m.At(i, j).Hi) > math.Abs(m.At(best, j).Hi) {
				best = i
			}
		}
		m.swapRows(j, best)
		b.swapRows(j, best)
		pivot := m.At(j, j)
		if size := math.Abs(pivot.Hi); !(size > 0) || math.IsInf(size, 0) {
			return false
		}
		inverse := Of(1).Div(pivot)
		m.Row(j)[j+1:].Scale(inverse)
		b.Row(j).Scale(inverse)
		for i := j + 1; i < n; i++ {
			factor := m.At(i, j).Neg()
			m.Row(i)[j+1:].AddScaled(factor, m.Row(j)[j+1:])
			b.Row(i).AddScaled(factor, b.Row(j))
		}
	}
	for j := n - 1; j > 0; j-- {
		for i := range j {
			b.Row(i).AddScaled(m.At(i, j).Neg(), b.Row(j))
		}
	}
	return true
}

func (m Matrix) swapRows(i, j int) {
	a, b := m.Row(i), m.Row(j)
	for l := range a {
		a[l], b[l] = b[l], a[l]
	}
}
