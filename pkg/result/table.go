package result

import (
	"encoding/csv"
	"fmt"
	"io"
	"math"
	"slices"
	"strconv"
	"strings"
	"text/tabwriter"

	"github.com/optcert/optcert/internal/fault"
	"github.com/optcert/optcert/internal/numeric/round"
	"github.com/optcert/optcert/internal/numeric/valid"
)

// Table is rows of numbers and text under named columns.
type Table struct {
	Columns []string
	Rows    [][]Cell
}

// Cell holds Text or, where that is empty, Number. NaN is a missing value.
type Cell struct {
	Text   string
	Number float64
}

// String gives the text, or the shortest digits that read back as the number.
func (c Cell) String() string {
	if c.Text != "" || math.IsNaN(c.Number) {
		return c.Text
	}
	if c.Number == math.Trunc(c.Number) && math.Abs(c.Number) < 1e15 {
		return strconv.FormatFloat(c.Number, 'f', 0, 64)
	}
	return strconv.FormatFloat(c.Number, 'g', -1, 64)
}

// Short is String with a fraction rounded for reading. The name of the column says
// whether it is a bound, which is rounded toward safety, or a setting, which is not rounded.
func (c Cell) Short(column string) string {
	const digits = 6
	x := c.Number
	if c.Text != "" || !valid.Finite(x) || x == math.Trunc(x) && math.Abs(x) < 1e15 {
		return c.String()
	}
	switch column {
	case "gap", "max_lr":
		return round.Down(x, digits)
	case "risk", "steady_risk", "ceiling", "gap_ceiling", "steps_per_decade", "sensitivity":
		return round.Up(x, digits)
	case "rho":
		return round.Rho(1 - x)
	case "lr", "momentum", "lookahead": // A tuned setting can lie within a rounding of divergence.
		return c.String()
	}
	return strconv.FormatFloat(x, 'g', digits, 64)
}

// Add appends a row. A float64 or an int is a number; anything else is text.
func (t *Table) Add(values ...any) {
	row := make([]Cell, len(values))
	for i, value := range values {
		switch v := value.(type) {
		case float64:
			row[i].Number = v
		case int:
			row[i].Number = float64(v)
		default:
			row[i] = Cell{Text: fmt.Sprint(v), Number: math.NaN()}
		}
	}
	t.Rows = append(t.Rows, row)
}

// AddValues appends the row that the columns pick from an object. A missing or
// infinite value, which JSON has as null, is an empty cell.
func (t *Table) AddValues(values Values) {
	row := make([]any, len(t.Columns))
	for j, column := range t.Columns {
		if row[j] = encodable(values[column]); row[j] == nil {
			row[j] = math.NaN()
		}
	}
	t.Add(row...)
}

// Numbers returns a column's numbers, with NaN for text and missing values.
func (t Table) Numbers(column string) ([]float64, error) {
	c := slices.Index(t.Columns, column)
	if c < 0 {
		return nil, fault.Input("the table has no column %q; it has %s", column, strings.Join(t.Columns, ", "))
	}
	if err := t.validate(); err != nil {
		return nil, err
	}
	numbers := make([]float64, len(t.Rows))
	for i, row := range t.Rows {
		if numbers[i] = row[c].Number; row[c].Text != "" {
			numbers[i] = math.NaN()
		}
	}
	return numbers, nil
}

func (t Table) validate() error {
	if len(t.Columns) == 0 {
		return fault.Input("the table has no columns")
	}
	for i, row := range t.Rows {
		if len(row) != len(t.Columns) {
			return fault.Input("table row %d has %d cells; it needs %d, one for each column", i+1, len(row), len(t.Columns))
		}
	}
	return nil
}

// String aligns the columns, with numbers to six digits. It is empty without columns.
func (t Table) String() string {
	var text strings.Builder
	aligned := tabwriter.NewWriter(&text, 0, 0, 2, ' ', 0)
	fmt.Fprint(aligned, strings.Join(t.Columns, "\t"))
	for _, row := range t.Rows {
		cells := make([]string, min(len(row), len(t.Columns)))
		for j := range cells {
			cells[j] = row[j].Short(t.Columns[j])
		}
		fmt.Fprint(aligned, "\n", strings.Join(cells, "\t"))
	}
	_ = aligned.Flush() // Writing to memory cannot fail.
	return text.String()
}

// WriteCSV writes the header and the rows. Text that a spreadsheet would run as
// a formula gets an apostrophe in front.
func (t Table) WriteCSV(w io.Writer) error {
	if err := t.validate(); err != nil {
		return err
	}
	records := [][]string{nil}
	for _, name := range t.Columns {
		records[0] = append(records[0], inert(name))
	}
	for _, row := range t.Rows {
		record := make([]string, len(row))
		for i, c := range row {
			if record[i] = c.String(); c.Text != "" {
				record[i] = inert(c.Text)
			}
		}
		records = append(records, record)
	}
	return csv.NewWriter(w).WriteAll(records)
}

func inert(text string) string {
	if strings.IndexAny(strings.TrimSpace(text), "=+-@") == 0 {
		return "'" + text
	}
	return text
}
