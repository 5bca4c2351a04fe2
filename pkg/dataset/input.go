package dataset

import (
	"bufio"
	"compress/bzip2"
	"compress/gzip"
	"context"
	"errors"
	"io"

	"github.com/optcert/optcert/internal/fault"
	"github.com/optcert/optcert/internal/host/memory"
)

const unknownSize = -1

// deflateRatio is the most that gzip and zip can compress: 258 bytes to two bits.
const deflateRatio = 1032

// input is the content of a file, without its compression.
type input struct {
	*bufio.Reader
	source *meter
	stored *bufio.Reader     // Between the source and any decompression.
	whole  *io.SectionReader // The file as it is stored, or nil if it can be read only once.
	packed bool
	most   int64 // Bytes that the content cannot exceed, or 0 if that is unknown.
}

// meter counts the bytes that are read, and stops when the context ends.
type meter struct {
	ctx   context.Context
	r     io.Reader
	bytes int64
}

func (m *meter) Read(p []byte) (int, error) {
	if err := m.ctx.Err(); err != nil {
		return 0, err
	}
	n, err := m.r.Read(p)
	m.bytes += int64(n)
	return n, err
}

func open(ctx context.Context, stream io.Reader, whole *io.SectionReader) (*input, error) {
	const buffer = 16 << 10
	in := &input{source: &meter{ctx: ctx, r: stream}, whole: whole}
	in.Reader = bufio.NewReaderSize(in.source, buffer)
	in.stored = in.Reader
	var unpacked io.Reader
	var err error
	switch {
	case in.startsWith("\x1f\x8b"):
		if unpacked, err = gzip.NewReader(in.Reader); err != nil {
			return nil, readFailure(err)
		}
		if whole != nil {
			in.most = deflateRatio * whole.Size()
		}
	case in.startsWith("BZh"):
		unpacked = bzip2.NewReader(in.Reader)
	default:
		return in, nil
	}
	in.Reader, in.packed = bufio.NewReaderSize(&meter{ctx: ctx, r: unpacked}, buffer), true
	return in, nil
}

func (in *input) startsWith(magic string) bool {
	head, _ := in.Peek(len(magic)) // The next read meets the same error.
	return string(head) == magic
}

// size returns the bytes of content, or unknownSize.
func (in *input) size() int64 {
	if in.whole == nil || in.packed {
		return unknownSize
	}
	return in.whole.Size()
}

// share returns the part of the file that has been read. A stream is taken to be half over.
func (in *input) share() float64 {
	if in.whole == nil || in.source.bytes > in.whole.Size() {
		return 0.5
	}
	return float64(in.source.bytes-int64(in.stored.Buffered())) / float64(in.whole.Size())
}

// readAll is [io.ReadAll] within the memory budget.
func readAll(r io.Reader) (content []byte, err error) {
	for {
		if content, err = memory.Grow(content, 1<<12, "the file"); err != nil {
			return nil, err
		}
		n, err := r.Read(content[len(content):cap(content)])
		if content = content[:len(content)+n]; err == io.EOF {
			return content, nil
		}
		if err != nil {
			return nil, readFailure(err)
		}
	}
}

func readFailure(err error) error {
	switch {
	case errors.Is(err, context.Canceled), errors.Is(err, context.DeadlineExceeded):
		return err
	case errors.Is(err, io.EOF), errors.Is(err, io.ErrUnexpectedEOF):
		return fault.Input("the file is cut short")
	}
	return fault.Input("%w", err)
}
