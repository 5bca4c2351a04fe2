package dataset

import (
	"context"
	"math"
	"slices"
	"strings"

	"github.com/optcert/optcert/internal/fault"
	"github.com/optcert/optcert/pkg/result"
)

// Spectrum is a Hessian's eigenvalues, in the file's order.
type Spectrum struct {
	Eigenvalues []float64
	// Counts are the multiplicities: all 1 if the file gives none.
	Counts []float64
	// Source names the columns, and says what was left out or assumed.
	result.Source
}

// ReadSpectrum reads one eigenvalue a row, with an optional second column of
// counts. A single row of three or more eigenvalues is taken too.
func ReadSpectrum(ctx context.Context, path string, o Options) (*Spectrum, error) {
	return readFile(ctx, path, request{Options: o, role: asSpectrum}, (*table).spectrum)
}

func (t *table) spectrum() (*Spectrum, error) {
	values, err := t.values()
	n, cols := t.samples(), t.cols()
	switch {
	case err != nil:
		return nil, err
	case t.label != nil:
		return nil, fault.Input("the file has labels; a spectrum is a list of eigenvalues, and samples are given as --data")
	case t.outputs > 1:
		return nil, fault.Input("the array has three dimensions; a spectrum is a list of eigenvalues")
	case cols == 1 && t.names != nil && namesCounts(t.names[0]):
		return nil, fault.Input("the only column is %q; a spectrum needs eigenvalues", t.names[0])
	case cols == 1, n == 1 && cols > 2 && !slices.ContainsFunc(t.names, namesCounts):
		return &Spectrum{Eigenvalues: values, Counts: slices.Repeat([]float64{1}, len(values)), Source: t.source()}, nil
	case cols > 2:
		return nil, fault.Input("%s has %d columns; a spectrum has an eigenvalue and an optional count in each row (choose them with --columns, or give a matrix of samples as --data)", t.place(0), cols)
	}
	counts := 1
	if t.names != nil && namesCounts(t.names[0]) && !namesCounts(t.names[1]) {
		counts = 0
	}
	s := &Spectrum{Eigenvalues: make([]float64, n), Counts: make([]float64, n), Source: t.source()}
	for i := range n {
		count := values[2*i+counts]
		if count < 1 || count != math.Trunc(count) {
			return nil, fault.Input("%s: the count is %v; it must be a whole number, at least 1 (if the first column is an index, add --drop 1; if commas mark decimals, add --decimal comma)", t.place(i), count)
		}
		s.Eigenvalues[i], s.Counts[i] = values[2*i+1-counts], count
	}
	return s, nil
}

func namesCounts(name string) bool {
	name = strings.ToLower(name)
	return name == "n" || strings.Contains(name, "count") || strings.HasPrefix(name, "mult") || strings.HasPrefix(name, "freq")
}
