package dataset

import (
	"archive/zip"
	"bufio"
	"bytes"
	"cmp"
	"context"
	"fmt"
	"io"
	"maps"
	"math"
	"slices"
	"strings"

	"github.com/optcert/optcert/internal/fault"
	"github.com/optcert/optcert/internal/host/memory"
)

// archive is the arrays of a .npz file, by name.
type archive map[string]*zip.File

// readArchive reads what numpy.savez or scipy.sparse.save_npz wrote.
func (r request) readArchive(ctx context.Context, in *input) (*table, error) {
	z, err := openArchive(in)
	if err != nil {
		return nil, err
	}
	var t *table
	if z["format"] != nil && z["shape"] != nil && z["data"] != nil && r.Array == "" {
		t, err = z.readSparse(ctx)
	} else {
		t, r, err = z.readDense(ctx, r)
	}
	if err != nil {
		return nil, err
	}
	return t, t.pick(r, "a .npz file")
}

func openArchive(in *input) (archive, error) {
	file := in.whole
	if in.size() == unknownSize { // A zip file's index is at its end.
		content, err := readAll(in)
		if err != nil {
			return nil, err
		}
		file = io.NewSectionReader(bytes.NewReader(content), 0, int64(len(content)))
	}
	index, err := zip.NewReader(file, file.Size())
	if err != nil {
		return nil, fault.Input("the archive is damaged or cut short: %w", err)
	}
	z := archive{}
	for _, f := range index.File {
		if name, isArray := strings.CutSuffix(f.Name, ".npy"); isArray {
			z[name] = f
		}
	}
	if len(z) == 0 {
		return nil, fault.Input("this is a zip archive without arrays, such as .xlsx or .pt; save the table as CSV, or with numpy.save")
	}
	return z, nil
}

// readMember calls read with the header of an array and its elements.
func readMember[T any](ctx context.Context, z archive, name string, read func(context.Context, *input, array) (T, error)) (value T, err error) {
	if z[name] == nil {
		return value, fault.Input("there is no array %s; the file has %s", quote(name), quoteAll(slices.Sorted(maps.Keys(z))))
	}
	defer func() {
		if err != nil {
			err = fmt.Errorf("array %s: %w", quote(name), err)
		}
	}()
	member, err := z[name].Open()
	if err != nil {
		return value, readFailure(err)
	}
	defer member.Close()
	in := &input{Reader: bufio.NewReader(&meter{ctx: ctx, r: member}), most: deflateRatio * int64(z[name].CompressedSize64)}
	a, err := npyHeader(in)
	if err != nil {
		return value, err
	}
	return read(ctx, in, a)
}

// readDense reads the array that is asked for, or the only one, or X with its labels y.
// It returns what is left of the request, which is about columns.
func (z archive) readDense(ctx context.Context, r request) (*table, request, error) {
	take := func(list *[]string) (name string) {
		if len(*list) == 1 && z[(*list)[0]] != nil {
			name, *list = (*list)[0], nil
		}
		return name
	}
	others := slices.Sorted(maps.Keys(z))
	find := func(usual string) string {
		if named := matching(others, func(name string) bool { return isOneOf(name, usual) }); len(named) == 1 {
			return others[named[0]]
		}
		return ""
	}
	name, label := cmp.Or(r.Array, find("X")), take(&r.Label)
	if r.role == asLabels {
		name = cmp.Or(take(&r.Columns), find("y"))
	}
	implied := r.role == asSamples && label == "" && !r.namesLabel() && isOneOf(name, "X")
	if implied {
		label = find("y")
	}
	others = slices.DeleteFunc(others, func(other string) bool { return other == name || other == label })
	if name == "" {
		if len(others) != 1 {
			return nil, r, fault.Input("the file has the arrays %s; choose the data with --array, and the labels with --label", quoteAll(slices.Sorted(maps.Keys(z))))
		}
		name, others = others[0], nil
	}
	t, err := readMember(ctx, z, name, r.readElements)
	if err != nil {
		return nil, r, err
	}
	if len(others) > 0 {
		t.note("the array %s was read, and %s left out", quote(name), quoteAll(others))
	}
	if label == "" {
		return t, r, nil
	}
	if t.label, err = readMember(ctx, z, label, request{}.readElements); err != nil {
		return nil, r, err
	}
	t.label.array, t.label.columns, t.label.implied = label, span(0, t.label.cols()), implied
	return t, r, nil
}

// readSparse reads SciPy's arrays: the values in data, and their places as row and
// col, or as indices in each row or column, whose starts are in indptr.
func (z archive) readSparse(ctx context.Context) (*table, error) {
	format, err := readMember(ctx, z, "format", func(_ context.Context, in *input, _ array) (string, error) {
		text, err := readAll(io.LimitReader(in, 64))
		return strings.ReplaceAll(string(text), "\x00", ""), err // Bytes, or UTF-32 in old files.
	})
	if err != nil {
		return nil, err
	}
	var names []string
	switch {
	case format == "csr" || format == "csc":
		names = []string{"shape", "data", "indices", "indptr"}
	case format == "coo" && z["coords"] != nil:
		names = []string{"shape", "data", "coords"}
	case format == "coo":
		names = []string{"shape", "data", "row", "col"}
	default:
		return nil, fault.Input("the sparse format is %s; convert the matrix with tocsr()", quote(format))
	}
	t := &table{outputs: 1}
	arrays := map[string][]float64{}
	for _, name := range names {
		member, err := readMember(ctx, z, name, request{}.readElements)
		if err != nil {
			return nil, err
		}
		if arrays[name] = member.x.(*grid[float64]).Data; name == "data" {
			t.rounding, t.imaginary = member.rounding, member.imaginary
		}
	}
	shape, s := arrays["shape"], &sparse{}
	if len(shape) != 2 || !isIndex(shape[0], math.MaxInt32) || !isIndex(shape[1], math.MaxInt32) {
		return nil, fault.Input("the sparse array has shape %.80s; it must have two dimensions of at most %d", fmt.Sprint(shape), MaxValues)
	}
	if err := s.setSize(int(shape[0]), int(shape[1])); err != nil {
		return nil, err
	}
	rows, cols := arrays["row"], arrays["col"]
	switch coords := arrays["coords"]; {
	case coords != nil:
		rows, cols = coords[:len(coords)/2], coords[len(coords)/2:]
	case format == "csr":
		cols = arrays["indices"]
		rows, err = expand(arrays["indptr"], s.rows, len(cols))
	case format == "csc":
		rows = arrays["indices"]
		cols, err = expand(arrays["indptr"], s.cols, len(rows))
	}
	if err != nil {
		return nil, err
	}
	t.x, t.total = s, s.rows
	return t, s.fill(rows, cols, arrays["data"])
}

func isIndex(v float64, size int) bool { return v >= 0 && v < float64(size) && v == math.Trunc(v) }

// expand returns the row of each of n entries, given the starts of so many rows.
func expand(starts []float64, rows, n int) ([]float64, error) {
	if len(starts) != rows+1 || starts[0] != 0 || starts[rows] != float64(n) || !slices.IsSorted(starts) {
		return nil, fault.Input("the array indptr must rise from 0 to %d in %d values", n, rows+1)
	}
	expanded, err := memory.Make[float64](n, "the nonzeros")
	for i := 0; i < rows && err == nil; i++ {
		for k := int(starts[i]); k < int(starts[i+1]); k++ {
			expanded[k] = float64(i)
		}
	}
	return expanded, err
}

// fill sets the entries from their places, which count from 0.
func (s *sparse) fill(rows, cols, values []float64) (err error) {
	if len(rows) != len(values) || len(cols) != len(values) {
		return fault.Input("the sparse matrix has %d values, with %d rows and %d columns for them", len(values), len(rows), len(cols))
	}
	if s.entries, err = memory.Make[entry](len(values), "the nonzeros"); err != nil {
		return err
	}
	for k, v := range values {
		if !isIndex(rows[k], s.rows) || !isIndex(cols[k], s.cols) {
			return fault.Input("an entry is at (%v, %v), outside the matrix of %d × %d", rows[k], cols[k], s.rows, s.cols)
		}
		s.entries[k] = entry{int32(rows[k]), int32(cols[k]), v}
	}
	return s.sort()
}
