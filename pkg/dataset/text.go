package dataset

import (
	"cmp"
	"context"
	"errors"
	"io"
	"iter"
	"slices"
	"strings"

	"github.com/optcert/optcert/internal/fault"
	"github.com/optcert/optcert/internal/numeric/jobs"
)

// readText tells the formats of text apart by their first lines, and reads them.
func (r request) readText(ctx context.Context, in *input) (*table, error) {
	reader := newLineReader(in)
	head, err := reader.read(nil, func(n, size int) bool { return n >= 200 || n >= 16 && size >= 1<<17 || n >= 4 && size >= 1<<23 })
	if err != nil && !errors.Is(err, io.EOF) {
		return nil, err
	}
	if len(head) == 0 {
		return nil, fault.Input("the file holds no data")
	}
	switch first, _ := nextField(head[0].text); {
	case isMarket(reader.banner):
		return r.readMarket(reader.banner, reader.after(head))
	case isLIBSVM(head):
		return r.readLIBSVM(reader.after(head))
	case isOneOf(first, "@relation"):
		return nil, fault.Input("this is Weka's ARFF format; save it as CSV, or keep only the rows below @data")
	case strings.HasPrefix(first, "[["):
		return nil, fault.Input("line %d: %s is JSON or a printed array; save it as CSV, or with numpy.save", head[0].number, quote(head[0].text))
	}
	l, err := r.findLayout(head, reader.comment)
	if err != nil {
		return nil, err
	}
	p := &parser{request: r, layout: l, in: in}
	if err := p.parseAll(ctx, reader.after(head[l.start:])); err != nil {
		return nil, err
	}
	if err := cmp.Or(p.marks.check(r.Decimal, l.sep), p.checkComments(reader.comments, head[l.start])); err != nil {
		return nil, err
	}
	t := p.table()
	return t, cmp.Or(r.checkFeatures(t, p.x.Data), r.checkTotals(t, p.x.Data))
}

// checkComments looks for a comment that has the cells of a row. If rows start with
// a word, as the first shows, it may be one: a name can start with # or %.
func (p *parser) checkComments(comments []line, first line) error {
	for _, c := range comments {
		cells := split(nil, c.text, p.sep)
		if len(cells) != p.width || !slices.ContainsFunc(p.features, func(j int) bool { return j > 0 && isNumber(cells[j]) }) {
			continue
		}
		if start := split(nil, first.text, p.sep); len(start) > 0 && isWord(start[0]) {
			return fault.Input("line %d: %s may be a comment or a row; remove the line, or put its first cell in quotes", c.number, quote(c.text))
		}
		if c.number > first.number {
			p.note("line %d is a comment, and such lines were skipped: %s", c.number, quote(c.text))
			break
		}
	}
	return nil
}

// parser turns rows of text into values.
type parser struct {
	request
	layout
	in *input

	x, y      grid[float64]
	words     []string
	lines     []int32
	total     int
	gap       int
	marks     marks
	imaginary float64
}

// parseAll reads the rows in batches, which the threads share.
func (p *parser) parseAll(ctx context.Context, lines iter.Seq2[line, error]) error {
	p.x.Cols, p.y.Cols = len(p.features), len(p.label)
	var batch []line
	size := 0
	for l, err := range lines {
		if err != nil {
			return cmp.Or(p.parse(ctx, batch, true), err)
		}
		for gaps := p.gapsAbove(l); gaps >= 0; gaps-- {
			row := l
			if gaps > 0 {
				row = line{number: l.number - gaps}
			}
			if p.total++; p.first(p.total) == p.total {
				batch, size = append(batch, row), size+len(row.text)+p.width
			} else if p.Labels == "" { // Otherwise the rest is counted, to be compared with the labels.
				return p.parse(ctx, batch, true)
			}
			if size >= 1<<22 || len(batch) >= 1<<17 {
				if err := p.parse(ctx, batch, false); err != nil {
					return err
				}
				batch, size = batch[:0], 0
			}
		}
	}
	return p.parse(ctx, batch, true)
}

// gapsAbove returns how many empty lines above a row are read as samples. A blank
// line is how a spreadsheet saves a missing value in a single column.
func (p *parser) gapsAbove(l line) int {
	gaps := l.empties
	if p.width == 1 && p.total > 0 {
		gaps += l.blanks
	}
	if p.keepGaps || gaps == 0 {
		return gaps
	}
	p.gap = cmp.Or(p.gap, l.number-gaps)
	return 0
}

// parse appends the rows, and returns the error of the earliest bad one.
func (p *parser) parse(ctx context.Context, rows []line, last bool) error {
	if len(rows) == 0 {
		return nil
	}
	first := p.x.Rows
	if err := p.extend(ctx, first+len(rows), last); err != nil {
		return err
	}
	const valuesPerJob = 1 << 16
	parts := make([]rowParser, min(len(rows), 1+len(rows)*p.width/valuesPerJob))
	err := jobs.Run(ctx, len(parts), p.Threads, nil, func(_ context.Context, k int) error {
		part := rowParser{parser: p, cells: make([]string, 0, p.width)}
		for i := len(rows) * k / len(parts); i < len(rows)*(k+1)/len(parts) && part.err == nil; i++ {
			part.err = part.parse(first+i, rows[i])
		}
		parts[k] = part
		return nil
	})
	for _, part := range parts {
		err, p.imaginary = cmp.Or(err, part.err), max(p.imaginary, part.imaginary)
		p.marks.merge(part.marks)
	}
	return err
}

func (p *parser) table() *table {
	named := func(columns []int) (names []string) {
		for _, j := range columns[:min(len(columns), len(p.names))] {
			names = append(names, strings.ToValidUTF8(p.names[j], "�"))
		}
		return names
	}
	t := &table{
		x: &p.x, outputs: 1, columns: p.features, names: named(p.features), words: p.words,
		total: p.total, lines: p.lines, gap: p.gap, notes: p.notes, imaginary: p.imaginary,
	}
	if p.label != nil {
		t.label = &table{x: &p.y, outputs: 1, columns: p.label, names: named(p.label), words: p.words, lines: slices.Clone(p.lines)}
		t.words = nil
	}
	if p.gap > 0 {
		t.note("line %d is empty, and such lines were skipped; fill it in if a value is missing there", p.gap)
	}
	return t
}
