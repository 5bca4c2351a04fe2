package dataset

import (
	"encoding/binary"
	"io"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/optcert/optcert/internal/fault"
)

const npyMagic = "\x93NUMPY"

// npyHeader reads the header of NumPy's format: the magic, a version of two bytes,
// a length of two (in version 1) or four, and that much of a Python dictionary.
func npyHeader(in io.Reader) (array, error) {
	var prefix [12]byte
	if _, err := io.ReadFull(in, prefix[:10]); err != nil {
		return array{}, readFailure(err)
	}
	offset := 10
	switch version := prefix[6]; {
	case string(prefix[:6]) != npyMagic:
		return array{}, fault.Input("this is no array of NumPy's")
	case version < 1 || version > 3:
		return array{}, fault.Input("the .npy format has version %d; versions 1 to 3 are read", version)
	case version > 1:
		if _, err := io.ReadFull(in, prefix[10:]); err != nil {
			return array{}, readFailure(err)
		}
		offset = 12
	}
	const most = 1 << 20
	length := binary.LittleEndian.Uint32(prefix[8:])
	if length > most {
		return array{}, fault.Input("the .npy header declares %d bytes; the limit is %d", length, most)
	}
	text := make([]byte, length)
	if _, err := io.ReadFull(in, text); err != nil {
		return array{}, readFailure(err)
	}
	a, err := parseDictionary(string(text))
	a.offset = int64(offset) + int64(length)
	return a, err
}

// parseDictionary reads {'descr': '<f8', 'fortran_order': False, 'shape': (3, 2)} in any order, spacing and quoting.
func parseDictionary(text string) (array, error) {
	items := map[string]string{}
	item := regexp.MustCompile(`['"](\w+)['"]+\s*:\s*(?:[ur]?['"]+([^'"]*)|\(([^)]*)\)|(\w+|\[))`)
	for _, match := range item.FindAllStringSubmatch(regexp.MustCompile(`#.*`).ReplaceAllString(text, ""), -1) {
		items[match[1]] = strings.Join(match[2:], "")
	}
	malformed := fault.Input("the .npy header is malformed: %s", quote(strings.TrimSpace(text)))
	descr, order := items["descr"], items["fortran_order"]
	shape, hasShape := items["shape"]
	switch {
	case descr == "[":
		return array{}, fault.Input("the array has named fields; convert it with numpy.lib.recfunctions.structured_to_unstructured")
	case descr == "" || !hasShape || order != "True" && order != "False":
		return array{}, malformed
	}
	a := array{fortran: order == "True", bigEndian: descr[0] == '>', element: strings.TrimLeft(descr, "<>|=")}
	for code, names := range map[string]string{
		"f8": "float64 float double d", "f4": "float32 single f", "f2": "float16 half e", "c16": "complex128 complex D", "c8": "complex64 F",
		"i8": "int64 int q", "i4": "int32 i", "i2": "int16 h", "i1": "int8 b",
		"u8": "uint64 Q", "u4": "uint32 I", "u2": "uint16 H", "u1": "uint8 B b1 bool ?",
	} {
		if slices.Contains(strings.Fields(names), a.element) {
			a.element = code
		}
	}
	for field := range strings.FieldsSeq(strings.ReplaceAll(shape, ",", " ")) {
		d, err := strconv.ParseInt(strings.TrimSuffix(field, "L"), 0, 0) // Python 2 marked long integers.
		if err != nil {
			return array{}, malformed
		}
		a.shape = append(a.shape, int(d))
	}
	if len(a.shape) > 3 {
		return array{}, fault.Input("the array has shape %v; reshape it to samples × parameters, or samples × outputs × parameters", a.shape)
	}
	return a, nil
}

// idxHeader reads the header of MNIST's format: two zero bytes, the element
// type, the number of dimensions, and each dimension in four big-endian bytes.
func idxHeader(in io.Reader) (array, error) {
	var magic [4]byte
	if _, err := io.ReadFull(in, magic[:]); err != nil {
		return array{}, readFailure(err)
	}
	element := map[byte]string{0x08: "u1", 0x09: "i1", 0x0b: "i2", 0x0c: "i4", 0x0d: "f4", 0x0e: "f8"}[magic[2]]
	if element == "" {
		return array{}, errUnknownFormat
	}
	dims := make([]int32, magic[3])
	if err := binary.Read(in, binary.BigEndian, dims); err != nil {
		return array{}, readFailure(err)
	}
	a := array{images: true, element: element, bigEndian: true, offset: int64(4 + 4*len(dims))}
	for _, d := range dims {
		a.shape = append(a.shape, int(d))
	}
	return a, nil
}
