package dataset

import (
	"cmp"
	"slices"
	"strconv"
	"strings"

	"github.com/optcert/optcert/internal/fault"
)

// layout is how a text file is arranged, as its first lines show.
type layout struct {
	sep   byte
	width int      // Cells in a row of data.
	start int      // The first row of data, among the lines.
	names []string // Of all columns, or nil.
	keep  []int    // The columns to read.
	empty []int    // The columns that hold nothing.
}

// survey works out a layout from the first lines, and notes in t what it leaves out.
type survey struct {
	layout
	t     *table
	o     Options
	use   role
	lines []line
	cells [][]string
}

// findLayout surveys lines. comment is the last comment above them.
func findLayout(t *table, lines []line, comment line, o Options, use role) (layout, error) {
	s := &survey{t: t, o: o, use: use, lines: lines}
	s.findSeparator()
	s.splitLines()
	if err := s.checkLoneCommas(comment); err != nil {
		return layout{}, err
	}
	if err := s.findHeader(comment); err != nil {
		return layout{}, err
	}
	err := s.findColumns()
	return s.layout, err
}

// findSeparator takes the one under which the largest share of cells are
// numbers. It judges by the later lines, which titles do not reach.
func (s *survey) findSeparator() {
	best := -1.0
	var cells []string
	for _, sep := range []byte{',', ';', '\t', '|', blanks} {
		if sep == ',' && s.o.Decimal == DecimalComma && !strings.Contains(s.lines[len(s.lines)-1].text, `"`) {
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
			s.sep, best = sep, share
		}
	}
}

// splitLines splits the lines, and takes the width that most rows with numbers have.
func (s *survey) splitLines() {
	s.cells, s.width = make([][]string, len(s.lines)), 0
	votes := map[int]int{}
	for i, l := range s.lines {
		cells := split(nil, l.text, s.sep)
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

// checkLoneCommas tells two columns of whole numbers from one with decimal commas.
func (s *survey) checkLoneCommas(comment line) error {
	if s.sep != ',' || s.o.Decimal != DecimalAuto || s.use == asLabelled || slices.ContainsFunc(s.namesIn(comment.text), namesCounts) {
		return nil
	}
	var pair, single line // The first lines with a comma, and without.
	decimal, titled, zeroCount := false, false, false
	pairs, zeros := 0, 0
	var seconds []string // What follows each comma.
	for i, cells := range s.cells {
		l := s.lines[i]
		switch {
		case pairs == 0 && len(cells) == 1 && isWord(cells[0]):
			titled = true
		case !isNumber(strings.TrimSpace(l.text)) || strings.Contains(l.text, ".") || l.text[0] == ',':
			return nil
		case len(cells) == 2:
			pair, pairs, seconds = cmp.Or(pair, l), pairs+1, append(seconds, cells[1])
			decimal = decimal || cells[0] == "-0" || len(cells[1]) > 1 && cells[1][0] == '0' && isDigit(cells[1][1]) ||
				s.use == asSpectrum && strings.Contains(cells[1], "-") // No count has a negative exponent.
			zeroCount = zeroCount || cells[1] == "0"
			if cells[0] == "0" {
				zeros++
			}
		default:
			single = cmp.Or(single, l)
		}
	}
	zerosTwice := s.use == asSpectrum && zeros > 1 // A spectrum would count its zeros once.
	switch {
	case pairs == 0:
	case decimal || zerosTwice && (single.number > 0 || zeroCount || zeros == pairs):
		s.sep = ';'
		s.splitLines()
		s.t.note("line %d: %s was read as one number with a decimal comma", pair.number, quote(pair.text))
	case single.number > 0:
		return fault.Input("line %d has one value, but line %d is %s; fill in the missing cell, or add --decimal comma if that is one number", single.number, pair.number, quote(pair.text))
	case titled || zerosTwice || mayBeFractions(seconds) && (s.use != asMatrix || mostlyLong(seconds)):
		return fault.Input("line %d: %s may be two columns or one number; add --decimal point for two, or --decimal comma for one", pair.number, quote(pair.text))
	default:
		s.t.note("line %d: %s was read as two columns; --decimal comma reads it as one number", pair.number, quote(pair.text))
	}
	return nil
}

// mostlyLong reports whether most have three digits or more, as measured decimals
// do. A matrix of short whole numbers is far more likely than one of a single column.
func mostlyLong(digits []string) bool {
	return 2*len(matching(digits, func(d string) bool { return len(d) >= 3 })) > len(digits)
}

// mayBeFractions reports whether digits may be the decimals of a column of numbers.
// Programs write those without zeros at the end, or else all to one length.
func mayBeFractions(digits []string) bool {
	if len(digits) > 1 && !slices.ContainsFunc(digits, func(d string) bool { return d != "1" }) {
		return false // Each eigenvalue once.
	}
	padded := slices.ContainsFunc(digits, func(d string) bool { return len(d) > 1 && strings.HasSuffix(d, "0") })
	return !padded || len(digits) > 1 && !slices.ContainsFunc(digits, func(d string) bool { return len(d) != len(digits[0]) })
}

// isText reports whether line i holds words and no number. One damaged number is not text.
func (s *survey) isText(i int) bool {
	cells := s.cells[i]
	if slices.ContainsFunc(cells, isNumber) {
		return false
	}
	if n := len(cells); s.use == asLabelled && n > 1 && len(matching(cells[:n-1], isMissing)) == n-1 {
		return false // A label whose features are all missing.
	}
	if len(cells) == 1 && s.width > 1 && strings.Contains(cells[0], " ") {
		return slices.ContainsFunc(strings.Fields(cells[0]), isWord) // Such as "2027 results".
	}
	return slices.ContainsFunc(cells, isWord)
}

// findStart passes over the lines above the data. A line that could be a
// damaged row is never among them.
func (s *survey) findStart() {
	named := false
	for i, cells := range s.cells {
		switch {
		case len(cells) == 1 && s.width == 1 && endsInFraction(cells[0]):
			return // Such as "about 1.5".
		case s.isText(i), len(cells) == 0 && s.headerFollows(i):
			s.start, named = i+1, named || len(cells) == s.width
		case len(cells) == 0 || !isWord(cells[0]), named && !s.headerFollows(i):
			return
		case len(cells) == s.width && (len(cells) > 2 || !s.headerFollows(i)):
			return
		case len(cells) <= 2 || s.sep == blanks && isWord(cells[1]) || s.headerFollows(i):
			s.start = i + 1 // Such as "Rows,12".
		default:
			return
		}
	}
}

func endsInFraction(cell string) bool {
	last := cell[strings.LastIndexAny(cell, " =:")+1:]
	return isNumber(last) && strings.ContainsAny(last, ".,")
}

// headerFollows reports whether names come after line i, before any row that starts with a number.
func (s *survey) headerFollows(i int) bool {
	for j := i + 1; j < len(s.cells)-1; j++ {
		if s.isText(j) && len(s.cells[j]) == s.width {
			next := s.cells[j+1]
			return len(next) > 0 && !isWord(next[0])
		}
		if len(s.cells[j]) == 0 || !isWord(s.cells[j][0]) {
			break
		}
	}
	return false
}

func (s *survey) findHeader(comment line) error {
	if s.width == 0 {
		last := s.lines[len(s.lines)-1]
		return fault.Input("line %d: %s holds no finite number, and no line before it does", last.number, quote(last.text))
	}
	s.findStart()
	header := -1
	for i := range s.start {
		if !s.isText(i) || len(s.cells[i]) != s.width {
			continue
		}
		if isUnits := strings.IndexAny(s.cells[i][s.width-1], "([") == 0; header < 0 || !isUnits {
			header = i
		}
	}
	if header < 0 && s.start < len(s.lines) {
		numbered, err := s.hasNumberedHeader()
		if err != nil {
			return err
		}
		if numbered {
			header = s.start
			s.start++
			s.t.note("line %d was read as column names", s.lines[header].number)
		}
	}
	if s.start == len(s.lines) {
		return fault.Input("line %d: no row of numbers follows", s.lines[s.start-1].number)
	}
	switch above := s.start - 1; {
	case header >= 0:
		s.names = s.cells[header]
	case above >= 0 && s.isText(above) && len(s.cells[above]) == s.width-1 && s.isFromR():
		header, s.names = above, append([]string{""}, s.cells[above]...)
	case above >= 0 && s.isText(above) && len(s.cells[above]) > 1 && s.sep != blanks && !strings.Contains(s.lines[above].text, ", "):
		return fault.Input("line %d names %d columns, but line %d has %d values", s.lines[above].number, len(s.cells[above]), s.lines[s.start].number, s.width)
	default:
		s.names = s.namesIn(comment.text)
	}
	for i, l := range s.lines[:s.start] {
		if i != header {
			s.t.note("line %d is not data, and was skipped: %s", l.number, quote(l.text))
		}
	}
	return nil
}

// namesIn returns the names in a comment, where NumPy's savetxt writes them, or nil.
func (s *survey) namesIn(comment string) []string {
	names := split(nil, comment, s.sep)
	if len(names) != s.width || s.width < 2 || slices.ContainsFunc(names, isNumber) {
		return nil
	}
	asked := slices.Concat(s.o.Columns, s.o.Drop)
	meant := strings.HasPrefix(strings.ToLower(names[1]), "eig") || isOneOf(names[len(names)-1], "target", "y") ||
		slices.ContainsFunc(names, func(name string) bool { return isOneOf(name, asked...) })
	if s.sep == blanks && !meant {
		return nil // Any remark may have as many words as there are columns.
	}
	return names
}

// hasNumberedHeader reports whether the first row is the header 0,1,2,… that
// pandas writes for columns without names.
func (s *survey) hasNumberedHeader() (bool, error) {
	if s.o.Header != HeaderAuto {
		return s.o.Header == HeaderYes && len(s.cells[s.start]) == s.width, nil
	}
	first, rest := s.cells[s.start], s.cells[s.start+1:]
	if len(first) != s.width || len(rest) == 0 {
		return false, nil
	}
	indexed := first[0] == ""
	if indexed {
		first = first[1:]
	}
	numbered := 0
	for numbered < len(first) && first[numbered] == strconv.Itoa(numbered) {
		numbered++
	}
	fractional := true // pandas writes every float with a mark or an exponent.
	for _, cells := range rest {
		if len(cells) != s.width {
			return false, nil
		}
		cells = cells[s.width-len(first):]
		if numbered < len(first) && strings.EqualFold(cells[len(cells)-1], first[len(first)-1]) {
			return false, nil // The word is a label.
		}
		if s.use == asLabelled {
			cells = cells[:len(cells)-1]
		}
		fractional = fractional && !slices.ContainsFunc(cells, func(cell string) bool { return !strings.ContainsAny(cell, ".,e") })
	}
	switch {
	case numbered == 0 || slices.ContainsFunc(first[numbered:], func(cell string) bool { return !isWord(cell) }):
		return false, nil
	case indexed:
		return rest[0][0] != "", nil
	case s.use == asSpectrum && numbered <= 2:
		return false, nil // At worst this adds a zero eigenvalue, which is reported and proves nothing false.
	case fractional && (numbered > 2 || numbered < len(first)):
		return true, nil
	case fractional || numbered > 2:
		l := s.lines[s.start]
		return false, fault.Input("line %d: %s may be data, or the column numbers that pandas writes; add --header no or --header yes", l.number, quote(l.text))
	}
	return false, nil
}

// hasRowNames reports whether the first column holds distinct words or whole numbers.
func (s *survey) hasRowNames() bool {
	seen := map[string]bool{}
	for _, cells := range s.cells[s.start:] {
		if len(cells) == 0 || seen[cells[0]] || cells[0] == "" || isNumber(cells[0]) && !isDigits(cells[0]) {
			return false
		}
		seen[cells[0]] = true
	}
	return s.width > 1
}

// rowNamesAreNoData reports whether the row names are words or the row numbers.
// Other whole numbers, such as years or eigenvalues, may be data.
func (s *survey) rowNamesAreNoData() bool {
	rows := s.cells[s.start:]
	return s.isFromR() || !slices.ContainsFunc(rows, func(cells []string) bool { return isNumber(cells[0]) }) ||
		numbersRows(len(rows), func(i int) float64 {
			if v, ok := parsePlain(rows[i][0]); ok {
				return v
			}
			return -1
		})
}

// isFromR reports whether rows start with a quoted name before bare numbers,
// as R's write.table writes them under a header that is one cell short.
func (s *survey) isFromR() bool {
	text := s.lines[s.start].text
	return text[0] == '"' && strings.Count(text, `"`) < 2*s.width && s.hasRowNames()
}

func (s *survey) findColumns() error {
	for j := range s.width {
		filled := slices.ContainsFunc(s.cells[s.start:], func(cells []string) bool { return j < len(cells) && cells[j] != "" })
		if !filled && (s.names == nil || s.names[j] == "") {
			s.empty = append(s.empty, j)
		}
	}
	unnamed := s.names != nil && s.width > 1 && isOneOf(s.names[0], "", "Unnamed: 0", "Row") && !slices.Contains(s.empty, 0) && len(s.o.Columns) == 0
	rowNames := unnamed && s.hasRowNames() && s.rowNamesAreNoData()
	var err error
	s.keep, err = s.o.choose(s.width, s.names, func(j int) bool {
		_, empty := slices.BinarySearch(s.empty, j)
		return empty || j == 0 && rowNames
	})
	if err != nil {
		return err
	}
	switch first := s.lines[s.start].number; {
	case rowNames:
		s.t.note("line %d: column 1 is an index of row labels, and was left out", first)
	case unnamed && s.keep[0] == 0:
		return fault.Input("line %d: column 1 has no name of its own, and may be an index; leave it out with --drop 1, or keep it with --columns 1-", first)
	}
	if s.use == asLabelled {
		s.t.labelled = 1
		if len(s.o.Columns)+len(s.o.Label) == 0 {
			s.moveLabelLast()
		}
	}
	s.keep, err = s.t.withLabel(s.o, s.keep, s.width, s.names)
	return err
}

func (s *survey) moveLabelLast() {
	named := matching(s.names, func(name string) bool { return isOneOf(name, "label", "class", "target", "outcome") })
	if len(named) != 1 {
		return
	}
	if at := slices.Index(s.keep, named[0]); at >= 0 && at < len(s.keep)-1 {
		s.keep = append(slices.Delete(s.keep, at, at+1), named[0])
		s.t.note("the labels were taken from column %d, named %q", named[0]+1, s.names[named[0]])
	}
}
