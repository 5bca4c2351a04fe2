package kernel

import "gonum.org/v1/gonum/blas/blas64"

// Sparse is a matrix in compressed rows: row i has Value[k] in column Index[k],
// for k from First[i] up to First[i+1].
type Sparse struct {
	First []int32
	Index []int32
	Value []float64
}

// Rows returns rows lo to hi of a, sharing its storage.
func (a Sparse) Rows(lo, hi int) Sparse { return Sparse{a.First[lo : hi+1], a.Index, a.Value} }

// Row returns the columns and values of row i.
func (a *Sparse) Row(i int) ([]int32, []float64) {
	lo, hi := a.First[i], a.First[i+1]
	return a.Index[lo:hi], a.Value[lo:hi]
}

// Push adds an element to the row that is being built.
func (a *Sparse) Push(col int32, value float64) {
	a.Index, a.Value = append(a.Index, col), append(a.Value, value)
}

// EndRow closes the row that is being built. First must start as {0}.
func (a *Sparse) EndRow() { a.First = append(a.First, int32(len(a.Index))) }

// SumRepeats adds up the neighbours of a sorted list that compare equal, and
// leaves out the sums that are zero. It works in place.
func SumRepeats[T any](sorted []T, compare func(a, b T) int, value func(*T) *float64) []T {
	kept := sorted[:0]
	for i := 0; i < len(sorted); {
		kept = append(kept, sorted[i])
		last := &kept[len(kept)-1]
		for i++; i < len(sorted) && compare(*last, sorted[i]) == 0; i++ {
			*value(last) += *value(&sorted[i])
		}
		if *value(last) == 0 {
			kept = kept[:len(kept)-1]
		}
	}
	return kept
}

// A Store says where [Engine.SparseMul] puts row i of its product.
type Store int

// The ways to store a product.
const (
	Set         Store = iota // In row i of C.
	Add                      // Added to row i of C.
	SetReversed              // In row i of C, counting from the last.
)

// SparseMul stores A B in C, on one thread. It does one row after another, and C
// may be rows of B, which makes it a triangular solve.
func (e *Engine) SparseMul(a Sparse, b blas64.General, store Store, c blas64.General) {
	check(&b, b.Rows, c.Cols)
	check(&c, len(a.First)-1, b.Cols)
	if c.Rows == 0 || c.Cols == 0 {
		return
	}
	a.Value = prefix(a.Value, len(a.Index))
	at, step := 0, c.Stride
	if store == SetReversed {
		at, step = (c.Rows-1)*c.Stride, -c.Stride
	}
	if !sparseRows(e.isa, &a, &b, store == Add, c.Data, at, step) {
		panic("kernel: a sparse matrix has an index out of range")
	}
}

func sparseRowsGo(a *Sparse, b *blas64.General, add bool, c []float64, at, step int) bool {
	for i := range len(a.First) - 1 {
		index, value := a.Row(i)
		out := c[at+i*step:][:b.Cols]
		if !add && len(index) == 0 {
			clear(out)
		}
		for j := 0; j < len(out) && len(index) > 0; j += 4 {
			var sum [4]float64
			n := min(4, len(out)-j)
			if add {
				copy(sum[:], out[j:])
			}
			s0, s1, s2, s3 := sum[0], sum[1], sum[2], sum[3]
			for k, row := range index {
				// A short last group repeats its last column.
				v, x := value[k], b.Data[int(row)*b.Stride+j:][:n]
				s0, s1, s2, s3 = s0+v*x[0], s1+v*x[min(1, n-1)], s2+v*x[min(2, n-1)], s3+v*x[n-1]
			}
			sum = [4]float64{s0, s1, s2, s3}
			copy(out[j:], sum[:])
		}
	}
	return true
}

// Lanes is the number of matrices that [Engine.SampleOuter] evaluates at once.
const Lanes = 16

// A Place is the position of an element.
type Place struct{ Row, Col int32 }

// SampleOuter evaluates W + W' at the places, for Lanes matrices W = Σ ab' at
// once. Row r of vectors holds element r of each outer product in turn: all
// lanes of a, then all lanes of b. The table gets Lanes values for each place.
func (e *Engine) SampleOuter(places []Place, vectors blas64.General, table []float64) {
	check(&vectors, vectors.Rows, max(1, vectors.Cols/(2*Lanes))*2*Lanes)
	if !sampleOuter(e.isa, places, &vectors, prefix(table, len(places)*Lanes)) {
		panic("kernel: a place is out of range")
	}
}

func sampleOuterGo(places []Place, vectors *blas64.General, table []float64) bool {
	for k, p := range places {
		out := (*[Lanes]float64)(table[k*Lanes:])
		*out = [Lanes]float64{}
		for q := 0; q < vectors.Cols; q += 2 * Lanes {
			r := (*[2 * Lanes]float64)(vectors.Data[int(p.Row)*vectors.Stride+q:])
			c := (*[2 * Lanes]float64)(vectors.Data[int(p.Col)*vectors.Stride+q:])
			for l := range out {
				out[l] += r[l]*c[Lanes+l] + c[l]*r[Lanes+l]
			}
		}
	}
	return true
}
