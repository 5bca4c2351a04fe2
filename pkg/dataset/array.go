package dataset

import (
	"bufio"
	"bytes"
	"encoding/binary"
	"errors"
	"io"
	"math"
	"slices"
	"strings"

	"codeberg.org/sbinet/npyio/npy"

	"github.com/optcert/optcert/internal/fault"
)

// array is what the header of a binary file declares.
type array struct {
	shape   []int
	images  bool // All dimensions after the first make up one row.
	fortran bool
	element string // As NumPy spells it: f8, u1, …
	order   binary.ByteOrder
	offset  int // Of the first element.
}

func npyHeader(in *bufio.Reader) (a array, err error) {
	// npyio trusts the header's length, and slices its text unchecked.
	defer func() {
		if recover() != nil {
			err = fault.Input("the .npy header is malformed")
		}
	}()
	const prefix = 12
	head, err := in.Peek(prefix)
	if err != nil {
		return a, readFailure(err)
	}
	a.offset = prefix - 2 + int(binary.LittleEndian.Uint16(head[8:]))
	if head[6] > 1 {
		a.offset = prefix + int(binary.LittleEndian.Uint32(head[8:]))
	}
	if a.offset > in.Size() {
		return a, fault.Input("the .npy header declares %d bytes; an array of numbers needs under %d", a.offset, in.Size())
	}
	if head, err = in.Peek(a.offset); err != nil {
		return a, readFailure(err)
	}
	r, err := npy.NewReader(bytes.NewReader(head))
	if err != nil {
		return a, fault.Input("the .npy header is malformed: %w", err)
	}
	descr := r.Header.Descr
	dtype := strings.Trim(descr.Type, "'")
	a.shape, a.fortran, a.element, a.order = descr.Shape, descr.Fortran, strings.TrimLeft(dtype, "<>|="), binary.LittleEndian
	if strings.HasPrefix(dtype, ">") {
		a.order = binary.BigEndian
	}
	if len(a.shape) > 3 {
		return a, fault.Input("the array has shape %v; reshape it to samples × parameters, or samples × outputs × parameters", a.shape)
	}
	_, err = in.Discard(a.offset)
	return a, err
}

// idxHeader reads the header of MNIST's format: two zero bytes, the element
// type, the number of dimensions, and each dimension in four big-endian bytes.
func idxHeader(in *bufio.Reader) (array, error) {
	var magic [4]byte
	if _, err := io.ReadFull(in, magic[:]); err != nil {
		return array{}, readFailure(err)
	}
	element := map[byte]string{0x08: "u1", 0x09: "i1", 0x0b: "i2", 0x0c: "i4", 0x0d: "f4", 0x0e: "f8"}[magic[2]]
	if element == "" {
		return array{}, errNotText
	}
	dims := make([]int32, magic[3])
	if err := binary.Read(in, binary.BigEndian, dims); err != nil {
		return array{}, readFailure(err)
	}
	a := array{images: true, element: element, order: binary.BigEndian, offset: 4 + 4*len(dims)}
	for _, d := range dims {
		a.shape = append(a.shape, int(d))
	}
	return a, nil
}

// converter returns the size of an element, and a function that fills dst from src.
func (a array) converter() (int, func(dst []float64, src []byte), error) {
	switch a.element {
	case "f8":
		return convertFrom[float64](a.order)
	case "f4":
		return convertFrom[float32](a.order)
	case "f2":
		return 2, func(dst []float64, src []byte) {
			for i := range dst {
				dst[i] = fromHalf(a.order.Uint16(src[2*i:]))
			}
		}, nil
	case "i1":
		return convertFrom[int8](a.order)
	case "i2":
		return convertFrom[int16](a.order)
	case "i4":
		return convertFrom[int32](a.order)
	case "i8":
		return convertFrom[int64](a.order)
	case "u1", "b1":
		return convertFrom[uint8](a.order)
	case "u2":
		return convertFrom[uint16](a.order)
	case "u4":
		return convertFrom[uint32](a.order)
	case "u8":
		return convertFrom[uint64](a.order)
	}
	return 0, nil, fault.Input("the array's type is %s; it must be a real float or an integer (convert it with astype(float))", quote(a.element))
}

// fromHalf decodes a float16. npyio's own conversion loses the subnormal numbers.
func fromHalf(bits uint16) float64 {
	exponent, fraction := int(bits>>10&0x1f), float64(bits&0x3ff)
	v := math.Ldexp(1024+fraction, exponent-25)
	switch {
	case exponent == 0:
		v = math.Ldexp(fraction, -24)
	case exponent == 0x1f && fraction == 0:
		v = math.Inf(1)
	case exponent == 0x1f:
		v = math.NaN()
	}
	return math.Copysign(v, float64(int16(bits)))
}

type element interface {
	int8 | int16 | int32 | int64 | uint8 | uint16 | uint32 | uint64 | float32 | float64
}

func convertFrom[T element](order binary.ByteOrder) (int, func([]float64, []byte), error) {
	var scratch []T
	return binary.Size(T(0)), func(dst []float64, src []byte) {
		scratch = slices.Grow(scratch[:0], len(dst))[:len(dst)]
		_, _ = binary.Decode(src, order, scratch) // src has exactly the size needed.
		for i, v := range scratch {
			dst[i] = float64(v)
		}
	}, nil
}

// dims returns the array's extent as samples × outputs × columns.
func (a array) dims() (samples, outputs, cols int, err error) {
	total := 1
	for _, d := range a.shape {
		if d < 1 {
			return 0, 0, 0, fault.Input("the array has shape %v, and so no values", a.shape)
		}
		if d > MaxValues/total {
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

func readArray(in *bufio.Reader, size int64, o Options, use role, header func(*bufio.Reader) (array, error)) (*table, error) {
	a, err := header(in)
	if err != nil {
		return nil, err
	}
	if o.Header != HeaderAuto || o.Decimal != DecimalAuto {
		return nil, fault.Input("--header and --decimal apply to text, and this is a binary array")
	}
	width, convert, err := a.converter()
	if err != nil {
		return nil, err
	}
	samples, outputs, cols, err := a.dims()
	if err != nil {
		return nil, err
	}
	total := samples * outputs * cols
	body, err := payload(in, size, a, int64(total)*int64(width))
	if err != nil {
		return nil, err
	}

	kept := samples
	if o.First > 0 {
		kept = min(samples, o.First)
	}
	t := &table{values: make([]float64, kept*outputs*cols), cols: cols, outputs: outputs}
	chunk := 1 << 13
	var columns []float64
	if a.fortran {
		// Sixteen columns at a time fill whole cache lines of each row.
		chunk = min(total, 16*samples*outputs)
		columns = make([]float64, chunk)
	} else {
		total = len(t.values)
	}
	raw := make([]byte, min(chunk, total)*width)
	for at := 0; at < total; at += chunk {
		n := min(chunk, total-at)
		if _, err := io.ReadFull(body, raw[:n*width]); err != nil {
			return nil, readFailure(err)
		}
		if a.fortran {
			convert(columns[:n], raw)
			t.setColumns(at/(samples*outputs), columns[:n], samples)
		} else {
			convert(t.values[at:at+n], raw)
		}
	}
	t.rounding = map[string]float64{"f2": 0x1p-11, "f4": 0x1p-24}[a.element]
	if err := t.keepColumns(o, use); err != nil || o.SkipMissing {
		return t, err
	}
	return t, t.checkFinite()
}

// payload returns the array's elements once it is known that exactly want bytes
// of them exist, so that a declared size alone never allocates anything.
func payload(in io.Reader, size int64, a array, want int64) (io.Reader, error) {
	have := size - int64(a.offset)
	if size == unknownSize {
		data, err := io.ReadAll(io.LimitReader(in, want+1))
		if err != nil && (int64(len(data)) == want || !errors.Is(err, io.ErrUnexpectedEOF)) {
			return nil, readFailure(err)
		}
		in, have = bytes.NewReader(data), int64(len(data))
	}
	if have < want {
		return nil, fault.Input("the file is cut short: shape %v needs %d bytes after the header, and there are %d", a.shape, want, have)
	}
	if have > want {
		return nil, fault.Input("the file goes on after the %d bytes that shape %v needs; it must hold one array", want, a.shape)
	}
	return in, nil
}

// setColumns stores whole columns in Fortran order, in which the sample varies fastest.
func (t *table) setColumns(first int, columns []float64, samples int) {
	height := samples * t.outputs
	count := len(columns) / height
	for row := range t.rows() {
		src := columns[row%t.outputs*samples+row/t.outputs:]
		dst := t.values[row*t.cols+first:][:count]
		for j := range dst {
			dst[j] = src[j*height]
		}
	}
}

func (t *table) keepColumns(o Options, use role) error {
	if t.columns = span(0, t.cols); use == asLabelled {
		t.labelled = 1
	}
	if len(o.Columns)+len(o.Drop)+len(o.Label) == 0 {
		return nil
	}
	keep, err := o.choose(t.cols, nil, func(int) bool { return false })
	if err != nil {
		return err
	}
	if keep, err = t.withLabel(o, keep, t.cols, nil); err != nil {
		return err
	}
	values := make([]float64, 0, t.rows()*len(keep))
	for row := range slices.Chunk(t.values, t.cols) {
		for _, j := range keep {
			values = append(values, row[j])
		}
	}
	t.values, t.cols, t.columns = values, len(keep), keep
	return nil
}

func (t *table) checkFinite() error {
	for i, v := range t.values {
		if !(math.Abs(v) <= math.MaxFloat64) {
			return fault.Input("row %d, column %d is %v; every value must be finite", i/t.cols/t.outputs+1, i%t.cols+1, v)
		}
	}
	return nil
}
