package dataset

import (
	"encoding/csv"
	"math"
	"math/cmplx"
	"strconv"
	"strings"
	"unicode"
	"unicode/utf8"
)

// blanks, as a separator, stands for any run of spaces and tabs.
const blanks = ' '

// split appends the cells of a line to dst, trimmed, unquoted, and without the empty ones at its end.
func split(dst []string, line string, sep byte) []string {
	switch {
	case strings.IndexByte(line, '"') >= 0:
		r := csv.NewReader(strings.NewReader(line))
		r.Comma, r.LazyQuotes, r.TrimLeadingSpace = rune(sep), true, sep != '\t'
		cells, _ := r.Read() // Lazy quotes accept any line.
		for _, cell := range cells {
			dst = append(dst, strings.Trim(strings.TrimSpace(cell), `"`))
		}
	case sep == blanks:
		for cell, rest := nextField(line); cell != ""; cell, rest = nextField(rest) {
			dst = append(dst, cell)
		}
	default:
		start := 0
		for i := range len(line) {
			if line[i] == sep {
				dst, start = append(dst, trim(line[start:i])), i+1
			}
		}
		dst = append(dst, trim(line[start:]))
	}
	for len(dst) > 0 && dst[len(dst)-1] == "" {
		dst = dst[:len(dst)-1]
	}
	return dst
}

// nextField returns the first run of text between spaces or tabs, and what follows it.
func nextField(s string) (field, rest string) {
	from := 0
	for from < len(s) && (s[from] == ' ' || s[from] == '\t') {
		from++
	}
	to := from
	for to < len(s) && s[to] != ' ' && s[to] != '\t' {
		to++
	}
	return s[from:to], s[to:]
}

// trim is strings.TrimSpace, but quick for a cell that starts and ends like a number.
func trim(s string) string {
	if s != "" && s[0]-'+' <= '9'-'+' && isDigit(s[len(s)-1]) {
		return s
	}
	return strings.TrimSpace(s)
}

func isDigit(c byte) bool { return c-'0' <= 9 }

// parsePlain reads a finite number with an optional decimal point and exponent.
func parsePlain(s string) (float64, bool) {
	if s == "" {
		return 0, false
	}
	// Pixels and counts are short whole numbers, for which ParseFloat is slow.
	if len(s) <= 4 {
		n, i := 0, 0
		for ; i < len(s) && isDigit(s[i]); i++ {
			n = 10*n + int(s[i]-'0')
		}
		if i == len(s) {
			return float64(n), true
		}
	}
	v, err := strconv.ParseFloat(s, 64)
	return v, err == nil && math.Abs(v) <= math.MaxFloat64 && strings.IndexByte(s, '_') < 0
}

// parseNumber also reads a decimal comma, a typographic minus, Fortran's
// exponent letter D, and true and false.
func parseNumber(s string) (float64, bool) {
	if v, ok := parsePlain(strings.Map(plainRune, s)); ok && !strings.HasSuffix(s, ",") {
		return v, true
	}
	if strings.EqualFold(s, "true") {
		return 1, true
	}
	return 0, strings.EqualFold(s, "false")
}

// parseComplex reads (3+0j), 3+0i and 3 + 0i, as NumPy, R and MATLAB write them.
func parseComplex(s string) (complex128, bool) {
	if !strings.ContainsAny(s, "ij") {
		return 0, false
	}
	s = strings.ReplaceAll(strings.ReplaceAll(s, " + ", "+"), " - ", "-")
	z, err := strconv.ParseComplex(strings.ReplaceAll(s, "j", "i"), 128)
	return z, err == nil && !cmplx.IsNaN(z) && !cmplx.IsInf(z)
}

// parseValue reads a plain number, or NaN for a missing one.
func parseValue(s string) (float64, bool) {
	if v, ok := parsePlain(s); ok {
		return v, true
	}
	return math.NaN(), isMissing(s)
}

func plainRune(r rune) rune {
	switch r {
	case ',':
		return '.'
	case '−':
		return '-'
	case 'D', 'd':
		return 'e'
	}
	return r
}

func isNumber(s string) bool {
	_, ok := parseNumber(s)
	if !ok {
		_, ok = parseComplex(s)
	}
	return ok
}

// isMissing recognises what programs write where they have no finite value. Na is sodium.
func isMissing(s string) bool {
	return isSpreadsheetError(s) || s != "Na" &&
		isOneOf(strings.TrimLeft(s, "+-"), "", "nan", "na", "n/a", "<na>", "null", "none", "missing", "?", ".", "inf", "infinity")
}

// isSpreadsheetError recognises a start such as #N/A or #DIV/0!, which is no comment.
func isSpreadsheetError(s string) bool {
	code, ok := strings.CutPrefix(s, "#")
	if !ok {
		return false
	}
	rest := strings.TrimLeftFunc(code, func(r rune) bool { return unicode.IsUpper(r) || r == '/' || r == '0' })
	code = code[:len(code)-len(rest)]
	return isOneOf(code, "N/A", "NV", "N/D") || code != "" && (strings.HasPrefix(rest, "!") || strings.HasPrefix(rest, "?"))
}

// isWord reports whether a cell is text, rather than a number, even a damaged or missing one.
func isWord(s string) bool {
	first, _ := utf8.DecodeRuneInString(strings.TrimLeftFunc(s, func(r rune) bool {
		return unicode.IsPunct(r) || unicode.IsSymbol(r) || unicode.IsSpace(r)
	}))
	return !unicode.IsDigit(first) && !isMissing(s) && !isNumber(s)
}

func isDigits(s string) bool { return s != "" && strings.Trim(s, "0123456789") == "" }

// quote shows a user's text in a message, shortened and with control characters escaped.
func quote(s string) string {
	const most = 60
	if len(s) > most {
		s = strings.ToValidUTF8(s[:most], "") + "…"
	}
	return strconv.Quote(s)
}

func quoteAll(names []string) string { return quote(strings.Join(names, ", ")) }
