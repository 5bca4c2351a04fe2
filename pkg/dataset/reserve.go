package dataset

import (
	"cmp"
	"context"
	"io"
	"math"

	"github.com/optcert/optcert/internal/host/memory"
)

// extend makes room for so many rows. Unless they are the last, it reserves
// what the whole file seems to hold, so that a large table is not copied as it grows.
func (p *parser) extend(ctx context.Context, rows int, last bool) (err error) {
	if rows > cap(p.lines) {
		expected := float64(rows)
		if !last {
			expected *= max(1.0625/p.in.share(), 1.25)
			expected = min(expected, float64(cmp.Or(p.First, math.MaxInt)))
		}
		if p.afford(expected) != nil && !last && p.in.whole != nil {
			if expected, err = p.countRows(ctx); err != nil {
				return err
			}
		}
		if err := p.reserve(max(expected, float64(rows))); err != nil {
			return err
		}
	}
	p.x.Rows, p.x.Data = rows, p.x.Data[:rows*p.x.Cols]
	p.y.Rows, p.y.Data = rows, p.y.Data[:rows*p.y.Cols]
	if p.lines = p.lines[:rows]; p.Classes {
		p.words = p.words[:rows]
	}
	return nil
}

func (p *parser) afford(rows float64) error {
	const perRow = 3 // For its line number and its word.
	cols := p.x.Cols + p.y.Cols
	return cmp.Or(affordValues[float64](rows, cols), memory.Budget(0).Afford(rows*float64(cols+perRow), "the data"))
}

func (p *parser) reserve(expected float64) error {
	if err := p.afford(expected); err != nil {
		return err
	}
	rows := int(expected)
	x, err := memory.Make[float64](rows*p.x.Cols, "the data")
	if err != nil {
		return err
	}
	p.x.Data = append(x[:0], p.x.Data...)
	p.y.Data = append(make([]float64, 0, rows*p.y.Cols), p.y.Data...)
	if p.lines = append(make([]int32, 0, rows), p.lines...); p.Classes {
		p.words = append(make([]string, 0, rows), p.words...)
	}
	return nil
}

// countRows reads the file a second time, because an estimate is no ground for a
// refusal. Once the rows so far do not fit, it estimates the rest.
func (p *parser) countRows(ctx context.Context) (float64, error) {
	in, err := open(ctx, io.NewSectionReader(p.in.whole, 0, p.in.whole.Size()), p.in.whole)
	if err != nil {
		return 0, err
	}
	rows, checked := -p.start, 0
	for l, err := range newLineReader(in).after(nil) {
		if rows += 1 + p.gapsAbove(l); err != nil || p.first(rows) < rows {
			return float64(p.first(rows)), err
		}
		if rows > checked+checked/32 {
			if checked = rows; p.afford(float64(rows)) != nil {
				return float64(rows) / in.share(), nil
			}
		}
	}
	return float64(rows), nil
}
