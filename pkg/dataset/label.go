package dataset

import (
	"context"
	"fmt"
	"math"
	"slices"

	"github.com/optcert/optcert/internal/fault"
)

// withLabel moves the columns of the label to the end of keep.
func (t *table) withLabel(o Options, keep []int, width int, names []string) ([]int, error) {
	label, err := findColumns(o.Label, width, names)
	if err != nil || label == nil {
		return keep, err
	}
	t.labelled = len(label)
	return append(slices.DeleteFunc(keep, func(j int) bool { return slices.Contains(label, j) }), label...), nil
}

// findLabel reads the file of labels, or parts the label from the features.
func (t *table) findLabel(ctx context.Context) (err error) {
	if o := t.o; o.Labels != "" {
		own := Options{Columns: o.Label, First: o.First, Decimal: o.Decimal, SkipMissing: o.SkipMissing, Classes: o.Classes}
		if t.label, err = readFile(ctx, o.Labels, own, asTargets, func(t *table) (*table, error) { return t, nil }); err != nil {
			return err
		}
		for _, note := range t.label.notes {
			t.note("%s: %s", o.Labels, note)
		}
		if samples := t.rows() / t.outputs; t.label.rows() != samples {
			return fault.Input("there are %d samples, but %s has labels for %d", samples, o.Labels, t.label.rows())
		}
		return nil
	}
	if t.labelled == 0 {
		return nil
	}
	n, d := t.rows(), t.cols-t.labelled
	if d == 0 || t.outputs > 1 {
		return fault.Input("%s: a label in the same file needs one row per sample, with at least one feature beside it", t.place(0))
	}
	t.label = &table{cols: t.labelled, outputs: 1, lines: t.lines, labels: t.labels, columns: t.columns[d:]}
	for i := range n {
		t.label.values = append(t.label.values, t.values[i*t.cols+d:(i+1)*t.cols]...)
		copy(t.values[i*d:(i+1)*d], t.values[i*t.cols:])
	}
	if t.values, t.cols, t.columns, t.labels = t.values[:n*d], d, t.columns[:d], nil; t.names != nil {
		t.names, t.label.names = t.names[:d], t.names[d:]
	}
	return nil
}

func (t *table) checkVaries() error {
	for row := range slices.Chunk(t.values, t.cols) {
		if !slices.Equal(row, t.values[:t.cols]) {
			return nil
		}
	}
	return fault.Input("the label is constant: every sample has %.80s", fmt.Sprint(t.values[:t.cols]))
}

// skipMissing removes the samples that lack a feature or a label.
func (t *table) skipMissing() error {
	if !t.o.SkipMissing {
		return nil
	}
	samples := t.rows() / t.outputs
	kept := slices.DeleteFunc(span(0, samples), func(i int) bool { return t.lacks(i) || t.label != nil && t.label.lacks(i) })
	if len(kept) == 0 {
		return fault.Input("every row lacks a value, so none is left")
	}
	if len(kept) < samples {
		t.note("%d of %d rows lack a value, and were left out", samples-len(kept), samples)
		if t.keepSamples(kept); t.label != nil {
			t.label.keepSamples(kept)
		}
	}
	return t.checkFinite()
}

func (t *table) lacks(sample int) bool {
	return slices.ContainsFunc(t.values[sample*t.outputs*t.cols:][:t.outputs*t.cols], math.IsNaN)
}

func (t *table) keepSamples(kept []int) {
	t.values, t.lines, t.labels = gather(t.values, kept, t.outputs*t.cols), gather(slices.Clone(t.lines), kept, 1), gather(t.labels, kept, 1)
}

// gather moves the kept blocks of the given size to the front.
func gather[T any](values []T, kept []int, size int) []T {
	if values == nil {
		return nil
	}
	for to, from := range kept {
		copy(values[to*size:][:size], values[from*size:])
	}
	return values[:len(kept)*size]
}
