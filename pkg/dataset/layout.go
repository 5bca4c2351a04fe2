package dataset

import (
	"fmt"
	"slices"
	"strconv"
	"strings"
	"unicode"

	"github.com/optcert/optcert/internal/fault"
	"github.com/optcert/optcert/internal/host/memory"
)

// layout is how a table in text is arranged, as its first lines show.
type layout struct {
	sep             byte
	width           int      // Cells in a row of data.
	start           int      // The first row of data, among the lines.
	names           []string // Of all columns, or nil.
	guessedNames    string   // Their line, if it is of numbers and the user did not say so.
	features, label []int    // The columns to read.
	empty           []int    // The columns that hold nothing.
	notes           []string
}

func (l *layout) note(format string, args ...any) {
	l.notes = append(l.notes, fmt.Sprintf(format, args...))
}

// spec returns what to type for a column: its name, or its number if the name needs quotes or is not enough.
func (l *layout) spec(column int) string {
	if l.names != nil {
		name := l.names[column]
		found, _ := findColumn(name, l.width, l.names)
		odd := func(r rune) bool { return !unicode.IsLetter(r) && !unicode.IsDigit(r) && r != '_' && r != '.' }
		if name != "" && !strings.ContainsFunc(name, odd) && slices.Equal(found, []int{column}) {
			return name
		}
	}
	return strconv.Itoa(column + 1)
}

// survey works out a layout from the first lines.
type survey struct {
	layout
	request
	comment string // The last one above the lines.
	lines   []line
	cells   [][]string
}

func (r request) findLayout(lines []line, comment string) (layout, error) {
	s := &survey{request: r, lines: lines, comment: comment}
	size := 0
	for _, l := range lines {
		size += len(l.text)
	}
	// A cell may have two bytes, and takes sixteen in a list that grows.
	if err := memory.Budget(0).Afford(4*float64(size), "the first lines"); err != nil {
		return layout{}, err
	}
	s.splitLines(s.findSeparator())
	for _, step := range []func() error{s.checkLoneCommas, s.findHeader, s.findColumns} {
		if err := step(); err != nil {
			return layout{}, err
		}
	}
	return s.layout, nil
}

// findSeparator takes the one under which the largest share of cells are
// numbers. It judges by the later lines, which titles do not reach.
func (s *survey) findSeparator() (found byte) {
	best := -1.0
	var cells []string
	for _, sep := range []byte{',', ';', '\t', '|', blanks} {
		if sep == ',' && s.Decimal == DecimalComma && !strings.Contains(s.lines[len(s.lines)-1].text, `"`) {
			continue
		}
		numbers, all := 0.0, 0.0
		for _, l := range s.lines[len(s.lines)/2:] {
			cells = split(cells[:0], l.text, sep)
			for _, cell := range cells {
				switch {
				case isNumber(cell):
					numbers++
					all++
				case sep == ',' && strings.ContainsAny(cell, ";\t"):
					all += 2 // Commas are decimal marks, as in 0,5;yes.
				case cell != "":
					all++
				}
			}
		}
		if share := numbers / max(all, 1); share > best {
			found, best = sep, share
		}
	}
	return found
}

// splitLines splits the lines, and takes the width that most rows with numbers have.
func (s *survey) splitLines(sep byte) {
	s.sep, s.cells, s.width = sep, make([][]string, len(s.lines)), 0
	votes := map[int]int{}
	for i, l := range s.lines {
		cells := split(nil, l.text, sep)
		s.cells[i] = cells
		if slices.ContainsFunc(cells, isNumber) {
			weight := 2
			if isWord(cells[0]) {
				weight = 1 // It may be a title.
			}
			if votes[len(cells)] += weight; votes[len(cells)] > votes[s.width] {
				s.width = len(cells)
			}
		}
	}
}

// column returns a column's cells that are not empty, from line i on.
func (s *survey) column(j, i int) (column []string) {
	for _, cells := range s.cells[i:] {
		if j < len(cells) && cells[j] != "" {
			column = append(column, cells[j])
		}
	}
	return column
}

// findColumns leaves out empty columns and row names, and applies the user's choice.
func (s *survey) findColumns() (err error) {
	var text []int // The columns that hold something, but no number.
	for j := range s.width {
		switch column := s.column(j, s.start); {
		case column == nil && (s.names == nil || s.names[j] == ""):
			s.empty = append(s.empty, j)
		case len(column) > 1 && !slices.ContainsFunc(column, isNumber) && count(column, isMissing) < len(column):
			text = append(text, j)
		}
	}
	unnamed := s.names != nil && s.width > 1 && isOneOf(s.names[0], "", "Unnamed: 0", "Row") && !slices.Contains(s.empty, 0) && len(s.Columns) == 0
	// Other whole numbers, such as years or eigenvalues, may be data.
	rowNames := unnamed && s.hasRowNames(s.start) && (s.quotesRowNames() || !slices.ContainsFunc(s.column(0, s.start), isNumber) || numbersRows(numbers(s.column(0, s.start)), 1))
	s.features, s.label, err = s.choose(s.width, s.names, func(j int) bool {
		_, empty := slices.BinarySearch(s.empty, j)
		return empty || j == 0 && rowNames
	})
	number := s.lines[s.start].number
	switch {
	case err != nil:
		return err
	case rowNames && !slices.Contains(s.label, 0):
		s.note("line %d: column 1 is an index of row labels, and was left out", number)
	case unnamed && s.features[0] == 0:
		return fault.Input("line %d: column 1 has no name of its own, and may be an index; %s", number, s.remedy(0, 0))
	}
	var drop []string
	if text = without(text, without(span(0, s.width), s.features)); len(text) == 0 || len(text) == len(s.features) && s.label == nil {
		return nil
	}
	for _, j := range text[:min(len(text), 20)] {
		drop = append(drop, s.spec(j))
	}
	cause := fmt.Sprintf("line %d: column %d holds text, such as %s", number, text[0]+1, quote(s.column(text[0], s.start)[0]))
	if s.role == asLabels {
		return fault.Input("%s; choose the columns with --label", cause)
	}
	return fault.Input("%s; leave out what is no number with --drop %s, or predict it with --label", cause, strings.Join(drop, ","))
}

// hasRowNames reports whether the first column holds distinct words or whole numbers, from line i on.
func (s *survey) hasRowNames(i int) bool {
	first := s.column(0, i)
	slices.Sort(first)
	return s.width > 1 && len(slices.Compact(first)) == len(s.cells)-i &&
		!slices.ContainsFunc(first, func(cell string) bool { return isNumber(cell) && !isDigits(cell) })
}

// quotesRowNames reports whether rows start with a quoted cell before bare ones, as R writes them.
func (s *survey) quotesRowNames() bool {
	text := s.lines[s.start].text
	return text[0] == '"' && strings.Count(text, `"`) < 2*s.width
}

func count[T any](items []T, match func(T) bool) (n int) {
	for _, item := range items {
		if match(item) {
			n++
		}
	}
	return n
}
