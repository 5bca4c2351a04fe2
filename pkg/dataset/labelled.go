package dataset

import (
	"cmp"
	"context"
	"math"
	"slices"
	"strconv"
	"strings"

	"golang.org/x/text/unicode/norm"
	"gonum.org/v1/gonum/blas/blas64"
	"gonum.org/v1/gonum/mat"

	"github.com/optcert/optcert/internal/fault"
	"github.com/optcert/optcert/internal/host/memory"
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
	// Source names the columns and the label, and says what was left out or changed.
	result.Source
}

// Dims makes l a [mat.Matrix], with At and T, so that an answer about it can name its columns.
func (l *Labelled) Dims() (rows, cols int) { return l.RawMatrix().Rows, l.RawMatrix().Cols }

// At returns an entry of X, or NaN if it has no such entry.
func (l *Labelled) At(i, j int) float64 {
	if !inside(l, i, j) {
		return math.NaN()
	}
	return l.X.At(i, j)
}

// T returns the transpose of X.
func (l *Labelled) T() mat.Matrix { return mat.Transpose{Matrix: l} }

// RawMatrix returns the storage of X, so that nothing copies it entry by entry.
func (l *Labelled) RawMatrix() blas64.General {
	return (&Matrix{X: cmp.Or(l, &Labelled{}).X}).RawMatrix()
}

// Origin returns the source, for [result.SourceOf].
func (l *Labelled) Origin() result.Source { return cmp.Or(l, &Labelled{}).Source }

// ReadLabelled reads samples whose labels are any two numbers or words. Unless
// the options or the format say which, the label is the one column named "label",
// "class", "target" or "outcome", a first column named "y", or else the last.
func ReadLabelled(ctx context.Context, path string, o Options) (*Labelled, error) {
	o.Classes = true
	return readFile(ctx, path, request{Options: o}, (*table).labelled)
}

func (t *table) labelled() (*Labelled, error) {
	classes, members, err := t.label.classes()
	if err != nil {
		return nil, err
	}
	y, seen := make([]float64, len(members)), map[int]bool{}
	for i, k := range members {
		if y[i], seen[k] = float64(k), true; len(seen) > 2 {
			return nil, fault.Input("%s: label %q is a third class in column %s; name a column of two classes with --label", t.label.place(i), classes[k], t.source().Label[0])
		}
	}
	if classes[1].word != "" {
		t.note("label %q is class 0, and %q is class 1", classes[0], classes[1])
	}
	if t.outputs > 1 {
		return nil, fault.Input("the array has three dimensions; labelled data has one row per sample")
	}
	values, err := t.values()
	if err != nil {
		return nil, err
	}
	return &Labelled{
		X: mat.NewDense(len(y), t.cols(), values), Y: y,
		Classes: [2]string{classes[0].String(), classes[1].String()}, Names: t.names, Source: t.source(),
	}, nil
}

// class is a label apart from its spelling: a word in lower case, or else a number.
type class struct {
	word  string
	value float64
}

func parseClass(text string) class {
	if v, ok := parseNumber(text); ok {
		return class{value: v}
	}
	return class{word: norm.NFC.String(strings.ToLower(text))}
}

func (c class) String() string {
	return cmp.Or(c.word, strconv.FormatFloat(c.value, 'g', -1, 64))
}

func (c class) compare(d class) int {
	return cmp.Or(cmp.Compare(c.word, d.word), cmp.Compare(c.value, d.value))
}

// classes returns a label's classes, numbers before words, and the position among them of each sample's.
func (t *table) classes() (classes []class, members []int, err error) {
	if t.cols() != 1 {
		return nil, nil, fault.Input("a class is one column, but the label has %d", t.cols())
	}
	values, err := t.values()
	if err != nil {
		return nil, nil, err
	}
	spelt := map[string]class{}
	of := func(i int) class {
		if t.words == nil {
			return class{value: values[i]}
		}
		c, known := spelt[t.words[i]]
		if !known {
			c = parseClass(t.words[i])
			spelt[t.words[i]] = c
		}
		return c
	}
	// More than any set of images has. Past it, the column is a measurement or a name.
	const most = 1 << 12
	for i := range values {
		if k, found := slices.BinarySearchFunc(classes, of(i), class.compare); !found {
			if classes = slices.Insert(classes, k, of(i)); len(classes) > most {
				return nil, nil, fault.Input("the label has more than the limit of %d classes; name another column with --label", most)
			}
		}
	}
	if len(classes) == 1 {
		return nil, nil, fault.Input("the label is constant: every sample has %q, and there must be two classes or more", classes[0])
	}
	if members, err = memory.Make[int](len(values), "the classes"); err != nil {
		return nil, nil, err
	}
	for i := range members {
		members[i], _ = slices.BinarySearchFunc(classes, of(i), class.compare)
	}
	return classes, members, nil
}
