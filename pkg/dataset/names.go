package dataset

import (
	"math"
	"slices"
	"strconv"
	"strings"

	"gonum.org/v1/gonum/floats"

	"github.com/optcert/optcert/internal/fault"
)

// findHeader finds the first row of data, and the names above it.
func (s *survey) findHeader() error {
	if last := s.lines[len(s.lines)-1]; s.width == 0 {
		if s.role != asLabels || !s.Classes {
			return fault.Input("line %d: %s holds no finite number, and no line before it does; words are read only as --classes", last.number, quote(last.text))
		}
		// Among words alone, a name is what never comes again.
		if s.width = max(1, len(s.cells[0])); s.Header != HeaderNo && len(s.cells) > 1 && s.isUnique(0, s.width-1) {
			s.start, s.names = 1, s.cells[0]
		}
		return nil
	}
	for s.start < len(s.lines) && (s.isText(s.start) || s.isTitle(s.start)) {
		s.start++
	}
	if s.start == len(s.lines) {
		return fault.Input("line %d: no row of numbers follows", s.lines[s.start-1].number)
	}
	s.widen()
	header, err := s.findNames()
	for i, l := range s.lines[:s.start] {
		if i != header {
			s.note("line %d is not data, and was skipped: %s", l.number, quote(l.text))
		}
	}
	return err
}

// isText reports whether line i holds words and no number. A damaged number, or a row of missing ones, is not text.
func (s *survey) isText(i int) bool {
	cells := s.cells[i]
	switch {
	case slices.ContainsFunc(cells, isNumber):
		return false
	case len(cells) == 1 && s.width == 1:
		last := cells[0][strings.LastIndexAny(cells[0], " =:")+1:]
		return isWord(cells[0]) && !(isNumber(last) && strings.ContainsAny(last, ".,")) // Not "about 1.5".
	case len(cells) == 1:
		return slices.ContainsFunc(strings.Fields(cells[0]), isWord) // Such as "2027 results".
	}
	return count(cells, isWord) > count(cells, func(cell string) bool { return len(cell) > 1 && isMissing(cell) || cell == "?" })
}

// isTitle reports whether line i, such as "Rows,12", is no row: names follow it, or it is first and too narrow.
func (s *survey) isTitle(i int) bool {
	starts := func(i int) bool { return len(s.cells[i]) == 0 || isWord(s.cells[i][0]) } // As no row of numbers does.
	names := func(i int) bool { return s.isText(i) && len(s.cells[i]) == s.width }
	cells := s.cells[i]
	if !starts(i) || len(cells) == s.width && s.width > 2 {
		return false
	}
	for j := i + 1; j < len(s.cells)-1 && (starts(j) || names(j)); j++ {
		if names(j) && !starts(j+1) {
			return true
		}
	}
	return len(cells) > 0 && len(cells) != s.width && !slices.ContainsFunc(span(0, i), names) && (len(cells) <= 2 || s.sep == blanks && isWord(cells[1]))
}

// widen counts last columns that are empty in most rows.
func (s *survey) widen() {
	separators := func(i int) int { return strings.Count(s.lines[i].text, string(rune(s.sep))) }
	for i := max(0, s.start-1); i < len(s.lines) && s.sep != blanks; i++ {
		if len(s.cells[i]) > s.width && separators(i) == separators(len(s.lines)-1) && separators(i) == separators(s.start) {
			s.width = len(s.cells[i])
		}
	}
}

// findNames sets the names, and returns their line, or −1.
func (s *survey) findNames() (header int, err error) {
	header, above := -1, s.start-1
	for i, cells := range s.cells[:s.start] {
		if s.isText(i) && len(cells) == s.width && (header < 0 || strings.IndexAny(cells[s.width-1], "([") != 0) { // Not units.
			header = i
		}
	}
	if header >= 0 {
		s.names = s.cells[header]
		return header, nil
	}
	if above >= 0 && s.isText(above) {
		cells, l := s.cells[above], s.lines[above]
		// R's write.table gives no name to the column of row names.
		if len(cells) == s.width-1 && s.hasRowNames(s.start) && (len(cells) > 1 || s.quotesRowNames()) {
			s.names = append([]string{""}, cells...)
			return above, nil
		}
		if len(cells) > 1 && s.sep != blanks && !strings.Contains(l.text, ", ") && s.Header != HeaderYes {
			return -1, fault.Input("line %d names %d columns, but line %d has %d values", l.number, len(cells), s.lines[s.start].number, s.width)
		}
	}
	isNames, err := s.startsWithNames()
	if !isNames {
		s.names = s.namesInComment()
		return -1, err
	}
	first := s.cells[s.start]
	s.names = append(make([]string, s.width-len(first)), first...)
	s.note("line %d was read as column names", s.lines[s.start].number)
	if s.Header == HeaderAuto && s.width > 1 {
		s.guessedNames = s.lines[s.start].text
	}
	if s.start++; s.start == len(s.lines) {
		return -1, fault.Input("line %d: no row of numbers follows", s.lines[s.start-1].number)
	}
	return s.start - 1, nil
}

// namesInComment returns the names that NumPy's savetxt writes as a comment, or nil.
func (s *survey) namesInComment() []string {
	names := split(nil, s.comment, s.sep)
	if len(names) != s.width || s.width < 2 || slices.ContainsFunc(names, isNumber) {
		return nil
	}
	meant := strings.HasPrefix(strings.ToLower(names[1]), "eig") || isOneOf(names[len(names)-1], "target", "y") || slices.ContainsFunc(names, s.isAskedFor)
	if s.sep == blanks && !meant {
		return nil // Any remark may have as many words as there are columns.
	}
	return names
}

func (s *survey) isAskedFor(name string) bool {
	return isWord(name) && isOneOf(name, slices.Concat(s.Columns, s.Drop, s.Label)...)
}

// isUnique reports whether the cell of line i and column j is in no line below.
func (s *survey) isUnique(i, j int) bool {
	return j < len(s.cells[i]) && !isOneOf(s.cells[i][j], s.column(j, i+1)...)
}

// startsWithNames reports whether the first row, which has numbers, is a header. It
// is one if the user says so, or if it is pandas' 0,1,2,… above floats or an index.
// If it only differs from the rows below as a header would, that is an error.
func (s *survey) startsWithNames() (bool, error) {
	first, rows := s.cells[s.start], len(s.cells)-s.start-1
	unsure := fault.Input("line %d: %s may be data, or the names of the columns; add --header no or --header yes", s.lines[s.start].number, quote(s.lines[s.start].text))
	switch short := len(first) == s.width-1; {
	case s.Header != HeaderAuto:
		return s.Header == HeaderYes && (len(first) == s.width || short), nil
	case short && len(first) > 1 && rows > 2 && s.hasRowNames(s.start+1):
		return false, unsure
	case len(first) != s.width || rows == 0:
		return false, nil
	case slices.ContainsFunc(first, s.isAskedFor), s.quotesOnlyFirstRow():
		return true, nil
	}
	var heads []float64            // The first row's numbers.
	counting, named := true, false // Whether they are 0,1,2,…, and whether a word stands above numbers.
	fractional, largest := 0, 0.0  // The columns of floats under a whole number, and the largest value below.
	for j, cell := range first {
		below := s.column(j, s.start+1)
		head, ok := parseNumber(cell)
		if !ok {
			named = named || isWord(cell) && count(below, isNumber) > len(below)/2
			continue
		}
		counting, heads = counting && cell == strconv.Itoa(len(heads)), append(heads, head)
		if isDigits(cell) && 4*count(below, func(cell string) bool { return strings.ContainsAny(cell, ".,e") }) > 3*len(below) {
			fractional++
		}
		largest = max(largest, floats.Norm(numbers(below), math.Inf(1)))
	}
	k, overFloats := len(heads), 2*fractional > len(heads)
	if counting = counting && k > 0; counting && isWord(first[s.width-1]) {
		named = s.isUnique(s.start, s.width-1) // Otherwise it is a class.
		counting = named
	}
	switch {
	case counting && (first[0] == "" && s.column(0, s.start) != nil || overFloats && (k > 2 || named)):
		return true, nil
	case !named && (s.role == asSpectrum || s.role == asLabels): // The counts, or the number of labels, show a mistake.
		return false, nil
	case named, counting && (k > 2 || overFloats):
		return false, unsure
	case k < 2 || rows < 3:
		return false, nil
	}
	// Wavelengths, years and the like show two of four signs. Data seldom does.
	ordered, regular := progression(heads)
	regular = regular && !slices.ContainsFunc(s.cells[s.start+1:], func(cells []string) bool {
		_, alike := progression(numbers(cells[max(0, len(cells)-k):]))
		return alike
	})
	if count([]bool{ordered, regular, overFloats, slices.Min(heads) > 2*largest}, func(sign bool) bool { return sign }) >= 2 || s.startsRounder() {
		return false, unsure
	}
	return false, nil
}

// quotesOnlyFirstRow reports whether all of the first row is in quotes above bare numbers, as R writes names.
func (s *survey) quotesOnlyFirstRow() bool {
	allQuoted := func(l line) bool { return strings.Count(l.text, `"`) == 2*s.width }
	hasComma := func(cell string) bool { return strings.Contains(cell, ",") } // Which is another reason for quotes.
	return allQuoted(s.lines[s.start]) && !slices.ContainsFunc(s.lines[s.start+1:], allQuoted) && !slices.ContainsFunc(s.cells[s.start], hasComma)
}

// startsRounder reports whether the first row's cells all differ, as names do, and most have
// two decimals fewer than most cells below. A measurement is so round once in a hundred times.
func (s *survey) startsRounder() bool {
	decimals := func(cell string) int {
		v, _ := parseNumber(cell)
		_, fraction, _ := strings.Cut(strconv.FormatFloat(v, 'f', -1, 64), ".")
		return len(fraction)
	}
	first, rounder := s.cells[s.start], 0
	for j, head := range first {
		below, own := s.column(j, s.start+1), decimals(head)
		if own <= 3 && 4*count(below, func(cell string) bool { return decimals(cell) >= own+2 }) > 3*len(below) {
			rounder++
		}
	}
	return 2*rounder > len(first) && len(slices.Compact(slices.Sorted(slices.Values(first)))) == len(first)
}

// numbers returns the cells' values, with 0 for what is no number.
func numbers(cells []string) []float64 {
	values := make([]float64, len(cells))
	for i, cell := range cells {
		if v, ok := parseNumber(cell); ok {
			values[i] = v
		}
	}
	return values
}

// progression reports whether numbers, none negative, rise throughout or, if there are
// more than two, fall; and whether they do so beyond chance: in equal steps, or eight times.
func progression(values []float64) (ordered, regular bool) {
	if len(values) < 2 || slices.Min(values) < 0 {
		return false, false
	}
	step, even := values[1]-values[0], len(values) > 2
	for i, v := range values[1:] {
		if (v-values[i])*step <= 0 {
			return false, false
		}
		even = even && v-values[i] == step
	}
	return step > 0 || len(values) > 2, even || len(values) > 8
}
