package chart

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"image/png"
	"strings"

	"gonum.org/v1/plot/vg"
	"gonum.org/v1/plot/vg/vgimg"
	"gonum.org/v1/plot/vg/vgpdf"
	"gonum.org/v1/plot/vg/vgsvg"

	"github.com/optcert/optcert/internal/fault"
)

// Format is a file format, spelt as its extension.
type Format string

// The formats.
const (
	PNG Format = "png"
	SVG Format = "svg"
	PDF Format = "pdf"
)

const (
	defaultDPI = 160
	maxPanels  = 400
	maxPixels  = 100e6
)

// ParseFormat reads a format's name or extension, in any letter case.
func ParseFormat(name string) (Format, error) {
	switch f := Format(strings.ToLower(strings.TrimPrefix(strings.TrimSpace(name), "."))); f {
	case PNG, SVG, PDF:
		return f, nil
	}
	return "", fault.Input("picture format %q is unknown; choose png, svg or pdf", name)
}

// Size returns the width and height of the whole picture, in points.
func (p *Picture) Size() (width, height float64, err error) {
	pg, err := p.layOut()
	if err != nil {
		return 0, 0, err
	}
	return pg.size.X.Points(), pg.size.Y.Points(), nil
}

// Render returns the contents of a file that holds the picture.
func (p *Picture) Render(format Format) ([]byte, error) {
	format, err := ParseFormat(string(format))
	if err != nil {
		return nil, err
	}
	pg, err := p.layOut()
	if err != nil {
		return nil, err
	}
	if format == PNG {
		return pg.png(cmp.Or(p.DPI, defaultDPI))
	}
	var canvas vg.CanvasWriterTo
	if format == SVG {
		canvas = vgsvg.New(pg.size.X, pg.size.Y)
	} else {
		canvas = vgpdf.New(pg.size.X, pg.size.Y)
	}
	pg.draw(canvas, format)
	var file bytes.Buffer
	if _, err := canvas.WriteTo(&file); err != nil || pg.err != nil {
		return nil, cmp.Or(err, pg.err)
	}
	return file.Bytes(), nil
}

func (pg *page) png(dpi int) ([]byte, error) {
	if w, h := pg.size.X.Dots(float64(dpi)), pg.size.Y.Dots(float64(dpi)); w*h > maxPixels {
		return nil, fault.Input("the picture would be %.0f×%.0f pixels; the most is %.0f million, so lower DPI or use svg or pdf", w, h, maxPixels/1e6)
	}
	canvas := vgimg.NewWith(vgimg.UseWH(pg.size.X, pg.size.Y), vgimg.UseDPI(dpi))
	pg.draw(canvas, PNG)
	var file bytes.Buffer
	if err := cmp.Or((&png.Encoder{CompressionLevel: png.BestSpeed}).Encode(&file, canvas.Image()), pg.err); err != nil {
		return nil, err
	}
	return marked(file.Bytes()), nil
}

func (p *Picture) layOut() (*page, error) {
	if err := p.validate(); err != nil {
		return nil, fault.Input("%w", err)
	}
	t, err := newTypesetter()
	if err != nil {
		return nil, err
	}
	return newPage(p, t), nil
}

func (p *Picture) validate() error {
	switch {
	case p == nil || len(p.Panels) == 0:
		return errors.New("the picture has no panels")
	case len(p.Panels) > maxPanels:
		return fmt.Errorf("the picture has %d panels; the most is %d", len(p.Panels), maxPanels)
	case p.Columns < 0:
		return fmt.Errorf("the picture has %d columns; it needs at least 1, or 0 for the default", p.Columns)
	case p.DPI != 0 && p.DPI < 10:
		return fmt.Errorf("DPI is %d; it must be at least 10, or 0 for the default", p.DPI)
	}
	for _, length := range []float64{p.PanelWidth, p.PanelHeight} {
		if length != 0 && !(length >= 20 && length <= 5000) {
			return fmt.Errorf("a panel side is %v points; it must be from 20 to 5000, or 0 for the default", length)
		}
	}
	for i, panel := range p.Panels {
		if err := panel.validate(); err != nil {
			return fmt.Errorf("panel %d: %w", i+1, err)
		}
	}
	return p.ColorBar.validate()
}

func (a Axis) validate() error {
	if lo, hi := newScale(a).fixedEnds(); lo && hi && a.Min > a.Max {
		return fmt.Errorf("axis %q runs from %v to %v; Min must not exceed Max", a.Label, a.Min, a.Max)
	}
	return nil
}

func (p Panel) validate() error {
	for i, l := range p.Lines {
		if len(l.Y) != len(l.X) || len(l.Masks) != 0 && len(l.Masks) != len(l.X) {
			return fmt.Errorf("line %d has %d x values, %d y values and %d masks; each point needs one of each", i+1, len(l.X), len(l.Y), len(l.Masks))
		}
	}
	for i, b := range p.Bands {
		if len(b.Low) != len(b.X) || len(b.High) != len(b.X) {
			return fmt.Errorf("band %d has %d x values, %d lows and %d highs; each point needs one of each", i+1, len(b.X), len(b.Low), len(b.High))
		}
	}
	for i, a := range p.Arrows {
		if len(a.Y) != len(a.X) {
			return fmt.Errorf("arrow %d has %d x values and %d y values; each point needs one of each", i+1, len(a.X), len(a.Y))
		}
	}
	err := errors.Join(p.X.validate(), p.Y.validate())
	if h := p.Heatmap; h != nil {
		err = cmp.Or(err, validateCentres(p.X, h.X), validateCentres(p.Y, h.Y), validateShape(h, "values", h.Z))
		if len(h.Masks) > 0 {
			err = cmp.Or(err, validateShape(h, "masks", h.Masks))
		}
	}
	return err
}

func validateCentres(a Axis, centres []float64) error {
	s := newScale(a)
	for i, v := range centres {
		if !s.holds(v) || i > 0 && v <= centres[i-1] {
			return fmt.Errorf("heatmap centre %d on axis %q is %v; centres must be finite, increasing, and positive on a log axis", i+1, a.Label, v)
		}
	}
	return nil
}

func validateShape[T any](h *Heatmap, what string, rows [][]T) error {
	if len(rows) != len(h.Y) {
		return fmt.Errorf("the heatmap has %d rows of %s; it needs %d, one for each y", len(rows), what, len(h.Y))
	}
	for j, row := range rows {
		if len(row) != len(h.X) {
			return fmt.Errorf("heatmap row %d has %d %s; it needs %d, one for each x", j+1, len(row), what, len(h.X))
		}
	}
	return nil
}
