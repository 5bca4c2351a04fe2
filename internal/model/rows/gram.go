package rows

import (
	"context"
	"math"
	"slices"
	"strconv"
	"strings"

	"gonum.org/v1/gonum/blas/blas64"
	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/mat"

	"github.com/optcert/optcert/internal/fault"
	"github.com/optcert/optcert/internal/host/memory"
	"github.com/optcert/optcert/internal/numeric/dd"
	"github.com/optcert/optcert/internal/numeric/dense"
	"github.com/optcert/optcert/internal/numeric/kernel"
	"github.com/optcert/optcert/internal/numeric/valid"
)

// sumRounding is the most error, as a share of the matrix's size, that is put down to the long
// float32 sums behind a Gram matrix. It is 256 roundings, and a file's type does not show it.
const sumRounding = 0x1p-16

// FromGram returns the model of any X with XXᵀ = g, and the size up to which an eigenvalue
// of H was taken for zero. Its coordinates are its modes, and it can state no proof.
func FromGram(ctx context.Context, g mat.Matrix, s Settings) (m *Model, zero float64, err error) {
	a, err := copyGram(g, s.Outputs)
	if err != nil {
		return nil, 0, err
	}
	rounding := max(s.Rounding, evidentRounding(a.Data), arithmeticRounding/4)
	allowed := max(4*rounding, sumRounding)
	if err := symmetrize(a, allowed); err != nil {
		return nil, 0, err
	}
	e := kernel.New(s.Threads)
	defer e.Close()
	values, samples := make([]float64, a.Rows), a.Rows/s.Outputs
	kernel.Scale(-1/float64(samples), a.Data, a.Data) // Negated, the largest comes first.
	if err := eigen(ctx, e, a, values); err != nil {
		return nil, 0, err
	}
	floats.Scale(-1, values)
	// Rounding the entries moves no eigenvalue by more than that share of the Frobenius
	// norm. A negative eigenvalue is all error, and there are positive ones like it.
	size, least := floats.Norm(values, 2), values[a.Rows-1]
	if least < -allowed*size {
		return nil, 0, fault.Input("the Gram matrix is not positive semidefinite: it has the eigenvalue %.4g beside %.4g, which is more than rounding",
			least*float64(samples), values[0]*float64(samples))
	}
	zero = max(4*rounding*size, -2*least, s.ZeroBelow)
	rank := countAbove(values, zero)
	if rank == 0 {
		return nil, 0, fault.Input("eigenvalues up to %v are to count as zero, but the largest is %.4g; lower --zero-below", zero, values[0])
	}
	u := dense.Transposed(e, kernel.View(a, 0, 0, rank, a.Cols))
	m = &Model{samples: samples, outputs: s.Outputs, cols: rank, h: dd.VectorOf(values[:rank]), u: u}
	m.coordinates.ones = slices.Repeat([]float64{1}, rank)
	m.deferMoments(s.Threads)
	return m, zero, nil
}

// Leading returns the model of the first modes alone, as many as hold the given share of H's trace.
func (m *Model) Leading(share float64, threads int) *Model {
	h, rank := m.Modes(), 0
	for left := share * floats.Sum(h); left > 0 && rank < len(h); rank++ {
		left -= h[rank]
	}
	leading := &Model{samples: m.samples, unseen: m.unseen, outputs: m.outputs, cols: rank, h: m.h[:rank], u: kernel.View(m.u, 0, 0, m.u.Rows, rank)}
	leading.deferMoments(threads)
	return leading
}

// copyGram checks the shape and the values of g.
func copyGram(g mat.Matrix, outputs int) (a blas64.General, err error) {
	if !valid.Matrix(g) {
		return a, fault.Input("the Gram matrix is missing or empty")
	}
	n, cols := g.Dims()
	switch {
	case n != cols:
		return a, fault.Input("the Gram matrix is %d × %d, but XXᵀ is square; X itself is given as --data", n, cols)
	case outputs < 1 || n%outputs != 0:
		return a, fault.Input("the Gram matrix has %d rows for samples of %d outputs; outputs must be at least 1 and divide the rows", n, outputs)
	case n > MaxRank:
		return a, fault.Input("the Gram matrix has %d rows; it may have at most %d, so take a random part of the samples, and give their full number as --samples", n, MaxRank)
	}
	const copies = 5 // The matrix, its eigenvectors and the solver's.
	if err := memory.Budget(0).Afford(copies*float64(n)*float64(n), "the decomposition of the Gram matrix"); err != nil {
		return a, err
	}
	a = mat.DenseCopyOf(g).RawMatrix()
	if i := slices.IndexFunc(a.Data, func(v float64) bool { return !valid.Finite(v) }); i >= 0 {
		return a, fault.Input("the Gram matrix holds %v in row %d, column %d; every value must be finite", a.Data[i], i/n+1, i%n+1)
	}
	const least, most = 1e-100, 1e100 // The squares of the limits on data.
	switch top := floats.Norm(a.Data, math.Inf(1)); {
	case top == 0:
		return a, fault.Input("the Gram matrix is all zeros, so the loss has no curvature")
	case top < least || top > most:
		return a, fault.Input("the Gram matrix's largest magnitude is %v; rescale it to between %v and %v", top, least, most)
	}
	return a, nil
}

// symmetrize averages a with its transpose, from which it may differ by a share of its largest entry.
func symmetrize(a blas64.General, share float64) error {
	allowed := share * floats.Norm(a.Data, math.Inf(1))
	for i := range a.Rows {
		for j, lower := range dense.Row(a, i)[:i] {
			upper := dense.Row(a, j)[i]
			if math.Abs(lower-upper) > allowed {
				return fault.Input("the Gram matrix is not symmetric: row %d, column %d has %v, and row %[2]d, column %[1]d has %[4]v", i+1, j+1, lower, upper)
			}
			dense.Row(a, i)[j] = (lower + upper) / 2
		}
	}
	return nil
}

// evidentRounding is the relative error that float64 values show they have had: that of
// float32, or of text with five or more digits. Whole and short numbers are taken as exact.
func evidentRounding(values []float64) float64 {
	const probes, shortest = 4001, 5
	digits, single := 0, true
	for i := 0; i < len(values); i += 1 + len(values)/probes {
		v := math.Abs(values[i])
		if single = single && float64(float32(v)) == v; v != math.Trunc(v) {
			digits = max(digits, strings.IndexByte(strconv.FormatFloat(v, 'e', -1, 64), 'e')-1)
		}
	}
	if digits < shortest {
		return 0
	}
	text := 5 * math.Pow10(-digits)
	if single {
		return max(text, 0x1p-24)
	}
	return text
}
