package rows

import (
	"context"
	"math"
	"slices"

	"gonum.org/v1/gonum/blas"
	"gonum.org/v1/gonum/blas/blas64"
	"gonum.org/v1/gonum/mat"

	"github.com/optcert/optcert/internal/fault"
	"github.com/optcert/optcert/internal/host/memory"
	"github.com/optcert/optcert/internal/numeric/dense"
	"github.com/optcert/optcert/internal/numeric/kernel"
	"github.com/optcert/optcert/internal/numeric/valid"
)

// A design is a validated data matrix.
type design struct {
	x mat.Matrix
	// used lists the columns that are not all zero, and units has the typical size of each.
	used  []int
	units []float64
	// rounding is the relative error of an entry's storage, or 0 for float64.
	rounding float64
}

// newDesign checks the shape of x.
func newDesign(x mat.Matrix, s Settings) (*design, error) {
	if valid.Nil(x) {
		return nil, fault.Input("there is no data matrix")
	}
	rows, cols := x.Dims()
	switch {
	case rows == 0 || cols == 0:
		return nil, fault.Input("the data is %d × %d; it needs at least one row and one column", rows, cols)
	case s.Outputs < 1 || rows%s.Outputs != 0:
		return nil, fault.Input("the data has %d rows for samples of %d outputs; outputs must be at least 1 and divide the rows", rows, s.Outputs)
	case min(rows, cols) > MaxRank:
		return nil, fault.Size("the data is %d × %d; it must have at most %d rows or at most %[3]d columns, so use fewer samples", rows, cols, MaxRank)
	case !(s.ZeroBelow >= 0 && valid.Finite(s.ZeroBelow)):
		return nil, fault.Input("the size up to which eigenvalues count as zero is %v; it must be finite and at least 0", s.ZeroBelow)
	}
	return &design{x: x, rounding: s.Rounding}, nil
}

// survey checks the values, and sets used and units. A unit is the geometric mean
// of a column's nonzero entries, which a few outliers hardly move.
func (d *design) survey() error {
	rows, cols := d.x.Dims()
	line, size := make([]float64, cols), make([]float64, cols)
	exponents, counts := make([]int64, cols), make([]int64, cols)
	for i := range rows {
		for j, v := range mat.Row(line, i, d.x) {
			if v = math.Abs(v); !(v <= size[j]) {
				if size[j] = v; !(v <= math.MaxFloat64) {
					return fault.Input("the data holds %v in row %d, column %d; every value must be finite", line[j], i+1, j+1)
				}
			}
			if v != 0 {
				exponents[j] += int64(math.Float64bits(v)>>52) - 1023
				counts[j]++
			}
		}
	}
	const least, most = 1e-50, 1e50
	switch top := slices.Max(size); {
	case top == 0:
		return fault.Input("the data is all zeros, so the loss has no curvature")
	case top < least || top > most:
		return fault.Input("the data's largest magnitude is %v; rescale it to between %v and %v", top, least, most)
	}
	for j, v := range size {
		if v > 0 { // The floor keeps the square of an entry, in units, within float64.
			d.used, d.units = append(d.used, j), append(d.units, max(math.Ldexp(1, int(exponents[j]/counts[j])), v*0x1p-400))
		}
	}
	return nil
}

// wide reports that there are more used columns than rows.
func (d *design) wide() bool {
	rows, _ := d.x.Dims()
	return rows < len(d.used)
}

// load copies the used columns into the tall z, transposed if the data is wide.
// Each row first goes through prepare.
func (d *design) load(z blas64.General, prepare func(i int, line []float64)) {
	rows, cols := d.x.Dims()
	across, down := 1, z.Stride
	if d.wide() {
		across, down = down, across
	}
	line := make([]float64, cols)
	for i := range rows {
		mat.Row(line, i, d.x)
		for j, column := range d.used {
			line[j] = line[column]
		}
		prepare(i, line[:len(d.used)])
		for j, v := range line[:len(d.used)] {
			z.Data[i*down+j*across] = v
		}
	}
}

// equilibrate loads the data with its rows and columns scaled to like lengths.
// That changes neither the rank nor the relative rounding of any entry.
func (d *design) equilibrate(z blas64.General) {
	inverse, squares := make([]float64, len(d.used)), make([]float64, len(d.used))
	for j, unit := range d.units {
		inverse[j] = 1 / unit
	}
	d.load(z, func(_ int, line []float64) {
		kernel.Mul(line, inverse, line)
		if length := math.Sqrt(kernel.Dot(line, line)); length > 0 {
			kernel.Scale(1/length, line, line)
		}
		addSquares(squares, line)
	})
	if !d.wide() {
		normalizeColumns(z, squares)
		return
	}
	for i, square := range squares {
		kernel.Scale(1/math.Sqrt(square), dense.Row(z, i), dense.Row(z, i))
	}
}

func addSquares(sums, line []float64) {
	for j, v := range line {
		sums[j] += v * v
	}
}

// arithmeticRounding is the share of the largest singular value that float64
// arithmetic, or text of 15 digits, can leave in place of a zero one.
const arithmeticRounding = 0x1p-46

// storageRounding bounds the singular values that rounding the equilibrated entries
// adds. A random matrix with columns of length r has a norm near r·(1 + √(cols/rows));
// the factor 4 allows for the few operations that computed each entry.
func (d *design) storageRounding() float64 {
	rows, _ := d.x.Dims()
	return 4 * d.rounding * (1 + math.Sqrt(float64(len(d.used))/float64(rows)))
}

// evidentlyFull reports that the columns with this negated Gram matrix, scaled
// to length 1, are far from dependent.
func (d *design) evidentlyFull(e *kernel.Engine, gram blas64.General) bool {
	scaled := dense.New(gram.Rows, gram.Rows)
	margin := max(1e-9, 100*math.Pow(d.storageRounding(), 2))
	for i := range gram.Rows {
		for j := range i {
			dense.Row(scaled, i)[j] = -dense.Row(gram, i)[j] / (math.Sqrt(-dense.Row(gram, i)[i]) * math.Sqrt(-dense.Row(gram, j)[j]))
		}
		dense.Row(scaled, i)[i] = 1 - margin
	}
	return e.Cholesky(scaled)
}

// rank counts the directions that are not zero to rounding, whatever the scales
// of the rows and columns. It overwrites z.
func (d *design) rank(ctx context.Context, e *kernel.Engine, z blas64.General) (int, error) {
	d.equilibrate(z)
	n := z.Cols
	axes, values := negatedGram(ctx, e, z), make([]float64, n)
	if err := eigen(ctx, e, axes, values); err != nil {
		return 0, err
	}
	zero := math.Pow(max(arithmeticRounding*math.Sqrt(-values[0]), d.storageRounding()), 2)
	strong := slices.IndexFunc(values[1:], func(v float64) bool { return -v <= max(-faint*values[0], zero) }) + 1
	if strong == 0 {
		return n, nil
	}
	if err := memory.Budget(0).Afford(float64(z.Rows+4*n)*float64(n-strong), "the data's faint directions"); err != nil {
		return 0, err
	}
	// The faint axes' images hold a trace of the strong ones. Least squares removes it.
	known, rest := kernel.View(axes, 0, 0, strong, n), dense.New(z.Rows, n-strong)
	product, trace := dense.New(n, n-strong), dense.New(strong, n-strong)
	e.Gemm(blas.NoTrans, blas.Trans, 1, z, kernel.View(axes, strong, 0, n-strong, n), 0, rest)
	e.Gemm(blas.Trans, blas.NoTrans, 1, z, rest, 0, product)
	e.Gemm(blas.NoTrans, blas.NoTrans, 1, known, product, 0, trace)
	for i := range strong {
		kernel.Scale(1/values[i], dense.Row(trace, i), dense.Row(trace, i))
	}
	e.Gemm(blas.Trans, blas.NoTrans, 1, known, trace, 0, product)
	e.Gemm(blas.NoTrans, blas.NoTrans, 1, z, product, 1, rest)

	_, squares, err := principalAxes(ctx, e, rest, negatedGram(ctx, e, rest), zero)
	return strong + countAbove(squares, zero), err
}

func countAbove(values []float64, floor float64) (n int) {
	for _, v := range values {
		if v > floor {
			n++
		}
	}
	return n
}
