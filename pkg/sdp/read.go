package sdp

import (
	"bufio"
	"bytes"
	"cmp"
	"compress/gzip"
	"errors"
	"io"
	"math"
	"os"
	"slices"

	"github.com/optcert/optcert/internal/host/memory"

	"github.com/optcert/optcert/internal/fault"
)

// maxEntries bounds the entries of a file, and each count in its header.
const maxEntries = 1 << 27

// ReadFile reads the SDPA file at path, as [Read] does.
func ReadFile(path string) (*Problem, error) {
	f, err := os.Open(path)
	if err != nil {
		return nil, fault.Input("%w", err)
	}
	defer f.Close()
	p, err := Read(f)
	if err != nil {
		return nil, fault.Input("%s: %w", path, err)
	}
	return p, nil
}

// Read reads a problem in SDPA's sparse format (.dat-s), plain or gzipped. It
// accepts comments, braces, parentheses, commas, text after the counts, and
// entries in either triangle and any order. An error names the line at fault.
// Memory use follows the file's content, not the sizes that it declares.
func Read(r io.Reader) (*Problem, error) {
	buffered := bufio.NewReader(r)
	r = buffered
	if magic, _ := buffered.Peek(2); bytes.Equal(magic, []byte{0x1f, 0x8b}) {
		unzipped, err := gzip.NewReader(buffered)
		if err != nil {
			return nil, fault.Input("broken gzip data: %w", err)
		}
		r = unzipped
	}
	s := newScanner(r)
	p, err := readHeader(s)
	if err == nil {
		err = readEntries(s, p)
	}
	// A failed read cuts a line short, so it explains any other error.
	if readErr := s.lines.Err(); errors.Is(readErr, bufio.ErrTooLong) {
		return nil, fault.Input("line %d is longer than the limit of %d bytes", s.line+1, maxLine)
	} else if readErr != nil {
		return nil, fault.Input("after line %d: %w", s.line, readErr)
	}
	if err != nil {
		return nil, err
	}
	return p, nil
}

func readHeader(s *scanner) (*Problem, error) {
	variables, err := s.count("the number of variables", 0)
	if err != nil {
		return nil, err
	}
	blocks, err := s.count("the number of blocks", 1)
	if err != nil {
		return nil, err
	}
	p := &Problem{}
	err = s.list("block sizes", blocks, func(field []byte) error {
		size, ok := parseInt(field)
		if !ok || size == 0 || max(size, -size) > math.MaxInt32 {
			return s.errorf("the block size is %.40q; it must be a whole number from 1 to %d, or its negative for a diagonal block", field, math.MaxInt32)
		}
		return push(&p.Blocks, Block{Size: max(size, -size), Diagonal: size < 0}, "the blocks")
	})
	if err != nil {
		return nil, err
	}
	return p, s.list("costs", variables, func(field []byte) error {
		c, err := s.number("cost", field)
		return cmp.Or(err, push(&p.C, c, "the costs"))
	})
}

// push appends within the memory budget.
func push[T any](list *[]T, value T, what string) error {
	grown, err := memory.Grow(*list, 1, what)
	if err == nil {
		*list = append(grown, value)
	}
	return err
}

// A record is an entry as a file gives it, moved to the upper triangle.
type record struct {
	block, matrix, row, col int32
	line                    int
	value                   float64
}

func readEntries(s *scanner, p *Problem) error {
	var chunks [][]record // Growing one slice would copy it again and again.
	total := 0
	for ; s.next(); total++ {
		r, err := readRecord(s, p)
		if err != nil && total == 0 && (len(s.fields) != 5 || bytes.ContainsAny(s.lines.Bytes(), "{(")) {
			return fault.Input("%w. If the file lists whole matrices, it is in SDPA's dense format (.dat); write it in the sparse one (.dat-s), with an entry a line", err)
		}
		if err != nil {
			return err
		}
		if total == maxEntries {
			return s.errorf("the file has more than the limit of %d entries", maxEntries)
		}
		if total%(1<<18) == 0 { // Asking is slow, and the budget keeps back more than so many take.
			const numbers = 8 // Arranging adds a pointer, an Entry and perhaps a Term for each record.
			if err := memory.Budget(0).Afford(numbers*float64(total), "the entries"); err != nil {
				return err
			}
		}
		if n := len(chunks); n == 0 || len(chunks[n-1]) == cap(chunks[n-1]) {
			chunks = append(chunks, make([]record, 0, min(64+total, 4096)))
		}
		chunks[len(chunks)-1] = append(chunks[len(chunks)-1], r)
	}
	if s.integers > 0 {
		return fault.Input("line %d declares integer variables; all variables must be continuous", s.integers)
	}
	if total == 0 {
		return s.errorf("the file ends before its first entry")
	}
	return arrange(p, chunks, total)
}

func readRecord(s *scanner, p *Problem) (record, error) {
	f := s.fields
	if len(f) != 5 {
		return record{}, s.errorf("found %d fields; an entry has 5: matrix, block, row, column and value (with a decimal point)", len(f))
	}
	matrix, err := s.index("matrix", f[0], 0, len(p.C))
	if err != nil {
		return record{}, err
	}
	block, err := s.index("block", f[1], 1, len(p.Blocks))
	if err != nil {
		return record{}, err
	}
	b := &p.Blocks[block-1]
	row, err := s.index("row", f[2], 1, b.Size)
	if err != nil {
		return record{}, err
	}
	col, err := s.index("column", f[3], 1, b.Size)
	if err != nil {
		return record{}, err
	}
	if b.Diagonal && row != col {
		return record{}, s.errorf("entry (%d, %d) is off the diagonal, but block %d is diagonal (its size is negative)", row, col, block)
	}
	value, err := s.number("value", f[4])
	return record{block - 1, matrix, min(row, col) - 1, max(row, col) - 1, s.line, value}, err
}

// arrange sorts the records into the blocks' terms.
func arrange(p *Problem, chunks [][]record, total int) error {
	ends := make([]int, len(p.Blocks)+1)
	for _, chunk := range chunks {
		for i := range chunk {
			ends[chunk[i].block+1]++
		}
	}
	for k := range p.Blocks {
		ends[k+1] += ends[k]
	}
	sorted := make([]*record, total)
	for _, chunk := range chunks {
		for i := range chunk {
			r := &chunk[i]
			sorted[ends[r.block]] = r
			ends[r.block]++
		}
	}

	entries, start := make([]Entry, 0, total), 0
	for k := range p.Blocks {
		b, records := &p.Blocks[k], sorted[start:ends[k]]
		start = ends[k]
		for i := 1; i < len(records); i++ {
			if records[i].matrix < records[i-1].matrix {
				slices.SortStableFunc(records, func(a, b *record) int { return cmp.Compare(a.matrix, b.matrix) })
			}
		}
		for len(records) > 0 {
			matrix, n := records[0].matrix, 1
			for n < len(records) && records[n].matrix == matrix {
				n++
			}
			own, err := appendMatrix(entries, records[:n])
			if err != nil {
				return err
			}
			entries, records = own[len(own):], records[n:]
			if own = slices.Clip(own); len(own) > 0 && matrix == 0 {
				b.Constant = own
			} else if len(own) > 0 {
				b.Terms = append(b.Terms, Term{Var: int(matrix) - 1, Entries: own})
			}
		}
	}
	return nil
}

// appendMatrix appends the nonzero entries of one block of one matrix, in order.
func appendMatrix(entries []Entry, records []*record) ([]Entry, error) {
	key := func(r *record) int64 { return int64(r.row)<<32 | int64(r.col) }
	for i := 1; i < len(records); i++ {
		if key(records[i]) < key(records[i-1]) {
			slices.SortFunc(records, func(a, b *record) int { return cmp.Or(cmp.Compare(key(a), key(b)), a.line-b.line) })
		}
	}
	for i, r := range records {
		if i > 0 && r.row == records[i-1].row && r.col == records[i-1].col {
			// Programs disagree on whether a repeat adds or replaces.
			return nil, fault.Input("line %d: entry (%d, %d) of matrix %d, block %d, repeats line %d; give each entry once, in one triangle only",
				r.line, r.row+1, r.col+1, r.matrix, r.block+1, records[i-1].line)
		}
		if r.value != 0 {
			entries = append(entries, Entry{int(r.row), int(r.col), r.value})
		}
	}
	return entries, nil
}
