package dataset

import (
	"slices"
	"strings"

	"github.com/optcert/optcert/internal/fault"
)

// checkSuspects refuses a column that may as well be an index, or the target, as
// data. Either would change the answer. columns are the table's places in the file.
func (t *table) checkSuspects(columns []int, use role) error {
	features := t.cols - t.labelled
	if features < 2 {
		return nil
	}
	const remedy = "; leave it out with --drop %[2]d, or keep it with --columns %[3]d-"
	refuse := func(j int, cause string, args ...any) error {
		return fault.Input("%s: column %d "+cause+remedy, append([]any{t.place(0), columns[j] + 1, columns[0] + 1}, args...)...)
	}
	for j, name := range t.names[:min(features, len(t.names))] {
		switch {
		case strings.HasPrefix(name, "Unnamed: "), isOneOf(name, "index", "idx", "id"),
			j == 0 && isOneOf(name, "row", "#", "no", "no.", "nr", "obs", "sample", "rank"):
			return refuse(j, "is named %[4]q, and may be an index", name)
		case use == asMatrix && namesTarget(t.names, j):
			return refuse(j, "is named %[4]q, and may be the target, which is no feature", name)
		}
	}
	if !numbersRows(t.rows(), func(i int) float64 { return t.values[i*t.cols] }) || t.rows() < 4 { // Fewer count by chance.
		return nil
	}
	if use == asSpectrum && t.cols == 2 && (slices.ContainsFunc(t.names, namesCounts) || t.names == nil && t.values[0] != 0) {
		return nil // The eigenvalues 1, 2, 3, … with their counts. pandas would start at 0.
	}
	return refuse(0, "counts the rows, and may be an index")
}

// namesTarget reports whether column j has a name that people give to what is predicted.
func namesTarget(names []string, j int) bool {
	if isOneOf(names[j], "y") { // Unless it is a coordinate.
		return len(names) > 2 && !slices.ContainsFunc(names, func(name string) bool { return isOneOf(name, "z") })
	}
	return isOneOf(names[j], "target", "label", "class", "response", "outcome")
}

// numbersRows reports whether n values are the row numbers from 0 or from 1: in
// order or, if there are too many for chance, in any order.
func numbersRows(n int, value func(row int) float64) bool {
	const beyondChance = 10
	for from := range 2 {
		seen, i := make([]bool, n), 0
		for ; i < n; i++ {
			v := value(i) - float64(from)
			if !(v >= 0 && v < float64(n)) || v != float64(int(v)) || seen[int(v)] || n < beyondChance && int(v) != i {
				break
			}
			seen[int(v)] = true
		}
		if i == n {
			return true
		}
	}
	return false
}
