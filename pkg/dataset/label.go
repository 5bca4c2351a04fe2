package dataset

import (
	"cmp"
	"context"
	"fmt"
	"math"
	"slices"
	"strings"

	"gonum.org/v1/gonum/mat"

	"github.com/optcert/optcert/internal/fault"
)

// replaceLabel sets the label that the user named, in place of any that came with the file.
func (t *table) replaceLabel(label *table) {
	if t.label != nil {
		t.note("the file's own labels were left out")
	}
	t.label = label
}

// joinLabel reads the file of labels, if there is one, and gives each sample one row of labels.
func (t *table) joinLabel(ctx context.Context, r request) error {
	if r.Labels != "" {
		// Missing labels are found later, among the samples that are kept.
		o := Options{Columns: r.Label, Decimal: r.Decimal, Classes: r.Classes, SkipMissing: true, Threads: r.Threads}
		if r.Header == HeaderNo {
			o.Header = HeaderNo
		}
		label, err := readFile(ctx, r.Labels, request{Options: o, role: asLabels, keepGaps: r.SkipMissing}, func(t *table) (*table, error) { return t, nil })
		if err != nil {
			return fmt.Errorf("--labels: %w", err)
		}
		if label.label != nil {
			return fault.Input("--labels: %s has features too; give it as the data", r.Labels)
		}
		for _, name := range label.names {
			if isWord(name) && slices.Contains(t.names, name) {
				return fault.Input("the column %q is among the features and in %s; leave the feature out with --drop, or choose the labels with --label", name, r.Labels)
			}
		}
		for _, note := range label.notes {
			t.note("%s: %s", r.Labels, note)
		}
		if t.replaceLabel(label); label.names != nil {
			t.note("the labels are from %s", r.Labels)
		}
	}
	if t.label == nil {
		return nil
	}
	t.label.isClass = r.Classes
	return t.alignLabel(r.Header == HeaderYes)
}

// alignLabel checks that the labels belong to the samples, one to each, and keeps those of the samples that were read.
func (t *table) alignLabel(hasHeader bool) error {
	l, samples := t.label, t.samples()
	name := cmp.Or(l.file, l.array)
	if name == "" { // They were read from the samples' own rows.
		l.keepSamples(func(i int) bool { return i < samples })
		return nil
	}
	if g, ok := l.x.(*grid[float64]); ok && t.total > 1 && len(g.Data) == t.total*t.outputs && (g.Rows == 1 || g.Cols == 1 && t.outputs > 1) {
		// A flat list. In a row, the columns are no outputs.
		g.Rows, g.Cols, l.columns, l.names, l.lines = t.total, t.outputs, span(0, t.outputs), nil, nil
	}
	if hasHeader && l.lines != nil && l.names == nil && l.samples() == t.total+1 {
		t.note("%s: %s was read as column names", name, l.place(0))
		l.keepSamples(func(i int) bool { return i > 0 })
	}
	switch n := l.samples(); {
	case l.outputs > 1:
		return fault.Input("%s has three dimensions; labels are samples × outputs", name)
	case n != t.total && n != samples:
		hint := ""
		if l.gap > 0 {
			hint = fmt.Sprintf("; its line %d is empty, which --skip-missing reads as a missing label", l.gap)
		} else if n == t.total+1 && l.lines != nil {
			hint = "; if its first line is a name, add --header yes"
		}
		return fault.Input("there are %d samples, but %s has %d rows of labels%s", t.total, name, n, hint)
	case l.gap > 0 && t.gap > 0:
		return fault.Input("line %d is empty, and so is line %d of %s, so the rows may not match; remove them, or add --skip-missing", t.gap, l.gap, name)
	}
	l.keepSamples(func(i int) bool { return i < samples })
	return nil
}

// checkLabelVaries refuses a constant label. If the format forced the file to have one, it is left out.
func (t *table) checkLabelVaries() error {
	l := t.label
	if l == nil || l.isClass || l.samples() == 1 {
		return nil
	}
	values, err := l.values()
	if err != nil || !slices.Equal(values[l.cols():], values[:len(values)-l.cols()]) {
		return err
	}
	constant := quote(strings.Trim(fmt.Sprint(values[:l.cols()]), "[]"))
	if l.implied {
		t.label = nil
		t.note("the label is constant, %s, and was left out", constant)
		return nil
	}
	return fault.Input("the label is constant: every sample has %s, so there is nothing to predict", constant)
}

// targets returns a label as a matrix: its values, or a column for each class, with their names.
func (t *table) targets() (*mat.Dense, []string, error) {
	if !t.isClass {
		values, err := t.values()
		if err != nil {
			return nil, nil, err
		}
		return mat.NewDense(t.samples(), t.cols(), values), nil, nil
	}
	classes, members, err := t.classes()
	if err != nil {
		return nil, nil, err
	}
	var names []string
	for _, c := range classes {
		if len(classes) > 2 && c.value != math.Trunc(c.value) {
			return nil, nil, fault.Input("a label is %v; a class must be a whole number or a word", c)
		}
		names = append(names, c.String())
	}
	y, err := newGrid[float64](len(members), len(classes), 0)
	if err != nil {
		return nil, nil, err
	}
	for i, k := range members {
		y.row(i)[k] = 1
	}
	return mat.NewDense(y.Rows, y.Cols, y.Data), names, nil
}
