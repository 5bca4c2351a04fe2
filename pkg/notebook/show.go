package notebook

import (
	"cmp"
	"context"
	"math"
	"reflect"
	"slices"

	"github.com/optcert/optcert/internal/fault"
	"github.com/optcert/optcert/pkg/certificate"
	"github.com/optcert/optcert/pkg/certify"
	"github.com/optcert/optcert/pkg/chart"
	"github.com/optcert/optcert/pkg/figures"
	"github.com/optcert/optcert/pkg/risk"
	"github.com/optcert/optcert/pkg/simulate"
	"github.com/optcert/optcert/pkg/stability"
	"github.com/optcert/optcert/pkg/train"
)

// A Card is a result that [Show] displays as a headline above labelled lines.
//
// Card, [Formula], [Drawing] and [Tabular] let a type choose its own display
// without importing this package. A type may be several of them.
type Card interface {
	Headline() string
	Facts() []certify.Fact
}

// A Formula is a result with an equation to typeset.
type Formula interface {
	// LaTeX returns math without delimiters, or "" for none.
	LaTeX() string
}

// A Drawing is a result with a picture.
type Drawing interface {
	Picture() chart.Picture
}

// A Tabular is a result with rows. A float64 or an int is shown as a number,
// and anything else as text.
type Tabular interface {
	Table() (columns []string, rows [][]any)
}

// Show displays each value below the cell, and returns once the kernel has it
// all. Outside a notebook it prints text.
//
// A rate is a card with its inequality, a sweep is a plot and a table, and a
// figure is its picture, caption and claims. Show also knows certificates, which
// it checks first, designs, loss curves, stability verdicts, ensembles,
// training sweeps, pictures and tables, and any [Card], [Formula], [Drawing] or
// [Tabular]. A slice of results is shown one by one, and anything else as text.
//
// A call's results can be passed as they come, error included:
//
//	notebook.Show(certify.Rate(ctx, problem, settings))
//
// A non-nil error is printed last, on standard error. It fails a notebook's
// cell, as with [Must]. Outside a notebook it is returned.
func Show(values ...any) error {
	s := currentScreen()
	return finish(s, show(s, values))
}

func finish(s screen, err error) error {
	s.flush()
	if err != nil && s.rich() {
		fail(err)
	} else if err != nil {
		report(err)
	}
	return err
}

func show(s screen, values []any) error {
	blocks, err := style{rich: s.rich()}.render(values)
	for _, b := range blocks {
		s.put("", b)
	}
	return err
}

// style says what a value is rendered for.
type style struct {
	// rich is false if only the text will be seen.
	rich bool
	// live leaves out what is slow to typeset or to read while a slider moves.
	live bool
}

// render returns the outputs of all values that have any, and the first error.
func (s style) render(value any) (blocks []block, err error) {
	if v := reflect.ValueOf(value); !v.IsValid() || v.Kind() == reflect.Pointer && v.IsNil() {
		return nil, nil
	}
	switch v := value.(type) {
	case error:
		return nil, v
	case *certify.Choice:
		return s.card(v, v.Result), nil
	case *certify.Front:
		return s.drawn(figures.FrontPlot(v))
	case *simulate.Ensemble:
		return s.figure(figures.Ensemble("Simulated paths", v))
	case *risk.Curve:
		return s.plotted(v, func() (*figures.Figure, error) { return figures.RiskPlot(v) })
	case *risk.Scaling:
		return s.plotted(v, func() (*figures.Figure, error) { return figures.CriticalBatchPlot(v) })
	case *train.Table:
		return s.drawn(figures.TrainingMap(context.Background(), v, nil, certify.Settings{}))
	case *certify.Result:
		return s.card(v, v), nil
	case *certify.Tuning:
		return s.tuning(v), nil
	case *certify.Point:
		return s.tuning(&v.Tuning), nil
	case *certificate.Certificate:
		return s.certificate(context.Background(), v)
	case *certify.Grid:
		return s.sweep(v)
	case *certify.Loss:
		return s.figure(figures.SpectrumPlot(v))
	case *stability.Verdict:
		return s.verdict(v), nil
	case *figures.Figure:
		return s.figure(v)
	case *chart.Picture:
		return s.picture(*v, "", v.Title)
	case *figures.Table:
		return []block{table(*v)}, nil
	}
	switch v := reflect.ValueOf(value); {
	case v.Kind() == reflect.Struct: // A pointer has all the methods.
		pointer := reflect.New(v.Type())
		pointer.Elem().Set(v)
		return s.render(pointer.Interface())
	case v.Kind() == reflect.Slice && v.NumMethod() == 0 && slices.Contains([]reflect.Kind{reflect.Interface, reflect.Pointer}, v.Type().Elem().Kind()):
		for i := range v.Len() {
			more, failure := s.render(v.Index(i).Interface())
			blocks, err = append(blocks, more...), cmp.Or(err, failure)
		}
		return blocks, err
	}
	return s.custom(value)
}

func (s style) drawn(f *figures.Figure, err error) ([]block, error) {
	if err != nil {
		return nil, err
	}
	return s.figure(f)
}

// plotted adds a picture to a result's own display, for a type whose package
// lies below package figures and so cannot be a [Drawing] of it.
func (s style) plotted(value any, plot func() (*figures.Figure, error)) ([]block, error) {
	blocks, err := s.custom(value)
	if err != nil || !s.rich {
		return blocks, err
	}
	f, err := plot()
	if err != nil {
		return blocks, err
	}
	picture, err := s.picture(f.Picture, f.Name, f.Title)
	return slices.Insert(blocks, 1, picture...), err
}

// custom renders a value by the interfaces that it has.
func (s style) custom(value any) (blocks []block, err error) {
	if v, ok := value.(Card); ok {
		blocks = append(blocks, cardBlock(chart.Blue, v.Headline(), v.Facts()))
	}
	if v, ok := value.(Formula); ok {
		blocks = append(blocks, s.formula(v.LaTeX())...)
	}
	if v, ok := value.(Drawing); ok {
		picture := v.Picture()
		var drawn []block
		drawn, err = s.picture(picture, "", picture.Title)
		blocks = append(blocks, drawn...)
	}
	if v, ok := value.(Tabular); ok {
		columns, rows := v.Table()
		t := figures.Table{Columns: columns}
		for _, row := range rows {
			t.Add(row...)
		}
		blocks = append(blocks, table(t))
	}
	if blocks == nil && err == nil {
		blocks = []block{{text: describe(value)}}
	}
	return blocks, err
}

func (s style) formula(latex string) []block {
	if latex == "" || !s.rich || s.live {
		return nil
	}
	return []block{{latex: latex}}
}

// Pictures are drawn somewhat finer than the 96 CSS pixels to the inch at which
// they are shown. That looks sharp, and keeps saved notebooks small.
const (
	cssDPI     = 96
	pictureDPI = 120
)

func (s style) picture(p chart.Picture, figure, title string) ([]block, error) {
	width, height, err := p.Size()
	if err != nil {
		return nil, err
	}
	b := block{text: "[picture]", figure: figure}
	if title != "" {
		b.text = "[picture: " + title + "]"
	}
	if s.rich {
		p.DPI = cmp.Or(p.DPI, pictureDPI)
		b.width, b.height = int(math.Round(width*cssDPI/72)), int(math.Round(height*cssDPI/72))
		if b.png, err = p.Render(chart.PNG); err != nil {
			return nil, err
		}
	}
	return []block{b}, nil
}

func (s style) figure(f *figures.Figure) ([]block, error) {
	blocks, err := s.picture(f.Picture, f.Name, f.Title)
	if err != nil || s.live || s.rich && f.Claims == nil && f.Caption == f.Picture.Footnote {
		return blocks, err
	}
	if !s.rich {
		blocks = nil // The caption says it all.
	}
	return append(blocks, caption(f)), nil
}

func (s style) sweep(g *certify.Grid) (blocks []block, err error) {
	if len(g.Points) == 0 {
		return nil, fault.Input("the sweep has no points; certify.Sweep makes one that has")
	}
	if s.rich && len(g.Axes) <= 2 {
		if blocks, err = s.drawn(figures.SweepPlot(g)); err != nil || s.live {
			return blocks, err
		}
	}
	t := figures.SweepTable(g)
	t.Columns = t.Columns[1:] // The first numbers the sweeps, and there is one.
	for i, row := range t.Rows {
		t.Rows[i] = row[1:]
	}
	return append(blocks, table(t)), nil
}
