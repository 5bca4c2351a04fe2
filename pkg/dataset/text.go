package dataset

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"math"
	"runtime"
	"slices"
	"strings"
	"sync"

	"github.com/optcert/optcert/internal/fault"
)

// readText reads delimited text of about size bytes.
func readText(in io.Reader, size int64, o Options, use role) (*table, error) {
	r := newLineReader(in)
	lines, end := r.read(nil, func(n, _ int) bool { return n == 1 })
	comment := r.comment
	if end == nil {
		lines, end = r.read(lines, func(n, size int) bool { return n >= 200 || n >= 16 && size >= 1<<17 || n >= 4 && size >= 1<<23 })
	}
	if end != nil && !errors.Is(end, io.EOF) {
		return nil, end
	}
	if len(lines) == 0 {
		return nil, fault.Input("the file holds no data")
	}
	if first := lines[0]; strings.HasPrefix(strings.TrimSpace(first.text), "[[") {
		return nil, fault.Input("line %d: %s is JSON or a printed array; save it as CSV, or with numpy.save", first.number, quote(first.text))
	}
	t := &table{outputs: 1}
	l, err := findLayout(t, lines, comment, o, use)
	if err != nil {
		return nil, err
	}
	p := &parser{layout: l, t: t, labelled: use == asLabelled || o.Classes, skip: o.SkipMissing}
	t.cols, t.columns = len(l.keep), l.keep
	if l.names != nil {
		for _, j := range l.keep {
			t.names = append(t.names, strings.ToValidUTF8(l.names[j], "�"))
		}
	}
	lines = lines[l.start:]
	p.reserve(lines, size, o.First)
	for {
		if left := o.First - t.rows(); o.First > 0 && len(lines) >= left {
			lines, end = lines[:left], io.EOF
		}
		if err := p.parse(lines); err != nil {
			return nil, err
		}
		if end != nil {
			break
		}
		lines, end = r.read(lines[:0], func(n, size int) bool { return n >= 1<<15 || size >= 1<<21 })
	}
	if !errors.Is(end, io.EOF) {
		return nil, end
	}
	if err := p.checkMarks(o.Decimal); err != nil {
		return nil, err
	}
	if r.empty > 0 {
		t.note("line %d has only empty cells; such lines were skipped", r.empty)
	}
	if i, _ := slices.BinarySearch(r.blanks, t.lines[0]); l.width == 1 && i < len(r.blanks) && r.blanks[i] < t.lines[len(t.lines)-1] {
		t.note("line %d is blank, and such lines were skipped; fill it in if a value is missing there", r.blanks[i])
	}
	if len(o.Columns) == 0 {
		return t, t.checkSuspects(l.keep, use)
	}
	return t, nil
}

// parser turns rows of text into the values of a table.
type parser struct {
	layout
	t        *table
	labelled bool
	skip     bool
	marks    marks
}

// reserve makes room for as many rows as the file seems to hold, so that a large table is not copied as it grows.
func (p *parser) reserve(sample []line, size int64, first int) {
	bytes := 0
	for _, l := range sample {
		bytes += len(l.text) + 1
	}
	rows := 1.125 * float64(size) * float64(len(sample)) / float64(bytes)
	if first > 0 {
		rows = min(rows, float64(first))
	}
	// A value takes at least two bytes.
	p.t.values = make([]float64, 0, int(max(0, min(rows*float64(p.t.cols), float64(size/2), MaxValues))))
}

// parse appends the lines to the table, on all cores, and returns the error of the earliest bad one.
func (p *parser) parse(lines []line) error {
	t := p.t
	if len(lines) == 0 {
		return nil
	}
	for _, l := range lines {
		if len(l.text) < p.keep[len(p.keep)-1] { // Too short to be a row, so allocate nothing for it.
			return p.shortRow(l, len(split(nil, l.text, p.sep)))
		}
		t.lines = append(t.lines, int32(l.number))
	}
	first, total := t.rows(), len(t.values)+len(lines)*t.cols
	if total > MaxValues {
		return fault.Input("line %d: the file has more than the limit of %d values", lines[len(lines)-1].number, MaxValues)
	}
	t.values = slices.Grow(t.values, total-len(t.values))[:total]
	if p.labelled {
		t.labels = append(t.labels, make([]string, len(lines))...)
	}

	const valuesPerWorker = 1 << 12
	workers := max(1, min(runtime.GOMAXPROCS(0), len(lines), len(lines)*t.cols/valuesPerWorker))
	errs, seen := make([]error, workers), make([]marks, workers)
	work := func(w int) {
		var cells []string
		var m marks
		var err error
		for i := len(lines) * w / workers; i < len(lines)*(w+1)/workers && err == nil; i++ {
			cells = split(cells[:0], lines[i].text, p.sep)
			err = p.row(first+i, lines[i], cells, &m)
		}
		errs[w], seen[w] = err, m
	}
	var group sync.WaitGroup
	for w := 1; w < workers; w++ {
		group.Go(func() { work(w) })
	}
	work(0)
	group.Wait()
	for _, m := range seen {
		p.marks.point.merge(m.point)
		p.marks.comma.merge(m.comma)
	}
	return cmp.Or(errs...)
}

func (p *parser) row(row int, l line, cells []string, m *marks) error {
	if len(cells) > p.width {
		return fault.Input("line %d has %d values, but other rows have %d", l.number, len(cells), p.width)
	}
	for _, j := range p.empty {
		if j < len(cells) && cells[j] != "" {
			return fault.Input("line %d, column %d holds %s, but the first rows have nothing there", l.number, j+1, quote(cells[j]))
		}
	}
	for p.skip && p.sep != blanks && len(cells) < p.width {
		cells = append(cells, "")
	}
	// With blanks as the separator, a missing cell would shift the rest.
	if len(cells) < p.width && (p.sep == blanks || len(cells) <= slices.Max(p.keep)) {
		return p.shortRow(l, len(cells))
	}
	keep := p.keep
	if p.labelled {
		j := keep[len(keep)-1]
		if isMissing(cells[j]) && !isOneOf(cells[j], "+", "-", "none") {
			if !p.skip {
				return p.badCell(l, j, cells[j])
			}
			p.t.values[(row+1)*p.t.cols-1] = math.NaN()
		}
		p.t.labels[row], keep = strings.Clone(cells[j]), keep[:len(keep)-1]
	}
	values := p.t.values[row*p.t.cols:]
	findPoints := !m.point.decimal && strings.IndexByte(l.text, '.') >= 0
	for i, j := range keep {
		cell := cells[j]
		v, plain := parsePlain(cell)
		if !plain {
			var ok bool
			if v, ok = parseNumber(cell); p.skip && isMissing(cell) {
				values[i] = math.NaN()
				continue
			} else if !ok {
				return p.badCell(l, j, cell)
			}
			m.comma.observe(l, cell, ',')
		}
		if findPoints {
			m.point.observe(l, cell, '.')
		}
		values[i] = v
	}
	return nil
}

func (p *parser) shortRow(l line, cells int) error {
	if cells == 0 {
		return fault.Input("line %d holds an empty cell, which may be a missing value; fill it in or remove the line", l.number)
	}
	return fault.Input("line %d has %d of the %d values that other rows have; a cell is missing", l.number, cells, p.width)
}

func (p *parser) badCell(l line, column int, cell string) error {
	place := fmt.Sprintf("line %d, column %d", l.number, column+1)
	if p.names != nil && p.names[column] != "" {
		place += " (" + quote(p.names[column]) + ")"
	}
	switch {
	case cell == "":
		return fault.Input("%s is empty; fill it in, or leave such rows out with --skip-missing", place)
	case isMissing(cell):
		return fault.Input("%s is %s; fill it in, or leave such rows out with --skip-missing", place, quote(cell))
	case isWord(cell):
		return fault.Input("%s is %s, not a number; remove the row, or leave the column out with --drop %d", place, quote(cell), column+1)
	}
	return fault.Input("%s is %s; it must be a finite real number, without units or thousands separators", place, quote(cell))
}

// marks records how a file's numbers use points and commas.
type marks struct{ point, comma markUse }

type markUse struct {
	first   line // The first number with the mark.
	decimal bool // In some number the mark cannot separate thousands.
}

func (u *markUse) observe(l line, cell string, mark byte) {
	if !u.decimal && strings.IndexByte(cell, mark) >= 0 {
		u.merge(markUse{line{l.number, cell}, !mayBeGrouped(cell, mark)})
	}
}

func (u *markUse) merge(later markUse) {
	u.first, u.decimal = cmp.Or(u.first, later.first), u.decimal || later.decimal
}

// checkMarks makes sure that what was read as a decimal mark was one.
func (p *parser) checkMarks(stated Decimal) error {
	point, comma := p.marks.point.first, p.marks.comma.first
	const unsure = "line %d: in %s the %s may mark decimals or thousands; add --decimal %[3]s, or save the file without thousands separators"
	const contrary = "line %d: %s does not have the stated decimal %s; thousands separators are not read"
	switch {
	case point.number > 0 && comma.number > 0:
		return fault.Input("line %d has %s, and line %d has %s; use one decimal mark, and no thousands separators", comma.number, quote(comma.text), point.number, quote(point.text))
	case stated == DecimalComma && point.number > 0:
		return fault.Input(contrary, point.number, quote(point.text), stated)
	case stated == DecimalPoint && comma.number > 0:
		return fault.Input(contrary, comma.number, quote(comma.text), stated)
	case stated != DecimalAuto:
	case comma.number > 0 && !p.marks.comma.decimal && p.sep != ';':
		return fault.Input(unsure, comma.number, quote(comma.text), DecimalComma)
	case point.number > 0 && !p.marks.point.decimal && p.sep == ';':
		return fault.Input(unsure, point.number, quote(point.text), DecimalPoint)
	}
	return nil
}
