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
// named "label", "class", "target" or "outcome". Labels are any two numbers or words.
func ReadLabelled(ctx context.Context, path string, o Options) (*Labelled, error) {
	return readFile(ctx, path, o, asLabelled, (*table).twoClasses)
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

// classes returns the classes in order, and each row's position among them.
func (t *table) classes() (names []string, codes []int, err error) {
	if t.cols != 1 {
		return nil, nil, fault.Input("a class is one column, but the label has %d", t.cols)
	}
	all := make([]class, t.rows())
	for i := range all {
		all[i] = t.class(i)
	}
	order := func(a, b class) int { return cmp.Or(cmp.Compare(a.word, b.word), cmp.Compare(a.value, b.value)) }
	distinct := slices.Compact(slices.SortedFunc(slices.Values(all), order))
	if len(distinct) == 1 {
		return nil, nil, fault.Input("every label is %q; there must be at least two classes", distinct[0])
	}
	for _, c := range distinct {
		names = append(names, c.String())
	}
	for _, c := range all {
		code, _ := slices.BinarySearchFunc(distinct, c, order)
		codes = append(codes, code)
	}
	return names, codes, nil
}

func (t *table) twoClasses() (*Labelled, error) {
	if t.outputs > 1 {
		return nil, fault.Input("the array has three dimensions; labelled data has one row per sample")
	}
	classes, codes, err := t.label.classes()
	if err != nil {
		return nil, err
	}
	seen := map[int]bool{}
	y := make([]float64, len(codes))
	for i, code := range codes {
		if seen[code], y[i] = true, float64(code); len(seen) > 2 {
			return nil, fault.Input("%s: label %q is a third class; there must be two (--label names their column)", t.label.place(i), classes[code])
		}
	}
	if !isNumber(classes[0]) || !isNumber(classes[1]) {
		t.note("label %q is class 0, and %q is class 1", classes[0], classes[1])
	}
	return &Labelled{X: mat.NewDense(t.rows(), t.cols, t.values), Y: y, Classes: [2]string(classes), Names: t.names, Source: t.source()}, nil
}
