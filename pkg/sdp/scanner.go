package sdp

import (
	"bufio"
	"bytes"
	"fmt"
	"io"
	"math"
	"slices"
	"strconv"

	"github.com/optcert/optcert/internal/fault"
	"github.com/optcert/optcert/internal/host/textline"
	"github.com/optcert/optcert/internal/numeric/valid"
)

const maxLine = 1 << 26

// A scanner splits an SDPA file into lines and fields.
type scanner struct {
	lines    *bufio.Scanner
	line     int
	fields   [][]byte
	integers int // The line of an *INTEGER section, which only looks like a comment.
}

func newScanner(r io.Reader) *scanner {
	return &scanner{lines: textline.NewScanner(r, maxLine)}
}

func (s *scanner) errorf(format string, args ...any) error {
	return fault.Input("line %d: %s", max(1, s.line), fmt.Sprintf(format, args...))
}

// next moves to the next line that has fields.
func (s *scanner) next() bool {
	for s.lines.Scan() {
		s.line++
		text := s.lines.Bytes()
		if bytes.HasPrefix(text, []byte("*INTEGER")) {
			s.integers = s.line
		}
		if s.split(text); len(s.fields) > 0 {
			return true
		}
	}
	return false
}

func (s *scanner) split(text []byte) {
	fields, start := s.fields[:0], 0
scan:
	for i, c := range text {
		if c >= '-' && c <= '9' {
			continue
		}
		switch c {
		case '"', '*', '#', '%', '=':
			if c == '=' || i == start {
				text = text[:i]
				break scan
			}
		case ' ', '\t', '\r', ',', '{', '}', '(', ')':
			if i > start {
				fields = append(fields, text[start:i])
			}
			start = i + 1
		}
	}
	if start < len(text) {
		fields = append(fields, text[start:])
	}
	s.fields = fields
}

// count reads a line that starts with a count. The rest of it is a remark.
func (s *scanner) count(what string, least int) (int, error) {
	if !s.next() {
		return 0, s.errorf("the file ends before %s", what)
	}
	n, ok := parseInt(s.fields[0])
	if !ok || n < least || n > maxEntries {
		return 0, s.errorf("%s is %.40q; it must be a whole number from %d to %d (comment lines start with \" or *)", what, s.fields[0], least, maxEntries)
	}
	if len(s.fields) > 1 && isNumber(s.fields[1]) {
		return 0, s.errorf("found a second number, %.40q; %s must be alone on its line", s.fields[1], what)
	}
	return n, nil
}

// list reads n numbers, from one line or several. Words may follow the last.
func (s *scanner) list(what string, n int, each func(field []byte) error) error {
	var firstLine, width int
	for left := n; left > 0; {
		if !s.next() {
			return s.errorf("the file ends after %d of the %d %s", n-left, n, what)
		}
		tooMany := len(s.fields) > left && isNumber(s.fields[left])
		if left == n {
			firstLine, width = s.line, len(s.fields)
			if tooMany {
				return s.errorf("found more than the %d %s that the header declares", n, what)
			}
		} else if tooMany || width != 5 && s.resemblesEntry() {
			// A list that is too short must not swallow what follows it.
			return fault.Input("line %d: found %d %s before line %d, which does not seem to continue them; the header declares %d",
				firstLine, n-left, what, s.line, n)
		}
		for _, field := range s.fields[:min(left, len(s.fields))] {
			if err := each(field); err != nil {
				return err
			}
			left--
		}
	}
	return nil
}

// resemblesEntry reports whether the line is four indices and a value, with no closing brace.
func (s *scanner) resemblesEntry() bool {
	return len(s.fields) == 5 && !bytes.ContainsAny(s.lines.Bytes(), "})") &&
		!slices.ContainsFunc(s.fields[1:4], func(f []byte) bool { return len(bytes.Trim(f, "0123456789")) > 0 || f[0] == '0' })
}

func (s *scanner) index(what string, field []byte, lo, hi int) (int32, error) {
	i, ok := parseInt(field)
	if !ok || i < lo || i > hi {
		return 0, s.errorf("the %s is %.40q; it must be a whole number from %d to %d", what, field, lo, hi)
	}
	return int32(i), nil
}

func (s *scanner) number(what string, field []byte) (float64, error) {
	v, ok := parseFloat(field)
	if !ok {
		return 0, s.errorf("the %s is %.40q; it must be a finite number", what, field)
	}
	return v, nil
}

func isNumber(field []byte) bool {
	_, ok := parseFloat(field)
	return ok
}

// parseFloat reads a finite number, with Fortran's exponent letter D too.
func parseFloat(field []byte) (float64, bool) {
	v, err := strconv.ParseFloat(string(field), 64)
	if err != nil {
		v, err = strconv.ParseFloat(string(bytes.Replace(bytes.ToLower(field), []byte("d"), []byte("e"), 1)), 64)
	}
	return v, err == nil && valid.Finite(v)
}

// parseInt reads a whole number, which programs that save a matrix write as 1.0e+00.
func parseInt(field []byte) (int, bool) {
	// Four of an entry's five fields are a few digits.
	i, plain := 0, len(field) < 10
	for _, c := range field {
		i, plain = 10*i+int(c-'0'), plain && c-'0' <= 9
	}
	if plain {
		return i, true
	}
	v, ok := parseFloat(field)
	return int(v), ok && v == math.Trunc(v) && math.Abs(v) < 1<<53
}
