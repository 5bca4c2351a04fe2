package dataset

import (
	"bufio"
	"bytes"
	"errors"
	"io"
	"strings"

	"github.com/optcert/optcert/internal/fault"
	"github.com/optcert/optcert/internal/host/textline"
)

var errNotText = fault.Input("the file is not text, .npy or IDX; save it as CSV in UTF-8, or with numpy.save")

// line is a line of text with some content, and its number in the file.
type line struct {
	number int
	text   string
}

// lineReader yields the lines that are neither blank, rules nor comments.
type lineReader struct {
	scanner *bufio.Scanner
	number  int
	comment line    // The latest one, without its mark.
	empty   int     // The first line with separators but no values, or 0.
	blanks  []int32 // The first blank lines, enough to reach past any titles.
}

func newLineReader(r io.Reader) *lineReader {
	return &lineReader{scanner: textline.NewScanner(r, MaxLineBytes)}
}

// read appends lines to dst until enough, given their number and size, says so.
// It returns io.EOF with the last of them.
func (r *lineReader) read(dst []line, enough func(lines, size int) bool) ([]line, error) {
	for size := 0; !enough(len(dst), size); {
		l, err := r.next()
		if err != nil {
			return dst, err
		}
		dst, size = append(dst, l), size+len(l.text)
	}
	return dst, nil
}

func (r *lineReader) next() (line, error) {
	for {
		text, err := r.physical()
		if err != nil {
			return line{}, err
		}
		content := strings.TrimSpace(text)
		switch {
		case content == "":
			if len(r.blanks) < 1000 {
				r.blanks = append(r.blanks, int32(r.number))
			}
			continue
		case isComment(content):
			r.comment = line{r.number, strings.TrimLeft(content, "#%/ ")}
			continue
		case strings.Trim(content, ",;| \t") == "":
			if r.empty == 0 {
				r.empty = r.number
			}
			continue
		case isRule(content):
			continue
		case strings.IndexByte(text, '"') >= 0:
			return r.closeQuotes(text)
		}
		if i := strings.Index(text, "# "); i > 0 && (text[i-1] == ' ' || text[i-1] == '\t') {
			text = text[:i]
		}
		return line{r.number, text}, nil
	}
}

func isComment(s string) bool {
	return s[0] == '#' && !isSpreadsheetError(s) || s[0] == '%' || strings.HasPrefix(s, "//") || strings.HasPrefix(s, "```")
}

func isRule(s string) bool {
	return strings.Trim(s, "-=:+,;| \t") == "" && (strings.Contains(s, "---") || strings.Contains(s, "==="))
}

// closeQuotes joins the lines of a quoted cell that holds line breaks.
func (r *lineReader) closeQuotes(text string) (line, error) {
	const mostBreaks = 8
	l := line{r.number, text}
	for strings.Count(l.text, `"`)%2 == 1 {
		more, err := r.physical()
		if errors.Is(err, io.EOF) || r.number > l.number+mostBreaks {
			return line{}, fault.Input("line %d: a quotation mark is never closed", l.number)
		}
		if err != nil {
			return line{}, err
		}
		// Two stray marks must not swallow the rows between them.
		if cells := strings.FieldsFunc(more, func(r rune) bool { return strings.ContainsRune(",;|\t ", r) }); len(cells) > 0 && isNumber(cells[0]) {
			return line{}, fault.Input("line %d: a quotation mark is not closed before the next row", l.number)
		}
		l.text += " " + more
	}
	return l, nil
}

func (r *lineReader) physical() (string, error) {
	ok := r.scanner.Scan()
	r.number++
	switch err := r.scanner.Err(); {
	case errors.Is(err, bufio.ErrTooLong):
		return "", fault.Input("line %d is longer than the limit of %d bytes", r.number, MaxLineBytes)
	case err != nil:
		return "", readFailure(err)
	case !ok:
		return "", io.EOF
	case r.number > MaxValues:
		return "", fault.Input("the file has more than the limit of %d lines", MaxValues)
	case bytes.IndexByte(r.scanner.Bytes(), 0) >= 0:
		return "", fault.Input("line %d holds a zero byte: %w", r.number, errNotText)
	}
	return r.scanner.Text(), nil
}
