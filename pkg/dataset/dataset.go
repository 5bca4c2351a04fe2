package dataset

import (
	"bufio"
	"bytes"
	"cmp"
	"compress/gzip"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"math"
	"os"
	"strconv"

	"gonum.org/v1/gonum/blas/blas64"
	"gonum.org/v1/gonum/mat"

	"github.com/optcert/optcert/internal/fault"
	"github.com/optcert/optcert/pkg/result"
)

// Limits on input. Anything larger is refused.
const (
	// MaxValues is the most numbers in one file: 4 GiB in memory.
	MaxValues = 1 << 29
	// MaxLineBytes is the longest line of a text file.
	MaxLineBytes = 64 << 20
	// MaxJSONBytes is the largest file of named matrices.
	MaxJSONBytes = 64 << 20
)

// Header says whether a text file names its columns.
type Header string

// The choices of Header.
const (
	HeaderAuto Header = ""    // Decide from the content.
	HeaderYes  Header = "yes" // The first line as wide as the data holds names, even if they are numbers.
	HeaderNo   Header = "no"  // A first row such as 0,1,2 is data.
)

// Decimal is the decimal mark of a text file.
type Decimal string

// The choices of Decimal.
const (
	DecimalAuto  Decimal = ""      // Decide from the content.
	DecimalPoint Decimal = "point" // 0.5
	DecimalComma Decimal = "comma" // 0,5
)

// Options select part of a file, and settle what is ambiguous. The zero value reads all of it.
type Options struct {
	// Columns lists the columns to read, in order: names, numbers from 1, or
	// ranges such as "2-5" and "2-". The others may hold anything.
	Columns []string
	// Drop lists columns to leave out, in the same way.
	Drop []string
	// First, if positive, keeps only that many samples from the top.
	First   int
	Header  Header
	Decimal Decimal
	// SkipMissing leaves out each sample that lacks a feature or a label.
	SkipMissing bool

	// Label lists the columns that are to be predicted, as Columns does. They are never features.
	Label []string
	// Labels is a file with the labels, one sample a row. Label then picks among its columns.
	Labels string
	// Classes says that the label is one column of classes, numbers or words. Each
	// class becomes an output that is 1 for its samples and 0 for the others.
	Classes bool

	// DivideBy, unless it is 0, divides every feature.
	DivideBy float64
	// Standardize gives each feature that is not constant mean 0 and variance 1.
	Standardize bool
	// Intercept then adds a last column of ones.
	Intercept bool
}

func (o Options) validate() error {
	switch {
	case o.Header != HeaderAuto && o.Header != HeaderYes && o.Header != HeaderNo:
		return fault.Input("header is %q; it must be yes or no", o.Header)
	case o.Decimal != DecimalAuto && o.Decimal != DecimalPoint && o.Decimal != DecimalComma:
		return fault.Input("decimal mark is %q; it must be point or comma", o.Decimal)
	case o.First < 0:
		return fault.Input("the number of samples to keep is %d; it must be positive", o.First)
	case !(o.DivideBy >= 0) || math.IsInf(o.DivideBy, 0):
		return fault.Input("--divide-by is %v; it must be positive and finite", o.DivideBy)
	case o.Standardize && o.divides():
		return fault.Input("--divide-by cannot be given with --standardize, which sets the scale")
	}
	return nil
}

// Matrix is a design matrix or a per-sample Jacobian.
type Matrix struct {
	// X has Outputs consecutive rows per sample.
	X *mat.Dense
	// Y has the labels of one sample a row, or is nil if there are none.
	Y *mat.Dense
	// Classes name the columns of Y, if the label is a class.
	Classes []string
	// Outputs is 1, except for a .npy array of samples × outputs × parameters.
	// An IDX file of images has one image a row.
	Outputs int
	// Names are the columns' names, or nil.
	Names []string
	// Source names the columns, and says what was left out or assumed.
	result.Source
}

// Dims makes m a [mat.Matrix], with At and T, so that an answer about it can name its columns.
func (m *Matrix) Dims() (rows, cols int) {
	if m == nil || m.X == nil {
		return 0, 0
	}
	return m.X.Dims()
}

// At returns an entry of X.
func (m *Matrix) At(i, j int) float64 { return m.X.At(i, j) }

// T returns the transpose of X.
func (m *Matrix) T() mat.Matrix { return mat.Transpose{Matrix: m} }

// RawMatrix returns the storage of X, so that nothing copies it entry by entry.
func (m *Matrix) RawMatrix() blas64.General { return m.X.RawMatrix() }

// ReadMatrix reads a matrix of features, with one sample a row. A column that may
// be an index or the target is an error, unless the options drop it or ask for it.
func ReadMatrix(ctx context.Context, path string, o Options) (*Matrix, error) {
	return readFile(ctx, path, o, asMatrix, (*table).matrix)
}

// ReadTargets reads what is to be predicted, with one sample a row. Unlike a
// matrix of features, that is often one column, and may be named as a target.
func ReadTargets(ctx context.Context, path string, o Options) (*Matrix, error) {
	return readFile(ctx, path, o, asTargets, (*table).matrix)
}

// DecodeMatrix is [ReadMatrix] for content that is not in a file.
func DecodeMatrix(ctx context.Context, r io.Reader, o Options) (*Matrix, error) {
	t, err := decode(ctx, r, unknownSize, o, asMatrix)
	if err != nil {
		return nil, err
	}
	return t.matrix()
}

func (t *table) matrix() (*Matrix, error) {
	m := &Matrix{X: mat.NewDense(t.rows(), t.cols, t.values), Outputs: t.outputs, Names: t.names, Source: t.source()}
	if t.label == nil {
		return m, nil
	}
	if !t.o.Classes {
		m.Y = mat.NewDense(t.label.rows(), t.label.cols, t.label.values)
		return m, t.label.checkVaries()
	}
	classes, codes, err := t.label.classes()
	if err != nil {
		return nil, err
	}
	m.Y, m.Classes = mat.NewDense(len(codes), len(classes), nil), classes
	for i, code := range codes {
		m.Y.Set(i, code, 1)
	}
	return m, nil
}

// role is what a table is read for. It decides what can be mistaken for what.
type role int

const (
	asMatrix role = iota
	asSpectrum
	asLabelled
	asTargets
)

// table is the content of a file in any format.
type table struct {
	values   []float64 // By rows.
	cols     int
	outputs  int
	names    []string
	notes    []string
	lines    []int32  // The line of each row of a text file.
	labels   []string // The last column of labelled text, whose values are left at 0.
	columns  []int    // The places of the columns in the file.
	labelled int      // How many of the last columns are the label.
	label    *table
	file     string
	rounding float64
	o        Options
}

func (t *table) source() result.Source {
	s := result.Source{File: t.file, Notes: t.notes, Rounding: t.rounding}
	for j, column := range t.columns {
		name := strconv.Itoa(column + 1)
		if t.names != nil {
			name = cmp.Or(t.names[j], name)
		}
		s.Columns = append(s.Columns, name)
	}
	if len(s.Columns) < t.cols {
		s.Columns = append(s.Columns, "intercept")
	}
	if t.label != nil {
		s.Label = t.label.source().Columns
		if t.label.file != "" {
			s.Label = []string{t.label.file}
		}
	}
	return s
}

func (t *table) rows() int { return len(t.values) / t.cols }

func (t *table) note(format string, args ...any) {
	t.notes = append(t.notes, fmt.Sprintf(format, args...))
}

// place names a row as the user can find it.
func (t *table) place(row int) string {
	if t.lines != nil {
		return fmt.Sprintf("line %d", t.lines[row])
	}
	return fmt.Sprintf("row %d", row+1)
}

const unknownSize = -1

func readFile[T any](ctx context.Context, path string, o Options, use role, convert func(*table) (*T, error)) (*T, error) {
	f, err := os.Open(path)
	if err != nil {
		return nil, inFile(path, err)
	}
	defer f.Close()
	size := int64(unknownSize)
	if info, err := f.Stat(); err == nil && info.Mode().IsRegular() {
		size = info.Size()
	}
	t, err := decode(ctx, f, size, o, use)
	if err != nil {
		return nil, inFile(path, err)
	}
	t.file = path
	result, err := convert(t)
	if err != nil {
		return nil, inFile(path, err)
	}
	return result, nil
}

func inFile(path string, err error) error {
	if errors.Is(err, context.Canceled) || errors.Is(err, context.DeadlineExceeded) {
		return err
	}
	if cause, ok := errors.AsType[*fs.PathError](err); ok {
		err = cause.Err
	}
	return fault.Input("%s: %w", path, err)
}

// decode reads any format from r, which holds size bytes.
func decode(ctx context.Context, r io.Reader, size int64, o Options, use role) (*table, error) {
	if err := o.validate(); err != nil {
		return nil, err
	}
	own := o
	if o.Labels != "" {
		own.Label, own.Classes = nil, false
		use = asMatrix
	} else if o.Classes && use == asMatrix {
		use = asLabelled
	}
	t, err := decodeFormat(ctx, r, size, own, use)
	if err != nil {
		return nil, err
	}
	t.o = o
	if use == asTargets {
		return t, nil
	}
	if err := t.findLabel(ctx); err != nil {
		return nil, err
	}
	if err := t.skipMissing(); err != nil {
		return nil, err
	}
	return t, t.prepare()
}

func decodeFormat(ctx context.Context, r io.Reader, size int64, o Options, use role) (*table, error) {
	const buffer = 16 << 10
	in := bufio.NewReaderSize(cancellable{ctx, r}, buffer)
	if startsWith(in, "\x1f\x8b") {
		unzipped, err := gzip.NewReader(in)
		if err != nil {
			return nil, readFailure(err)
		}
		in, size = bufio.NewReaderSize(cancellable{ctx, unzipped}, buffer), unknownSize
	}
	switch {
	case startsWith(in, "\x93NUMPY"):
		return readArray(in, size, o, use, npyHeader)
	case startsWith(in, "\x00\x00"):
		return readArray(in, size, o, use, idxHeader)
	case startsWith(in, "PK\x03\x04"):
		return nil, fault.Input("this is a zip archive, such as .xlsx, .npz or .pt; save the table as CSV, or one array with numpy.save")
	}
	return readText(in, size, o, use)
}

func startsWith(in *bufio.Reader, magic string) bool {
	head, _ := in.Peek(len(magic)) // The next read meets the same error.
	return bytes.Equal(head, []byte(magic))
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

type cancellable struct {
	ctx context.Context
	r   io.Reader
}

func (c cancellable) Read(p []byte) (int, error) {
	if err := c.ctx.Err(); err != nil {
		return 0, err
	}
	return c.r.Read(p)
}
