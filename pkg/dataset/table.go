package dataset

import (
	"cmp"
	"fmt"
	"strconv"

	"github.com/optcert/optcert/pkg/result"
)

// table is the chosen content of a file in any format.
type table struct {
	x       storage
	outputs int      // Rows per sample.
	columns []int    // The columns' places in the file.
	names   []string // The columns' names, or nil.
	label   *table

	file  string
	array string  // The name in a .npz file.
	total int     // The samples in the file, with those past Options.First.
	lines []int32 // The line of each row of text.
	gap   int     // The first empty line that was skipped among the rows, or 0.
	notes []string

	isClass bool
	words   []string // The classes as text spells them. Their values are 0, or NaN if missing.
	implied bool     // The format made this the label, and the user did not.

	rounding  float64
	imaginary float64 // The largest imaginary part that was left out.
}

func (t *table) samples() int {
	rows, _ := t.x.dims()
	return rows / t.outputs
}

func (t *table) cols() int {
	_, cols := t.x.dims()
	return cols
}

// values returns all the values, by rows.
func (t *table) values() ([]float64, error) {
	if g, ok := t.x.(*grid[float64]); ok {
		return g.Data, nil
	}
	g, err := t.x.take(span(0, t.cols()))
	if err != nil {
		return nil, err
	}
	return g.Data, nil
}

func (t *table) note(format string, args ...any) {
	t.notes = append(t.notes, fmt.Sprintf(format, args...))
}

// place names a sample as the user can find it.
func (t *table) place(sample int) string {
	if t.lines != nil {
		return fmt.Sprintf("line %d", t.lines[sample])
	}
	return fmt.Sprintf("row %d", sample+1)
}

// keepSamples removes the other samples, with their labels.
func (t *table) keepSamples(keep func(sample int) bool) {
	t.x.keepRows(func(row int) bool { return keep(row / t.outputs) })
	t.lines, t.words = keepBlocks(t.lines, 1, keep), keepBlocks(t.words, 1, keep)
	if t.label != nil {
		t.label.keepSamples(keep)
	}
}

func (t *table) source() result.Source {
	s := result.Source{File: t.file, Columns: make([]string, len(t.columns)), Notes: t.notes, Rounding: t.rounding}
	copy(s.Columns, t.names)
	for j, name := range s.Columns {
		if name == "" {
			s.Columns[j] = strconv.Itoa(t.columns[j] + 1)
		}
	}
	if len(s.Columns) < t.cols() {
		s.Columns = append(s.Columns, "intercept")
	}
	if t.label != nil {
		s.Label = t.label.source().Columns
		if whole := cmp.Or(t.label.file, t.label.array); whole != "" && t.label.names == nil {
			s.Label = []string{whole}
		}
	}
	return s
}
