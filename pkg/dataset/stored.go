package dataset

import (
	"cmp"
	"context"
	"math"
	"slices"

	"gonum.org/v1/gonum/mat"

	"github.com/optcert/optcert/internal/fault"
	"github.com/optcert/optcert/internal/numeric/valid"
	"github.com/optcert/optcert/pkg/result"
)

// Stored is a [Matrix] whose features take no more memory than the file's type needs.
type Stored struct {
	// X is a *[CSR] for a sparse file, a *[Float32] for an array whose type fits
	// in float32, and otherwise a *[mat.Dense].
	X       mat.Matrix
	Y       *mat.Dense
	Classes []string
	Outputs int
	Names   []string
	result.Source
}

// ReadStored is [ReadMatrix] for large data. It makes no float64 copy of a float32
// array, and sparse data stays sparse unless it is standardized.
func ReadStored(ctx context.Context, path string, o Options) (*Stored, error) {
	return readFile(ctx, path, request{Options: o, compact: true}, (*table).stored)
}

func (t *table) stored() (*Stored, error) {
	x, err := t.x.matrix()
	if err != nil {
		return nil, err
	}
	s := &Stored{X: x, Outputs: t.outputs, Names: t.names, Source: t.source()}
	if t.label == nil {
		return s, nil
	}
	if s.Y, s.Classes, err = t.label.targets(); err != nil {
		return nil, err
	}
	if _, labels := s.Y.Dims(); t.outputs > 1 && labels != t.outputs {
		return nil, fault.Input("each sample has %d outputs, but labels for %d", t.outputs, labels)
	}
	return s, nil
}

// Dense returns what [ReadMatrix] would, or refuses if that does not fit in memory.
// It shares all that needs no conversion.
func (s *Stored) Dense() (*Matrix, error) {
	rows, cols := s.Dims()
	if rows == 0 || cols == 0 {
		return nil, fault.Input("there is no data")
	}
	m := &Matrix{Y: s.Y, Classes: s.Classes, Outputs: s.Outputs, Names: s.Names, Source: s.Source}
	if m.X, _ = s.X.(*mat.Dense); m.X != nil {
		return m, nil
	}
	g, err := newGrid[float64](rows, cols, 0)
	if err != nil {
		return nil, err
	}
	m.X = mat.NewDense(rows, cols, g.Data)
	switch x := s.X.(type) {
	case *Float32:
		convert(g.Data, x.Data)
	case *CSR:
		for i := range rows {
			for k := x.Start[i]; k < x.Start[i+1]; k++ {
				m.X.Set(i, int(x.Index[k]), x.Value[k])
			}
		}
	default:
		m.X.Copy(x)
	}
	return m, nil
}

// Dims makes s a [mat.Matrix], with At and T.
func (s *Stored) Dims() (rows, cols int) {
	if s == nil || valid.Nil(s.X) {
		return 0, 0
	}
	return s.X.Dims()
}

// At returns an entry of X, or NaN if it has no such entry.
func (s *Stored) At(i, j int) float64 {
	if !inside(s, i, j) {
		return math.NaN()
	}
	return s.X.At(i, j)
}

// T returns the transpose of X.
func (s *Stored) T() mat.Matrix { return mat.Transpose{Matrix: s} }

// Origin returns the source, for [result.SourceOf].
func (s *Stored) Origin() result.Source { return cmp.Or(s, &Stored{}).Source }

// Float32 is a dense matrix in single precision.
type Float32 struct {
	Rows, Cols int
	Data       []float32 // By rows, without gaps.
}

// Dims returns the size.
func (f *Float32) Dims() (rows, cols int) {
	if f == nil {
		return 0, 0
	}
	return f.Rows, f.Cols
}

// At returns an entry, or NaN if there is no such entry.
func (f *Float32) At(i, j int) float64 {
	if !inside(f, i, j) {
		return math.NaN()
	}
	return float64(f.Data[i*f.Cols+j])
}

// T returns the transpose.
func (f *Float32) T() mat.Matrix { return mat.Transpose{Matrix: f} }

// CSR is a sparse matrix in compressed rows. For k from Start[i] up to Start[i+1],
// row i has Value[k] in column Index[k]. A row's columns increase.
type CSR struct {
	Rows, Cols int
	Start      []int
	Index      []int32
	Value      []float64
}

// Dims returns the size.
func (c *CSR) Dims() (rows, cols int) {
	if c == nil {
		return 0, 0
	}
	return c.Rows, c.Cols
}

// At returns an entry, or NaN if there is no such entry.
func (c *CSR) At(i, j int) float64 {
	if !inside(c, i, j) {
		return math.NaN()
	}
	if k, found := slices.BinarySearch(c.Index[c.Start[i]:c.Start[i+1]], int32(j)); found {
		return c.Value[c.Start[i]+k]
	}
	return 0
}

// T returns the transpose.
func (c *CSR) T() mat.Matrix { return mat.Transpose{Matrix: c} }

func inside(m mat.Matrix, i, j int) bool {
	rows, cols := m.Dims()
	return 0 <= i && i < rows && 0 <= j && j < cols
}
