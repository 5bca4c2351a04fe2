package dataset

import (
	"io"
	"math"
	"slices"
	"unsafe"

	"golang.org/x/sys/cpu"

	"github.com/optcert/optcert/internal/fault"
)

// A decoder turns the elements of an array into floats.
type decoder[T float] struct {
	size int // Bytes per element.
	part int // Bytes per real number, of which a complex element has two.
	swap bool
	// fill converts elements in this machine's byte order, and returns their
	// largest imaginary part. It is nil if they are of type T already.
	fill func(dst []T, src []byte) float64
	raw  []uint64 // Aligned for any element.
}

func newDecoder[T float](a array) (decoder[T], error) {
	d, known := map[string]decoder[T]{
		"f8": reals[T, float64](), "f4": reals[T, float32](), "f2": {size: 2, part: 2, fill: fillHalves[T]},
		"i8": reals[T, int64](), "i4": reals[T, int32](), "i2": reals[T, int16](), "i1": reals[T, int8](),
		"u8": reals[T, uint64](), "u4": reals[T, uint32](), "u2": reals[T, uint16](), "u1": reals[T, uint8](),
		"c16": {size: 16, part: 8, fill: fillComplex[T, float64]}, "c8": {size: 8, part: 4, fill: fillComplex[T, float32]},
	}[a.element]
	if !known {
		return d, fault.Input("the array's type is %s; it must be a float of up to 64 bits or an integer (convert it with astype(float))", quote(a.element))
	}
	d.swap = a.bigEndian != cpu.IsBigEndian && d.part > 1
	return d, nil
}

// read fills dst from r, and returns the largest imaginary part.
func (d *decoder[T]) read(dst []T, r io.Reader) (imaginary float64, err error) {
	const chunk = 1 << 15 // Elements that stay in the cache between reading and converting.
	for part := range slices.Chunk(dst, chunk) {
		raw := view[byte](part)
		if d.fill != nil {
			d.raw = slices.Grow(d.raw[:0], 2*len(part))
			raw = view[byte](d.raw[:2*len(part)])[:len(part)*d.size]
		}
		if _, err := io.ReadFull(r, raw); err != nil {
			return 0, readFailure(err)
		}
		for at := 0; d.swap && at < len(raw); at += d.part {
			slices.Reverse(raw[at : at+d.part])
		}
		if d.fill != nil {
			imaginary = max(imaginary, d.fill(part, raw))
		}
	}
	return imaginary, nil
}

type element interface {
	float | int8 | int16 | int32 | int64 | uint8 | uint16 | uint32 | uint64
}

// view returns the same memory as elements of another type.
func view[To, From element](s []From) []To {
	return unsafe.Slice((*To)(unsafe.Pointer(unsafe.SliceData(s))), uintptr(len(s))*unsafe.Sizeof(From(0))/unsafe.Sizeof(To(0)))
}

func convert[To, From element](dst []To, src []From) {
	for i, v := range src[:len(dst)] {
		dst[i] = To(v)
	}
}

func reals[T float, E element]() decoder[T] {
	size := int(unsafe.Sizeof(E(0)))
	d := decoder[T]{size: size, part: size}
	if _, same := any(E(0)).(T); !same {
		d.fill = func(dst []T, src []byte) float64 {
			convert(dst, view[E](src))
			return 0
		}
	}
	return d
}

func fillComplex[T, Part float](dst []T, src []byte) (imaginary float64) {
	parts := view[Part](src)
	for i := range dst {
		dst[i], imaginary = T(parts[2*i]), max(imaginary, math.Abs(float64(parts[2*i+1])))
	}
	return imaginary
}

// fillHalves decodes float16, which has a sign, five bits of exponent and ten of fraction.
func fillHalves[T float](dst []T, src []byte) float64 {
	for i, bits := range view[uint16](src) {
		// In the same fields of a float32, the value is 2¹¹² times too small, subnormal numbers included.
		v := math.Float32frombits(uint32(bits&0x8000)<<16|uint32(bits&0x7fff)<<13) * 0x1p112
		if dst[i] = T(v); bits&0x7c00 == 0x7c00 {
			dst[i] = T(math.NaN())
		}
	}
	return 0
}
