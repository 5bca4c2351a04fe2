package dataset

import (
	"cmp"
	"fmt"
	"iter"
	"slices"
	"strconv"
	"strings"

	"github.com/optcert/optcert/internal/fault"
	"github.com/optcert/optcert/internal/host/memory"
)

// isLIBSVM reports whether lines look like "label index:value index:value …".
func isLIBSVM(lines []line) bool {
	pairs := false
	for _, l := range lines {
		label, rest := nextField(withoutComment(l.text))
		first, _ := nextField(rest)
		index, _, isPair := strings.Cut(first, ":")
		switch {
		case pairs: // What is wrong further down is a fault in this format.
		case first == "" && isNumber(label): // All its features are zero.
		case isPair && (isDigits(index) || index == "qid") && strings.Trim(label, "0123456789+-.,:eE") == "" && !strings.ContainsAny(first, ",;"):
			pairs = true
		default:
			return false
		}
	}
	return pairs
}

func withoutComment(text string) string {
	text, _, _ = strings.Cut(text, "#")
	return text
}

// readLIBSVM reads one sample a line: its label, an optional query "qid:n", and its nonzeros.
func (r request) readLIBSVM(lines iter.Seq2[line, error]) (*table, error) {
	s, y := &sparse{}, &grid[float64]{Cols: 1}
	t := &table{x: s, outputs: 1, label: &table{x: y, outputs: 1, columns: []int{0}, names: []string{"label"}, implied: true}}
	queries := false
	for l, err := range lines {
		if err != nil {
			return nil, err
		}
		text, rest := nextField(withoutComment(l.text))
		label, ok := parseValue(text)
		if !ok {
			return nil, fault.Input("line %d starts with %s; in LIBSVM's format, a line starts with one number, its label", l.number, quote(text))
		}
		if query, after := nextField(rest); strings.HasPrefix(query, "qid:") {
			queries, rest = true, after
		}
		if err := s.addPairs(y.Rows, rest); err != nil {
			return nil, fmt.Errorf("line %d: %w", l.number, err)
		}
		if y.Data, err = memory.Grow(y.Data, 1, "the labels"); err != nil {
			return nil, err
		}
		if t.lines, err = memory.Grow(t.lines, 1, "the lines"); err != nil {
			return nil, err
		}
		y.Rows, y.Data, t.lines = y.Rows+1, append(y.Data, label), append(t.lines, int32(l.number))
	}
	if queries {
		t.note("the query numbers, qid, were left out")
	}
	// The format counts from 1, but scikit-learn writes from 0.
	from, last := int32(1), int32(0)
	for _, e := range s.entries {
		from, last = min(from, e.col), max(last, e.col)
	}
	for k := range s.entries {
		s.entries[k].col -= from
	}
	if from == 0 {
		t.note("the indices start at 0, which is column 1")
	}
	if err := s.setSize(y.Rows, int(last-from+1)); err != nil {
		return nil, err
	}
	t.total, t.label.lines = y.Rows, slices.Clone(t.lines)
	return t, cmp.Or(s.sort(), t.pick(r, "LIBSVM's format"))
}

// addPairs adds a row's entries from a list of index:value.
func (s *sparse) addPairs(row int, text string) error {
	start := len(s.entries)
	for pair, rest := nextField(text); pair != ""; pair, rest = nextField(rest) {
		index, number, _ := strings.Cut(pair, ":")
		col, err := strconv.Atoi(index)
		value, ok := parseValue(number)
		if err != nil || col < 0 || col > MaxValues || number == "" || !ok {
			return fault.Input("%s is not index:value, with an index from 0 to %d", quote(pair), MaxValues)
		}
		if err := s.add(row, col, value); err != nil {
			return err
		}
	}
	added := s.entries[start:]
	slices.SortFunc(added, func(a, b entry) int { return int(a.col - b.col) })
	for k := 1; k < len(added); k++ {
		if added[k].col == added[k-1].col {
			return fault.Input("the index %d is given twice", added[k].col)
		}
	}
	return nil
}
