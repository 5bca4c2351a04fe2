package dataset

import (
	"context"
	"fmt"
	"io"
	"math"
	"slices"
	"unsafe"

	"github.com/optcert/optcert/internal/fault"
	"github.com/optcert/optcert/internal/host/memory"
	"github.com/optcert/optcert/internal/numeric/jobs"
)

// array is what the header of a binary file declares.
type array struct {
	shape     []int
	images    bool // All dimensions after the first make up one row.
	fortran   bool
	bigEndian bool
	element   string // As NumPy spells it: f8, u1, …
	offset    int64  // Of the first element.
}

// dims returns the array's extent as samples × outputs × columns.
func (a array) dims() (samples, outputs, cols int, err error) {
	const most = math.MaxInt / 16 // So that the bytes can be counted.
	total := 1
	for _, d := range a.shape {
		if d < 1 {
			return 0, 0, 0, fault.Input("the array has shape %v, and so no values", a.shape)
		}
		if d > most/total {
			return 0, 0, 0, fault.Input("the array has shape %v; the limit is %d values", a.shape, MaxValues)
		}
		total *= d
	}
	samples, outputs = 1, 1
	if len(a.shape) > 0 {
		samples = a.shape[0]
	}
	if len(a.shape) == 3 && !a.images {
		outputs = a.shape[1]
	}
	return samples, outputs, total / samples / outputs, nil
}

// rounding returns the relative error of storing a value in the array's type.
func (a array) rounding() float64 {
	return map[string]float64{"f2": 0x1p-11, "f4": 0x1p-24, "c8": 0x1p-24}[a.element]
}

// inFloat32 reports whether so many values of an array are held in float32. Rescaling
// would round them again, which is allowed only where the file has no more
// precision and a float64 copy would be large.
func (r request) inFloat32(a array, values int) bool {
	const large = 1 << 24
	if r.rescales() {
		return a.rounding() > 0 && values > large
	}
	return r.compact && isOneOf(a.element, "f4", "f2", "i2", "u2", "i1", "u1")
}

func (r request) readArray(ctx context.Context, in *input, header func(io.Reader) (array, error)) (*table, error) {
	a, err := header(in)
	if err != nil {
		return nil, err
	}
	t, err := r.readElements(ctx, in, a)
	if err != nil {
		return nil, err
	}
	return t, t.pick(r, "a binary array")
}

// readElements reads what follows an array's header, with all its columns.
func (r request) readElements(ctx context.Context, in *input, a array) (*table, error) {
	samples, outputs, cols, err := a.dims()
	if err != nil {
		return nil, err
	}
	t := &table{outputs: outputs, total: samples, rounding: a.rounding()}
	if outputs > 1 {
		t.note("the array was read as %d samples × %d outputs × %d parameters", samples, outputs, cols)
	}
	if r.inFloat32(a, r.first(samples)*outputs*cols) {
		return t, fillTable[float32](ctx, t, r, in, a, cols)
	}
	return t, fillTable[float64](ctx, t, r, in, a, cols)
}

func fillTable[T float](ctx context.Context, t *table, r request, in *input, a array, cols int) error {
	d, err := newDecoder[T](a)
	if err != nil {
		return err
	}
	want := int64(t.total * t.outputs * cols * d.size)
	if in.size() != unknownSize {
		if err := a.checkSize(in.size()-a.offset, want); err != nil {
			return err
		}
	}
	if in.most > 0 && want > in.most {
		return fault.Input("the file is cut short: shape %v needs %d bytes, which is more than it can hold", a.shape, want)
	}
	rows, spare := r.first(t.total)*t.outputs, 0
	if r.Intercept {
		spare = rows
	}
	if r.RoomForCopy && len(r.Columns)+len(r.Drop) == 0 {
		both := float64(rows*cols) * (1 + float64(unsafe.Sizeof(T(0)))/8)
		if err := memory.Budget(0).Afford(both, fmt.Sprintf("%d × %d values and a copy to work on", rows, cols)); err != nil {
			return err
		}
	}
	g, err := newGrid[T](rows, cols, spare)
	if err != nil {
		return err
	}
	t.x = g
	body := &io.LimitedReader{R: in, N: want + 1}
	switch {
	case a.fortran && cols*t.outputs > 1:
		t.imaginary, err = readByColumns(g, d, body, t.total, t.outputs)
	case in.size() != unknownSize:
		t.imaginary, err = readSideBySide(ctx, g.Data, d, io.NewSectionReader(in.whole, a.offset, want), r.Threads)
	default:
		t.imaginary, err = d.read(g.Data, body)
	}
	if err != nil || in.size() != unknownSize {
		return err
	}
	// A stream shows its length, and its checksum, only at its end.
	if _, err := io.Copy(io.Discard, body); err != nil {
		return readFailure(err)
	}
	return a.checkSize(want+1-body.N, want)
}

func (a array) checkSize(have, want int64) error {
	switch {
	case have < want:
		return fault.Input("the file is cut short: shape %v needs %d bytes after the header, and there are %d", a.shape, want, have)
	case have > want:
		return fault.Input("the file goes on after the %d bytes that shape %v needs; it must hold one array", want, a.shape)
	}
	return nil
}

// readSideBySide fills dst from the start of a file, a piece on each thread.
func readSideBySide[T float](ctx context.Context, dst []T, d decoder[T], file *io.SectionReader, threads int) (imaginary float64, err error) {
	const piece = 1 << 21
	largest := make([]float64, (len(dst)+piece-1)/piece)
	err = jobs.Run(ctx, len(largest), threads, nil, func(_ context.Context, i int) (err error) {
		own, part := d, dst[i*piece:min((i+1)*piece, len(dst))]
		largest[i], err = own.read(part, io.NewSectionReader(file, int64(i*piece*d.size), int64(len(part)*d.size)))
		return err
	})
	return slices.Max(largest), err
}

// readByColumns fills g from Fortran's order, in which the sample varies fastest, and then the output.
func readByColumns[T float](g *grid[T], d decoder[T], r io.Reader, samples, outputs int) (imaginary float64, err error) {
	const atOnce = 16 // Columns that fill whole cache lines of each row.
	height := samples * outputs
	columns, err := memory.Make[T](min(atOnce, g.Cols)*height, "columns in Fortran order")
	if err != nil {
		return 0, err
	}
	for first := 0; first < g.Cols; first += atOnce {
		count := min(atOnce, g.Cols-first)
		largest, err := d.read(columns[:count*height], r)
		if err != nil {
			return 0, err
		}
		imaginary = max(imaginary, largest)
		for i := range g.Rows {
			src, dst := columns[i%outputs*samples+i/outputs:], g.row(i)[first:first+count]
			for j := range dst {
				dst[j] = src[j*height]
			}
		}
	}
	return imaginary, nil
}
