package dataset

import (
	"cmp"
	"fmt"
	"iter"
	"slices"
	"strconv"
	"strings"

	"github.com/optcert/optcert/internal/fault"
)

// market is the header of a Matrix Market file, with the entries read so far.
type market struct {
	sparse
	listed  bool // Entries come with their places. Otherwise all come, column by column.
	pattern bool // Entries have no value, and are 1.
	// mirror is 1 or −1 if one triangle is stored, and the other is that multiple of its transpose.
	mirror       float64
	below, above bool // Which triangles have had an entry.
	row, col     int  // The next place, if entries are not listed.
}

func isMarket(banner string) bool {
	word, _ := nextField(banner)
	return isOneOf(word, "MatrixMarket")
}

// readMarket reads the lines after the banner "%%MatrixMarket matrix FORMAT FIELD SYMMETRY":
// the size, and then one entry each.
func (r request) readMarket(banner string, lines iter.Seq2[line, error]) (*table, error) {
	words := strings.Fields(strings.ToLower(banner))
	if len(words) != 5 || words[1] != "matrix" || !isOneOf(words[2], "coordinate", "array") ||
		!isOneOf(words[3], "real", "double", "integer", "unsigned-integer", "pattern") || words[2] == "array" && words[3] == "pattern" ||
		!isOneOf(words[4], "general", "symmetric", "hermitian", "skew-symmetric") {
		return nil, fault.Input("line 1: %s is not read; a Matrix Market file must be a matrix, as coordinate or array, that is real, integer or pattern", quote(banner))
	}
	m := market{listed: words[2] == "coordinate", pattern: words[3] == "pattern"}
	m.mirror = map[string]float64{"symmetric": 1, "hermitian": 1, "skew-symmetric": -1}[words[4]]
	declared, found := -1, 0
	var fields []string
	for l, err := range lines {
		if err != nil {
			return nil, err
		}
		switch fields = split(fields[:0], l.text, blanks); {
		case declared < 0:
			declared, err = m.readSize(fields)
		case found == declared:
			err = fault.Input("the file goes on after the %d entries that it declares", declared)
		default:
			found, err = found+1, m.readEntry(fields)
		}
		if err != nil {
			return nil, fmt.Errorf("line %d: %w", l.number, err)
		}
	}
	if found != declared {
		return nil, fault.Input("the file is cut short: it declares %d entries, and has %d", declared, found)
	}
	t := &table{x: &m.sparse, outputs: 1, total: m.rows}
	err := m.sort()
	if err == nil && !m.listed {
		t.x, err = m.take(span(0, m.cols))
	}
	if err != nil {
		return nil, err
	}
	return t, t.pick(r, "a Matrix Market file")
}

// readSize returns the number of entries that follow.
func (m *market) readSize(fields []string) (int, error) {
	size, want := []int{wholeNumber(fields, 0), wholeNumber(fields, 1), wholeNumber(fields, 2)}, 2
	if m.listed {
		want = 3
	}
	if len(fields) != want || slices.Contains(size[:want], -1) {
		return 0, fault.Input("the size must be %d whole numbers: rows, columns and, for coordinates, entries", want)
	}
	if err := m.setSize(size[0], size[1]); err != nil {
		return 0, err
	}
	switch {
	case m.mirror != 0 && m.rows != m.cols:
		return 0, fault.Input("a matrix of %d × %d cannot be symmetric", m.rows, m.cols)
	case m.listed:
		return size[2], nil
	case m.mirror == 0:
		return m.rows * m.cols, nil
	}
	m.row = m.top(0)
	return m.rows * (m.rows + int(m.mirror)) / 2, nil
}

// top returns the first row that an array stores of a column. A skew matrix stores no diagonal.
func (m *market) top(col int) int {
	switch m.mirror {
	case 1:
		return col
	case -1:
		return col + 1
	}
	return 0
}

func (m *market) readEntry(fields []string) error {
	row, col := m.row, m.col
	if m.listed {
		row, col = wholeNumber(fields, 0)-1, wholeNumber(fields, 1)-1
		if min(row, col) < 0 || row >= m.rows || col >= m.cols {
			return fault.Input("%s does not start with a row from 1 to %d and a column from 1 to %d", quote(strings.Join(fields, " ")), m.rows, m.cols)
		}
		fields = fields[2:]
	} else if m.row++; m.row == m.rows {
		m.row, m.col = m.top(col+1), col+1
	}
	value, ok := 1.0, m.pattern && len(fields) == 0
	if !m.pattern && len(fields) == 1 {
		value, ok = parseValue(fields[0])
	}
	m.below, m.above = m.below || row > col, m.above || row < col
	switch {
	case !ok:
		return fault.Input("the entry's value is %s; it must be one number, or nothing in a pattern", quote(strings.Join(fields, " ")))
	case m.mirror != 0 && m.below && m.above:
		return fault.Input("a symmetric matrix stores one triangle, but this has entries in both; declare it general")
	case m.mirror < 0 && row == col && value != 0:
		return fault.Input("a skew-symmetric matrix has no entry on its diagonal")
	case m.mirror != 0 && row != col:
		return cmp.Or(m.add(row, col, value), m.add(col, row, m.mirror*value))
	}
	return m.add(row, col, value)
}

// wholeNumber returns field i, or −1 if it is absent, negative or not whole.
func wholeNumber(fields []string, i int) int {
	if i < len(fields) {
		if n, err := strconv.Atoi(fields[i]); err == nil && n >= 0 {
			return n
		}
	}
	return -1
}
