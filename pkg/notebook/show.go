package notebook

import (
	"cmp"
	"context"
	"math"
	"reflect"
	"slices"

	"github.com/optcert/optcert/pkg/certificate"
	"github.com/optcert/optcert/pkg/certify"
	"github.com/optcert/optcert/pkg/chart"
	"github.com/optcert/optcert/pkg/figures"
	"github.com/optcert/optcert/pkg/result"
)

// A Card is a result that [Show] displays as a headline above labelled lines.
//
// Card, [Formula], [Drawing] and [Tabular] let a type choose its own display
// without importing this package. A type may be several of them.
type Card interface {
	Headline() string
	Facts() []result.Fact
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
// Any [result.Describer], as every answer is, shows as a card with its formula, the
// picture of [figures.Of] and its table. Show also knows figures, pictures, tables,
// certificates, which it checks first, and any [Card], [Formula], [Drawing] or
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
	case *certificate.Certificate: // It may come from any file, so it is checked first.
		verdict, err := certify.Verdict(certify.Verify(context.Background(), v))
		return s.render([]any{verdict, err})
	case *figures.Figure:
		return s.figure(v)
	case *chart.Picture:
		return s.picture(*v, "", v.Title)
	case *result.Table:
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
	return s.described(value)
}

// described renders a value's description and its picture, and any other value as text.
func (s style) described(value any) (blocks []block, err error) {
	d := descriptionOf(value)
	if d.Headline != "" || d.Facts != nil || d.Details != "" {
		blocks = append(blocks, card(d))
	}
	blocks = append(blocks, s.formula(d.Formula)...)
	drawn, err := s.drawing(value, blocks == nil)
	if blocks = append(blocks, drawn...); d.Table.Columns != nil && (!s.live || drawn == nil) {
		blocks = append(blocks, table(d.Table))
	}
	if blocks == nil && err == nil {
		blocks = []block{{text: describe(value)}}
	}
	return blocks, err
}

// descriptionOf returns a value's own description, or builds one from the interfaces that it has.
func descriptionOf(value any) (d result.Description) {
	if v, ok := value.(result.Describer); ok {
		return describeInGo(v)
	}
	if v, ok := value.(Card); ok {
		d.Headline, d.Facts = v.Headline(), v.Facts()
	}
	if v, ok := value.(Formula); ok {
		d.Formula = v.LaTeX()
	}
	if v, ok := value.(Tabular); ok {
		var rows [][]any
		d.Table.Columns, rows = v.Table()
		for _, row := range rows {
			d.Table.Add(row...)
		}
	}
	return d
}

// drawing renders a value's picture, if it has one. It is captioned only if it stands alone.
func (s style) drawing(value any, alone bool) ([]block, error) {
	if v, ok := value.(Drawing); ok {
		picture := v.Picture()
		return s.picture(picture, "", picture.Title)
	}
	if !s.rich && !alone {
		return nil, nil
	}
	f, err := figures.Of(context.Background(), value)
	switch {
	case f == nil || err != nil:
		return nil, err
	case alone:
		return s.figure(f)
	}
	return s.picture(f.Picture, f.Name, f.Title)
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
	if err != nil || s.live || s.rich && f.Claims == nil && f.Describe().Facts == nil && f.Caption == f.Picture.Footnote {
		return blocks, err
	}
	if !s.rich {
		blocks = nil // The caption says it all.
	}
	return append(blocks, caption(f)), nil
}
