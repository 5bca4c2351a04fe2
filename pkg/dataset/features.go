package dataset

import (
	"fmt"
	"math"
	"slices"
	"strings"

	"gonum.org/v1/gonum/floats"

	"github.com/optcert/optcert/internal/fault"
)

// checkFeatures refuses a column of text that may as well be an index, or the
// label, as a feature. Either would change the answer.
func (r request) checkFeatures(t *table, values []float64) error {
	rows, cols := t.samples(), t.cols()
	if cols < 2 || len(r.Columns) > 0 {
		return nil
	}
	refuse := func(j int, cause string) error {
		return fault.Input("%s: column %d %s; %s", t.place(0), t.columns[j]+1, cause, r.remedy(t.columns[j], t.columns[0]))
	}
	for j, name := range t.names {
		switch {
		case namesIndex(name, j), mayNameIndex(name) && isKey(values[j:], cols):
			return refuse(j, fmt.Sprintf("is named %q, and may be an index", name))
		case r.role == asSamples && t.label == nil && namesTarget(t.names, j):
			return fault.Input("%w; to predict it, add --label %s", refuse(j, fmt.Sprintf("is named %q, and may be the target, which is no feature", name)), name)
		}
	}
	if cols == 3 && areTriples(values) {
		return fault.Input("%s may be the size of a sparse matrix, above its entries; put the line \"%%%%MatrixMarket matrix coordinate real general\" first, or read three features with --columns 1-", t.place(0))
	}
	if rows < 4 || !numbersRows(values, cols) { // Fewer count by chance.
		return nil
	}
	if r.role == asSpectrum && cols == 2 && (slices.ContainsFunc(t.names, namesCounts) || t.names == nil && values[0] != 0) {
		return nil // The eigenvalues 1, 2, 3, … with their counts. pandas would start at 0.
	}
	return refuse(0, "counts the rows, and may be an index")
}

// checkTotals refuses a last row that adds up the others, as in a spreadsheet.
// Taken for a sample, it would be by far the largest, and decide the answer.
func (r request) checkTotals(t *table, values []float64) error {
	rows, cols := t.samples(), t.cols()
	if r.role != asSamples || cols < 2 || rows < 4 || rows == cols+1 { // Not the unit vectors and their sum.
		return nil
	}
	const shown = 1e-3 // A sheet saves the digits that it shows.
	above, last := values[:(rows-1)*cols], values[(rows-1)*cols:]
	for j, total := range last { // On most data the first column settles it.
		sum := 0.0
		for i := j; i < len(above); i += cols {
			if !math.IsNaN(above[i]) {
				sum += above[i]
			}
		}
		if !(math.Abs(sum-total) <= shown*math.Abs(total)) {
			return nil
		}
	}
	if floats.Norm(last, 1) == 0 {
		return nil
	}
	return fault.Input("%s holds the sums of the rows above; remove it or, if it is a sample, move it up", t.place(rows-1))
}

// remedy says how to leave a column out, or to keep it with all from the first.
func (r request) remedy(column, first int) string {
	if r.role == asLabels {
		return "choose the columns with --label"
	}
	return fmt.Sprintf("leave it out with --drop %d, or keep it with --columns %d-", column+1, first+1)
}

func namesIndex(name string, column int) bool {
	letters := strings.NewReplacer("_", "", ".", "", " ", "", "-", "").Replace(name)
	return strings.HasPrefix(name, "Unnamed: ") || isOneOf(letters, "index", "idx", "id", "rowname", "rownames", "rowid", "rownum", "rownumber") ||
		column == 0 && isOneOf(letters, "row", "#", "no", "nr", "obs", "sample", "rank")
}

// mayNameIndex knows the names that R and pandas give to an index that they read back, and those of keys.
func mayNameIndex(name string) bool {
	isSuffix := func(suffix string) bool { return strings.HasSuffix(name, suffix) }
	return slices.Contains([]string{"X", "...1", "rn", "level_0", "__index_level_0__"}, name) ||
		slices.ContainsFunc([]string{"Id", "ID", "_id", ".id", " id", "-id"}, isSuffix)
}

// isKey reports whether the first values of a column are distinct whole numbers.
func isKey(values []float64, stride int) bool {
	seen := map[float64]bool{}
	for i := 0; i < len(values) && len(seen) < 1000; i += stride {
		if seen[values[i]] || !isIndex(values[i], math.MaxInt) {
			return false
		}
		seen[values[i]] = true
	}
	return len(seen) >= 4
}

// namesTarget reports whether column j has a name that people give to what is predicted.
func namesTarget(names []string, j int) bool {
	if isOneOf(names[j], "y") { // Unless it is a coordinate.
		return len(names) > 2 && !slices.ContainsFunc(names, func(name string) bool { return isOneOf(name, "z") })
	}
	return isOneOf(names[j], "target", "label", "class", "response", "outcome")
}

// areTriples reports whether rows of three are Matrix Market's coordinates without
// their banner: the rows, columns and entries, and then each entry's place and value.
func areTriples(values []float64) bool {
	for triple := range slices.Chunk(values, 3) {
		if !isIndex(triple[0]-1, math.MaxInt) || !isIndex(triple[1]-1, math.MaxInt) || triple[0] > values[0] || triple[1] > values[1] {
			return false
		}
	}
	return values[2] >= 3 && values[2] == float64(len(values)/3-1)
}

// numbersRows reports whether the first of so many columns holds the row numbers
// from 0 or from 1: in order or, if there are too many for chance, in any order.
func numbersRows(values []float64, cols int) bool {
	const beyondChance = 10
	n := len(values) / cols
	for from := range 2 {
		seen, i := make([]bool, n), 0
		for ; i < n; i++ {
			v := values[i*cols] - float64(from)
			if !isIndex(v, n) || seen[int(v)] || n < beyondChance && int(v) != i {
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
