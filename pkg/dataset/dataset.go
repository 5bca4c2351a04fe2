package dataset

import (
	"cmp"
	"context"
	"io"
	"math"

	"gonum.org/v1/gonum/blas/blas64"
	"gonum.org/v1/gonum/mat"

	"github.com/optcert/optcert/pkg/result"
)

// Matrix is a design matrix or a per-sample Jacobian, with its labels.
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
	// Source names the columns and the label, and says what was left out or changed.
	result.Source
}

// Dims makes m a [mat.Matrix], with At and T, so that an answer about it can name its columns.
func (m *Matrix) Dims() (rows, cols int) { return m.RawMatrix().Rows, m.RawMatrix().Cols }

// At returns an entry of X, or NaN if it has no such entry.
func (m *Matrix) At(i, j int) float64 {
	if !inside(m, i, j) {
		return math.NaN()
	}
	return m.X.At(i, j)
}

// T returns the transpose of X.
func (m *Matrix) T() mat.Matrix { return mat.Transpose{Matrix: m} }

// RawMatrix returns the storage of X, so that nothing copies it entry by entry.
func (m *Matrix) RawMatrix() blas64.General {
	if m == nil || m.X == nil {
		return blas64.General{}
	}
	return m.X.RawMatrix()
}

// Origin returns the source, for [result.SourceOf].
func (m *Matrix) Origin() result.Source { return cmp.Or(m, &Matrix{}).Source }

// ReadMatrix reads a matrix of features, with one sample a row, and prepares it as
// the options say. A column that may be an index or the label is an error, unless
// the options drop it or ask for it.
func ReadMatrix(ctx context.Context, path string, o Options) (*Matrix, error) {
	return readFile(ctx, path, request{Options: o}, (*table).matrix)
}

// ReadTargets reads numbers that are no features, such as what is to be predicted.
// They are often one column, and may be named as a target.
func ReadTargets(ctx context.Context, path string, o Options) (*Matrix, error) {
	return readFile(ctx, path, request{Options: o, role: asTargets}, (*table).matrix)
}

// DecodeMatrix is [ReadMatrix] for content that is not in a file.
func DecodeMatrix(ctx context.Context, r io.Reader, o Options) (*Matrix, error) {
	t, err := request{Options: o}.load(ctx, r, nil)
	if err != nil {
		return nil, err
	}
	return t.matrix()
}

func (t *table) matrix() (*Matrix, error) {
	s, err := t.stored()
	if err != nil {
		return nil, err
	}
	return s.Dense()
}
