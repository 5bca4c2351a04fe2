package dataset

import (
	"cmp"
	"slices"
	"strconv"
	"strings"

	"github.com/optcert/optcert/internal/fault"
)

// choose returns the columns to read, of width in all. Those that filler marks
// are left out, unless they are asked for.
func (o Options) choose(width int, names []string, filler func(column int) bool) ([]int, error) {
	keep, err := findColumns(o.Columns, width, names)
	if err != nil {
		return nil, err
	}
	drop, err := findColumns(o.Drop, width, names)
	if err != nil {
		return nil, err
	}
	if len(keep) == 0 {
		keep = slices.DeleteFunc(span(0, width), filler)
	}
	slices.Sort(drop)
	keep = slices.DeleteFunc(keep, func(j int) bool {
		_, dropped := slices.BinarySearch(drop, j)
		return dropped
	})
	if len(keep) == 0 {
		return nil, fault.Input("no column of the %d is left to read", width)
	}
	return keep, nil
}

func findColumns(specs []string, width int, names []string) ([]int, error) {
	var columns []int
	for _, spec := range specs {
		spec = strings.TrimSpace(spec)
		from, to, isRange := strings.Cut(spec, "-")
		if !isRange {
			to = from
		}
		first, err1 := strconv.Atoi(from)
		last, err2 := strconv.Atoi(cmp.Or(to, strconv.Itoa(width)))
		if err1 == nil && err2 == nil && 1 <= first && first <= last && last <= width {
			columns = append(columns, span(first-1, last)...)
			continue
		}
		named := matching(names, func(name string) bool { return strings.EqualFold(name, spec) })
		switch {
		case len(named) > 1:
			return nil, fault.Input("columns %d and %d are both named %q; give the number", named[0]+1, named[1]+1, spec)
		case len(named) == 0 && names != nil:
			return nil, fault.Input("there is no column %q; give a number from 1 to %d, or one of %s", spec, width, quote(strings.Join(names, ", ")))
		case len(named) == 0:
			return nil, fault.Input("there is no column %q; give a number from 1 to %d", spec, width)
		}
		columns = append(columns, named[0])
	}
	return columns, nil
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
