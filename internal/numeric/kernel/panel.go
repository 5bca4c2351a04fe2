package kernel

// An isa is an instruction set that has kernels.
type isa int

const (
	portable isa = iota
	avx2
	avx512
	neon
)

// maxRows is the most rows in a tile on any instruction set.
const maxRows = 8

// dotCols is the number of rows of B that one call of dots takes.
const dotCols = 4

// rows returns the number of rows in a tile of the product.
func (s isa) rows() int {
	if s == avx512 || s == neon {
		return 8
	}
	return 4
}

// dotRows returns the most rows of A that one call of dots takes.
func (s isa) dotRows() int { return s.rows() / 2 }

// tileCols returns the number of columns in a tile: three vectors.
func tileCols[T Float](s isa) int {
	bytes := 32
	switch s {
	case avx512:
		bytes = 64
	case neon:
		bytes = 16
	}
	return 3 * bytes / sizeOf[T]()
}

// A panel is the argument of every matrix kernel. The functions of portable.go
// define what each does with it. The assembly checks no bounds, and gen/main.go
// holds the offsets of these fields.
type panel[T Float] struct {
	a, b, c    []T
	ai, bi, ci int // Indices of the first elements.
	m, n, k    int
	aRow, aCol int // A[i, l] is a[ai + i aRow + l aCol].
	ldb, ldc   int // Row strides.
	step       int // From one tile's columns to the next in a packed matrix.
	ahead      int // How far ahead in b to prefetch.
	alpha      T
	beta       T
}
