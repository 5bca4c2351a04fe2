package dataset

import (
	"cmp"
	"fmt"
	"math"
	"slices"
	"strings"

	"github.com/optcert/optcert/internal/fault"
)

// rowParser parses some of a batch's rows, on one thread.
type rowParser struct {
	*parser
	cells     []string
	marks     marks
	imaginary float64
	err       error
}

func (p *rowParser) parse(row int, l line) error {
	p.lines[row] = int32(l.number)
	p.cells = split(p.cells[:0], l.text, p.sep)
	switch n := len(p.cells); {
	case l.text == p.guessedNames && n > 0:
		return fault.Input("line %d repeats the names of the columns, as when files are joined; remove it, or add --header yes if it is data", l.number)
	case n > p.width:
		return fault.Input("line %d has %d values, but other rows have %d", l.number, n, p.width)
	case n < p.width && p.sep == blanks: // Any cell may be the one that is missing.
		if !p.SkipMissing {
			return fault.Input("line %d has %d of the %d values that other rows have; fill in what is missing, or leave such rows out with --skip-missing", l.number, n, p.width)
		}
		p.cells = p.cells[:0]
	}
	for len(p.cells) < p.width {
		p.cells = append(p.cells, "")
	}
	for _, j := range p.empty {
		if p.cells[j] != "" {
			return fault.Input("line %d, column %d holds %s, but the first rows have nothing there", l.number, j+1, quote(p.cells[j]))
		}
	}
	if p.label == nil {
		return p.parseTargets(row, l, p.x.row(row), p.features)
	}
	return cmp.Or(p.parseNumbers(l, p.x.row(row), p.features), p.parseTargets(row, l, p.y.row(row), p.label))
}

// parseTargets is parseNumbers for columns that may be a class.
func (p *rowParser) parseTargets(row int, l line, values []float64, columns []int) error {
	if cell := p.cells[columns[0]]; p.Classes && len(columns) == 1 && (!isMissing(cell) || isOneOf(cell, "+", "-", "none")) {
		p.words[row] = strings.Clone(cell)
		return nil
	}
	return p.parseNumbers(l, values, columns)
}

func (p *rowParser) parseNumbers(l line, values []float64, columns []int) error {
	findPoints := !p.marks.point.decimal && strings.IndexByte(l.text, '.') >= 0
	for i, j := range columns {
		cell := p.cells[j]
		v, ok := parsePlain(cell)
		if !ok {
			if v, ok = p.parseRare(l, cell); !ok {
				return p.badCell(l, j)
			}
		}
		if values[i] = v; findPoints && !math.IsNaN(v) {
			p.marks.point.observe(l, cell, '.')
		}
	}
	return nil
}

func (p *rowParser) parseRare(l line, cell string) (float64, bool) {
	if v, ok := parseNumber(cell); ok {
		p.marks.comma.observe(l, cell, ',')
		return v, true
	}
	if z, ok := parseComplex(cell); ok {
		p.imaginary = max(p.imaginary, math.Abs(imag(z)))
		return real(z), true
	}
	return math.NaN(), p.SkipMissing && isMissing(cell)
}

func (p *rowParser) badCell(l line, column int) error {
	cell, place := p.cells[column], fmt.Sprintf("line %d, column %d", l.number, column+1)
	if p.names != nil && p.names[column] != "" {
		place += " (" + quote(p.names[column]) + ")"
	}
	switch {
	case isMissing(cell):
		if cell = quote(cell); cell == `""` {
			cell = "empty"
		}
		return fault.Input("%s is %s; fill in what is missing, or leave out such rows with --skip-missing, or the column with --drop %s", place, cell, p.spec(column))
	case isWord(cell) && (p.role == asLabels || slices.Contains(p.label, column)):
		return fault.Input("%s is %s, not a number; if the label is a class, add --classes", place, quote(cell))
	case isWord(cell):
		return fault.Input("%s is %s, not a number; remove the row, or leave the column out with --drop %s", place, quote(cell), p.spec(column))
	}
	return fault.Input("%s is %s; it must be a finite real number, without units or thousands separators", place, quote(cell))
}
