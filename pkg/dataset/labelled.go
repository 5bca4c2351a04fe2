package dataset

import (
	"cmp"
	"context"
	"slices"
	"strconv"
	"strings"

	"gonum.org/v1/gonum/mat"

	"github.com/optcert/optcert/internal/fault"
	"github.com/optcert/optcert/pkg/result"
)

// Labelled is a set of samples in two classes.
type Labelled struct {
	// X has the features of one sample a row.
	X *mat.Dense
	// Y is 0 or 1 for each sample.
	Y []float64
	// Classes are the labels that became 0 and 1. The smaller number, or the
	// word that comes first in the alphabet, is 0, whatever the order of the rows.
	Classes [2]string
	// Names are the features' names, or nil.
	Names []string
	// Source names the columns, and says what was left out or assumed.
	result.Source
}

// ReadLabelled reads one sample a row, with its label last, or in the one column
// named "label", "class" or "target". Labels are any two numbers or words.
func ReadLabelled(ctx context.Context, path string, o Options) (*Labelled, error) {
	return readFile(ctx, path, o, asLabelled, (*table).labelled)
}

// class is a label apart from its spelling: a word in lower case, or else a number.
type class struct {
	word  string
	value float64
}

func (c class) String() string {
	return cmp.Or(c.word, strconv.FormatFloat(c.value, 'g', -1, 64))
}

func (t *table) class(row int) class {
	if t.labels == nil {
		return class{value: t.values[(row+1)*t.cols-1]}
	}
	if v, ok := parseNumber(t.labels[row]); ok {
		return class{value: v}
	}
	return class{word: strings.ToLower(t.labels[row])}
}

func (t *table) labelled() (*Labelled, error) {
	n, d := t.rows(), t.cols-1
	if d == 0 || t.outputs > 1 {
		return nil, fault.Input("%s: labelled data needs one row per sample, with at least one feature and then the label", t.place(0))
	}
	var classes []class
	y := make([]float64, n)
	for i := range y {
		c := t.class(i)
		if !slices.Contains(classes, c) {
			if len(classes) == 2 {
				return nil, fault.Input("%s: label %q is a third class, after %q and %q; the last column must hold two (--columns reorders them)", t.place(i), c, classes[0], classes[1])
			}
			classes = append(classes, c)
		}
		y[i] = float64(slices.Index(classes, c))
	}
	if len(classes) == 1 {
		return nil, fault.Input("every label is %q; the last column must hold two classes", classes[0])
	}
	if a, b := classes[0], classes[1]; cmp.Or(cmp.Compare(a.word, b.word), cmp.Compare(a.value, b.value)) > 0 {
		slices.Reverse(classes)
		for i := range y {
			y[i] = 1 - y[i]
		}
	}
	if classes[0].word != "" || classes[1].word != "" {
		t.note("label %q is class 0, and %q is class 1", classes[0], classes[1])
	}
	for i := range n {
		copy(t.values[i*d:(i+1)*d], t.values[i*t.cols:])
	}
	l := &Labelled{X: mat.NewDense(n, d, t.values[:n*d]), Y: y, Classes: [2]string{classes[0].String(), classes[1].String()}, Source: t.source()}
	if t.names != nil {
		l.Names = t.names[:d]
	}
	return l, nil
}
