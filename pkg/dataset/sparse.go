package dataset

import (
	"cmp"
	"fmt"
	"slices"

	"gonum.org/v1/gonum/mat"

	"github.com/optcert/optcert/internal/fault"
	"github.com/optcert/optcert/internal/host/memory"
	"github.com/optcert/optcert/internal/numeric/kernel"
	"github.com/optcert/optcert/internal/numeric/valid"
)

// sparse is storage that lists the nonzeros.
type sparse struct {
	rows, cols int
	entries    []entry
}

type entry struct {
	row, col int32
	value    float64
}

// setSize refuses a size whose rows and columns would not fit, even if all were empty.
func (s *sparse) setSize(rows, cols int) error {
	if min(rows, cols) < 1 || max(rows, cols) > MaxValues {
		return fault.Input("the matrix is %d × %d; it needs from 1 to %d rows and columns", rows, cols, MaxValues)
	}
	s.rows, s.cols = rows, cols
	// A row has a start and a new place; a column has places, and a name in the source.
	return memory.Budget(0).Afford(3*float64(rows)+8*float64(cols), fmt.Sprintf("%d rows and %d columns", rows, cols))
}

func (s *sparse) add(row, col int, value float64) (err error) {
	if len(s.entries) == MaxValues {
		return fault.Input("the matrix has more than the limit of %d nonzeros", MaxValues)
	}
	if s.entries, err = memory.Grow(s.entries, 1, "the nonzeros"); err == nil {
		s.entries = append(s.entries, entry{int32(row), int32(col), value})
	}
	return err
}

// starts returns where each row begins, once the entries are sorted, and where the last ends.
func (s *sparse) starts() []int {
	start := make([]int, s.rows+1)
	for _, e := range s.entries {
		start[e.row+1]++
	}
	for i := range s.rows {
		start[i+1] += start[i]
	}
	return start
}

// sort orders the entries by rows and then columns, adds up those in one place, as SciPy does, and removes zeros.
func (s *sparse) sort() error {
	order := func(a, b entry) int { return cmp.Or(int(a.row-b.row), int(a.col-b.col)) }
	if !slices.IsSortedFunc(s.entries, order) {
		sorted, err := memory.Make[entry](len(s.entries), "the nonzeros")
		if err != nil {
			return err
		}
		next := s.starts()
		for _, e := range s.entries {
			sorted[next[e.row]] = e
			next[e.row]++
		}
		from := 0
		for _, to := range next {
			slices.SortStableFunc(sorted[from:to], order)
			from = to
		}
		s.entries = sorted
	}
	s.entries = kernel.SumRepeats(s.entries, order, func(e *entry) *float64 { return &e.value })
	return nil
}

func (s *sparse) dims() (rows, cols int) { return s.rows, s.cols }

// places returns the position of each column among the given ones, or −1.
func (s *sparse) places(columns []int) []int32 {
	place := slices.Repeat([]int32{-1}, s.cols)
	for k, j := range columns {
		place[j] = int32(k)
	}
	return place
}

func (s *sparse) take(columns []int) (*grid[float64], error) {
	taken, err := newGrid[float64](s.rows, len(columns), s.rows)
	if err != nil {
		return nil, err
	}
	place := s.places(columns)
	for _, e := range s.entries {
		if k := place[e.col]; k >= 0 {
			taken.row(int(e.row))[k] = e.value
		}
	}
	return taken, nil
}

func (s *sparse) keepColumns(columns []int) {
	place := s.places(columns)
	for k, e := range s.entries {
		s.entries[k].col = place[e.col]
	}
	s.cols, s.entries = len(columns), slices.DeleteFunc(s.entries, func(e entry) bool { return e.col < 0 })
}

func (s *sparse) keepRows(keep func(row int) bool) {
	place := slices.Repeat([]int32{-1}, s.rows)
	s.rows = 0
	for i := range place {
		if keep(i) {
			place[i] = int32(s.rows)
			s.rows++
		}
	}
	for k, e := range s.entries {
		s.entries[k].row = place[e.row]
	}
	s.entries = slices.DeleteFunc(s.entries, func(e entry) bool { return e.row < 0 })
}

func (s *sparse) nonFinite(yield func(row, col int) bool) {
	for _, e := range s.entries {
		if !valid.Finite(e.value) && !yield(int(e.row), int(e.col)) {
			return
		}
	}
}

func (s *sparse) divide(by float64) {
	for k := range s.entries {
		s.entries[k].value /= by
	}
}

func (s *sparse) standardized() (storage, error) {
	dense, err := s.take(span(0, s.cols))
	if err != nil {
		return nil, fault.Input("--standardize subtracts the means, which makes sparse data dense, and %w; scale the columns before you save the file", err)
	}
	return dense.standardized()
}

func (s *sparse) addOnes() error {
	for i := range s.rows {
		if err := s.add(i, s.cols, 1); err != nil {
			return err
		}
	}
	s.cols++
	return nil
}

func (s *sparse) matrix() (mat.Matrix, error) {
	if err := s.sort(); err != nil {
		return nil, err
	}
	n := len(s.entries)
	if err := memory.Budget(0).Afford(1.5*float64(n), "the nonzeros"); err != nil {
		return nil, err
	}
	c := &CSR{Rows: s.rows, Cols: s.cols, Start: s.starts(), Index: make([]int32, n), Value: make([]float64, n)}
	for k, e := range s.entries {
		c.Index[k], c.Value[k] = e.col, e.value
	}
	return c, nil
}
