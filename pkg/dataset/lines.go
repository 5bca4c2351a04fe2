package dataset

import (
	"bufio"
	"bytes"
	"cmp"
	"errors"
	"io"
	"iter"
	"regexp"
	"strings"

	"github.com/optcert/optcert/internal/fault"
	"github.com/optcert/optcert/internal/host/textline"
)

// maxLineBytes is the longest line of a text file.
const maxLineBytes = 64 << 20

var errUnknownFormat = fault.Input("the file is not text, .npy, .npz or IDX; save it as CSV in UTF-8, or with numpy.save")

// line is a line of text with some content, and its number in the file.
type line struct {
	number int
	text   string
	// The lines since the last with content that are blank, and that have only empty cells.
	blanks, empties int
}

// lineReader yields the lines that are neither empty, rules nor comments.
type lineReader struct {
	scanner *bufio.Scanner
	number  int
	// The first comment and the last above all content, without their marks.
	banner, comment string
	started         bool
	// The comments in full, up to a megabyte of them.
	comments     []line
	commentBytes int
}

func newLineReader(r io.Reader) *lineReader {
	return &lineReader{scanner: textline.NewScanner(r, maxLineBytes)}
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

// after yields the lines that were read already, and then the rest.
func (r *lineReader) after(read []line) iter.Seq2[line, error] {
	return func(yield func(line, error) bool) {
		for _, l := range read {
			if !yield(l, nil) {
				return
			}
		}
		for l, err := r.next(); !errors.Is(err, io.EOF) && yield(l, err) && err == nil; {
			l, err = r.next()
		}
	}
}

func (r *lineReader) next() (l line, err error) {
	for {
		if l.text, err = r.physical(); err != nil {
			return l, err
		}
		switch content := strings.TrimSpace(l.text); {
		case content == "":
			l.blanks++
		case isComment(content):
			if !r.started {
				r.comment = strings.TrimLeft(content, "#%/ ")
				r.banner = cmp.Or(r.banner, r.comment)
			}
			if r.commentBytes += len(content); r.commentBytes < 1<<20 {
				r.comments = append(r.comments, line{number: r.number, text: content})
			}
		case strings.Trim(content, ",;| \t") == "":
			l.empties++
		case !isRule(content):
			l.number, l.text, r.started = r.number, withoutRemark(l.text), true
			return r.closeQuotes(l)
		}
	}
}

func isComment(s string) bool {
	return s[0] == '#' && !isSpreadsheetError(s) || s[0] == '%' || strings.HasPrefix(s, "//") || strings.HasPrefix(s, "```")
}

// withoutRemark cuts "1.5 # checked" to its number. After a word, as in "Flat # 4", the mark is text.
func withoutRemark(text string) string {
	if !strings.Contains(text, "# ") { // Far quicker than the search.
		return text
	}
	if at := remark.FindStringIndex(text); at != nil && !strings.Contains(text[:at[0]], `"`) {
		return text[:at[0]+1]
	}
	return text
}

var remark = regexp.MustCompile(`[0-9.][ \t]+# `)

func isRule(s string) bool {
	return strings.Trim(s, "-=:+,;| \t") == "" && (strings.Contains(s, "---") || strings.Contains(s, "==="))
}

// closeQuotes joins the lines of a quoted cell that holds line breaks.
func (r *lineReader) closeQuotes(l line) (line, error) {
	const mostBreaks = 8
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
		return "", fault.Input("line %d is longer than the limit of %d bytes", r.number, maxLineBytes)
	case err != nil:
		return "", readFailure(err)
	case !ok:
		return "", io.EOF
	case r.number > MaxValues:
		return "", fault.Input("the file has more than the limit of %d lines", MaxValues)
	case bytes.IndexByte(r.scanner.Bytes(), 0) >= 0:
		return "", fault.Input("line %d holds a zero byte: %w", r.number, errUnknownFormat)
	}
	return r.scanner.Text(), nil
}
