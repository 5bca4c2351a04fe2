package dataset

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/optcert/optcert/internal/fault"
)

// choose returns the columns of the features and of the label, of width in all.
// Those that filler marks are left out, unless they are asked for.
func (r request) choose(width int, names []string, filler func(column int) bool) (features, label []int, err error) {
	features, err1 := findColumns(r.Columns, width, names)
	drop, err2 := findColumns(r.Drop, width, names)
	label, err3 := findColumns(r.Label, width, names)
	if err3 != nil {
		err3 = fmt.Errorf("--label: %w", err3)
	}
	if err := cmp.Or(err1, err2, err3); err != nil {
		return nil, nil, err
	}
	if features == nil {
		features = slices.DeleteFunc(span(0, width), filler)
	}
	if features = without(features, drop); len(features) == 0 {
		return nil, nil, fault.Input("no column of the %d is left to read", width)
	}
	if r.Classes && r.role == asSamples && label == nil {
		label = r.findClass(features, names)
	}
	if features = without(features, label); len(features) == 0 {
		return nil, nil, fault.Input("the label takes every column; there must be at least one feature")
	}
	return features, label, nil
}

// findClass returns the one column that is named as a class, or else the last.
func (r request) findClass(columns []int, names []string) []int {
	named := slices.DeleteFunc(slices.Clone(columns), func(j int) bool {
		return names == nil || !isOneOf(names[j], "label", "class", "target", "outcome") && (j > 0 || !isOneOf(names[j], "y"))
	})
	if len(named) == 1 && len(r.Columns) == 0 {
		return named
	}
	return []int{columns[len(columns)-1]}
}

// pick chooses among the columns and samples of a table that was read whole.
func (t *table) pick(r request, format string) error {
	if (r.Header != HeaderAuto || r.Decimal != DecimalAuto) && r.Labels == "" && r.role != asLabels {
		return fault.Input("--header and --decimal apply to a table in text, and this is %s", format)
	}
	if t.label != nil && len(r.Label) == 0 {
		r.Classes = false // The label is known, so no column is sought.
	}
	features, label, err := r.choose(t.cols(), nil, func(int) bool { return false })
	if err != nil {
		return err
	}
	if kept := r.first(t.total); kept < t.samples() {
		t.x.keepRows(func(row int) bool { return row < kept*t.outputs })
		t.lines = t.lines[:min(kept, len(t.lines))]
	}
	if label != nil {
		if t.outputs > 1 {
			return fault.Input("the array has three dimensions, so no column is a label; give a file of them with --labels")
		}
		y, err := t.x.take(label)
		if err != nil {
			return err
		}
		t.replaceLabel(&table{x: y, outputs: 1, columns: label, lines: slices.Clone(t.lines)})
	}
	if t.columns = features; len(features) < t.cols() || !slices.IsSorted(features) {
		t.x.keepColumns(features)
	}
	return nil
}

func findColumns(specs []string, width int, names []string) ([]int, error) {
	var columns []int
	for _, spec := range specs {
		found, err := findColumn(strings.TrimSpace(spec), width, names)
		if err != nil {
			return nil, err
		}
		columns = append(columns, found...)
	}
	// A column that is listed twice counts once, in its first place.
	seen := make([]bool, width)
	return slices.DeleteFunc(columns, func(j int) (twice bool) {
		twice, seen[j] = seen[j], true
		return twice
	}), nil
}

// findColumn returns the columns of one number, range or name.
func findColumn(spec string, width int, names []string) ([]int, error) {
	from, to, isRange := strings.Cut(spec, "-")
	if !isRange {
		to = from
	}
	first, err1 := strconv.Atoi(from)
	last, err2 := strconv.Atoi(cmp.Or(to, strconv.Itoa(width)))
	if err1 == nil && err2 == nil && 1 <= first && first <= last && last <= width {
		return span(first-1, last), nil
	}
	named := matching(names, func(name string) bool { return name == spec })
	if len(named) == 0 {
		named = matching(names, func(name string) bool { return strings.EqualFold(name, spec) })
	}
	switch {
	case len(named) > 1:
		return nil, fault.Input("columns %d and %d are both named %q; give the number", named[0]+1, named[1]+1, spec)
	case len(named) == 0 && names != nil:
		return nil, fault.Input("there is no column %q; give a number from 1 to %d, or one of %s", spec, width, quoteAll(names))
	case len(named) == 0:
		return nil, fault.Input("there is no column %q; give a number from 1 to %d", spec, width)
	}
	return named, nil
}

func without(columns, unwanted []int) []int {
	sorted := slices.Sorted(slices.Values(unwanted))
	return slices.DeleteFunc(columns, func(j int) bool {
		_, found := slices.BinarySearch(sorted, j)
		return found
	})
}

// matching returns the positions of the names that match.
func matching(names []string, match func(string) bool) []int {
	return slices.DeleteFunc(span(0, len(names)), func(j int) bool { return !match(names[j]) })
}

func span(from, to int) []int {
	s := make([]int, to-from)
	for i := range s {
		s[i] = from + i
	}
	return s
}

func isOneOf(s string, words ...string) bool {
	return slices.ContainsFunc(words, func(w string) bool { return strings.EqualFold(s, w) })
}
