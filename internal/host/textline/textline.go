// Package textline splits text into lines, however it was saved.
package textline

import (
	"bufio"
	"bytes"
	"io"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

// NewScanner returns the lines of r, which end in LF, CRLF or CR and have at most
// the given bytes. It follows a byte-order mark, and takes linear time on long lines.
func NewScanner(r io.Reader, most int) *bufio.Scanner {
	s := bufio.NewScanner(transform.NewReader(r, unicode.BOMOverride(transform.Nop)))
	s.Buffer(make([]byte, 16<<10), most)
	searched := 0 // A long line arrives in many reads, and is searched only once.
	s.Split(func(data []byte, atEOF bool) (int, []byte, error) {
		end := lineEnd(data[searched:])
		if end += searched; end+1 >= len(data) && !atEOF {
			searched = end
			return 0, nil, nil
		}
		searched = 0
		switch {
		case len(data) == 0:
			return 0, nil, nil
		case bytes.HasPrefix(data[end:], []byte("\r\n")):
			return end + 2, data[:end], nil
		}
		return min(end+1, len(data)), data[:end], nil
	})
	return s
}

// lineEnd returns the position of the first CR or LF, or else len(data).
func lineEnd(data []byte) int {
	const window = 512 // Bounds the search for the one that a file never uses.
	for at := 0; at < len(data); at += window {
		part := data[at:min(at+window, len(data))]
		lf := bytes.IndexByte(part, '\n')
		if lf >= 0 {
			part = part[:lf]
		}
		if cr := bytes.IndexByte(part, '\r'); cr >= 0 {
			return at + cr
		}
		if lf >= 0 {
			return at + lf
		}
	}
	return len(data)
}
