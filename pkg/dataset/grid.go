package dataset

import (
	"fmt"
	"unsafe"

	"gonum.org/v1/gonum/mat"

	"github.com/optcert/optcert/internal/fault"
	"github.com/optcert/optcert/internal/host/memory"
	"github.com/optcert/optcert/internal/numeric/columns"
)

// MaxValues is the most numbers that are read from one file: 4 GiB as float64.
// Of a sparse matrix, only the nonzeros count.
const MaxValues = 1 << 29

// storage holds the values of a table while it is prepared. Changes are made in place.
type storage interface {
	dims() (rows, cols int)
	// take returns a dense copy of some columns.
	take(columns []int) (*grid[float64], error)
	keepColumns(columns []int)
	keepRows(keep func(row int) bool)
	// nonFinite yields the row and column of each NaN and infinity.
	nonFinite(yield func(row, col int) bool)
	divide(by float64)
	// standardized returns the storage, or a dense one in its place, with standardized columns.
	standardized() (storage, error)
	addOnes() error
	matrix() (mat.Matrix, error)
}

type float interface{ float32 | float64 }

// grid is dense storage, by rows.
type grid[T float] struct {
	Rows, Cols int
	Data       []T
}

// affordValues refuses a dense table that is past the limit, or does not fit in memory.
func affordValues[T float](rows float64, cols int) error {
	values, what := rows*float64(cols), fmt.Sprintf("a dense table of %.0f × %d values", rows, cols)
	bytes := values * float64(unsafe.Sizeof(T(0)))
	if values > MaxValues {
		return fault.Size("the problem needs about %.3g GB of memory for %s; the limit is %d values", bytes/1e9, what, MaxValues)
	}
	return memory.Budget(0).Afford(bytes/8, what)
}

// newGrid returns zeros, with room for spare more values.
func newGrid[T float](rows, cols, spare int) (*grid[T], error) {
	if err := affordValues[T](float64(rows), cols); err != nil {
		return nil, err
	}
	data, err := memory.Make[T](rows*cols+spare, "the data")
	if err != nil {
		return nil, err
	}
	return &grid[T]{rows, cols, data[:rows*cols]}, nil
}

func (g *grid[T]) dims() (rows, cols int) { return g.Rows, g.Cols }

func (g *grid[T]) row(i int) []T { return g.Data[i*g.Cols : (i+1)*g.Cols] }

func (g *grid[T]) take(columns []int) (*grid[float64], error) {
	taken, err := newGrid[float64](g.Rows, len(columns), 0)
	if err != nil {
		return nil, err
	}
	for i := range g.Rows {
		from, to := g.row(i), taken.row(i)
		for k, j := range columns {
			to[k] = float64(from[j])
		}
	}
	return taken, nil
}

func (g *grid[T]) keepColumns(columns []int) {
	from, cols := make([]T, g.Cols), len(columns)
	for i := range g.Rows {
		copy(from, g.row(i))
		to := g.Data[i*cols:][:cols]
		for k, j := range columns {
			to[k] = from[j]
		}
	}
	g.Cols, g.Data = cols, g.Data[:g.Rows*cols]
}

func (g *grid[T]) keepRows(keep func(row int) bool) {
	g.Data = keepBlocks(g.Data, g.Cols, keep)
	g.Rows = len(g.Data) / g.Cols
}

// keepBlocks moves the blocks of the given size that are to be kept to the front.
func keepBlocks[T any](values []T, size int, keep func(block int) bool) []T {
	kept := values[:0]
	for i := range len(values) / size {
		if keep(i) {
			kept = append(kept, values[i*size:(i+1)*size]...)
		}
	}
	return kept
}

func (g *grid[T]) nonFinite(yield func(row, col int) bool) {
	for i := range g.Rows {
		if allFinite(g.row(i)) {
			continue
		}
		for j, v := range g.row(i) {
			if v*0 != 0 && !yield(i, j) {
				return
			}
		}
	}
}

// allFinite keeps up with memory: zero times a value is zero, unless it is NaN or infinite.
func allFinite[T float](values []T) bool {
	var a, b T
	for ; len(values) >= 8; values = values[8:] {
		a += (values[0]*0 + values[1]*0) + (values[2]*0 + values[3]*0)
		b += (values[4]*0 + values[5]*0) + (values[6]*0 + values[7]*0)
	}
	for _, v := range values {
		a += v * 0
	}
	return a+b == 0
}

func (g *grid[T]) divide(by float64) {
	for i, v := range g.Data {
		g.Data[i] = T(float64(v) / by)
	}
}

func (g *grid[T]) standardized() (storage, error) {
	columns.Standardize(g.Data, g.Cols)
	return g, nil
}

func (g *grid[T]) addOnes() (err error) {
	wide := &grid[T]{g.Rows, g.Cols + 1, g.Data[:cap(g.Data)]}
	if len(wide.Data) < wide.Rows*wide.Cols {
		if wide, err = newGrid[T](wide.Rows, wide.Cols, 0); err != nil {
			return err
		}
	}
	for i := g.Rows - 1; i >= 0; i-- {
		copy(wide.row(i), g.row(i))
		wide.row(i)[g.Cols] = 1
	}
	g.Cols, g.Data = wide.Cols, wide.Data[:wide.Rows*wide.Cols]
	return nil
}

func (g *grid[T]) matrix() (mat.Matrix, error) {
	if single, ok := any(g).(*grid[float32]); ok {
		return (*Float32)(single), nil
	}
	return mat.NewDense(g.Rows, g.Cols, any(g.Data).([]float64)), nil
}
