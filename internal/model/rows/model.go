package rows

import (
	"context"
	"math"
	"slices"
	"sync"

	"gonum.org/v1/gonum/blas/blas64"
	"gonum.org/v1/gonum/mat"

	"github.com/optcert/optcert/internal/fault"
	"github.com/optcert/optcert/internal/model"
	"github.com/optcert/optcert/internal/numeric/dd"
	"github.com/optcert/optcert/internal/numeric/kernel"
	"github.com/optcert/optcert/internal/numeric/valid"
	"github.com/optcert/optcert/pkg/certificate"
)

// MaxRank limits the smaller of the data's two sizes.
const MaxRank = 10000

// Model is least squares on a data matrix under Bernoulli minibatches. It is
// immutable and safe for concurrent use.
type Model struct {
	samples, outputs, cols int
	// h holds the positive eigenvalues of H, and u the matching left singular vectors of the data.
	h dd.Vector
	u blas64.General
	// exact is what a proof needs. It is nil for data too large for one.
	exact *exact
	// coordinates are set if exact is nil.
	coordinates coordinates
	// moment is 𝒩 as a matrix, and compressed its factor.
	moment, compressed func() blas64.General
	seeds              seedCache
}

var _ model.Model = (*Model)(nil)

// New returns the model of x, in which each sample has outputs consecutive rows.
// It does not keep x.
func New(ctx context.Context, x mat.Matrix, outputs int) (*Model, error) {
	used, err := validate(x, outputs)
	if err != nil {
		return nil, err
	}
	rows, cols := x.Dims()
	m := &Model{samples: rows / outputs, outputs: outputs, cols: cols}
	e := kernel.New(0)
	defer e.Close()
	if err := m.decompose(ctx, e, x, used); err != nil {
		return nil, err
	}
	m.moment = sync.OnceValue(func() blas64.General {
		e := kernel.New(0)
		defer e.Close()
		return fourthMoment(e, m.u, outputs)
	})
	m.compressed = sync.OnceValue(func() blas64.General { return compress(m.moment()) })
	return m, nil
}

// validate returns the columns of x that are not all zero.
func validate(x mat.Matrix, outputs int) (used []int, err error) {
	if valid.Nil(x) {
		return nil, fault.Input("there is no data matrix")
	}
	rows, cols := x.Dims()
	switch {
	case rows == 0 || cols == 0:
		return nil, fault.Input("the data is %d × %d; it needs at least one row and one column", rows, cols)
	case outputs < 1 || rows%outputs != 0:
		return nil, fault.Input("the data has %d rows for samples of %d outputs; outputs must be at least 1 and divide the rows", rows, outputs)
	case min(rows, cols) > MaxRank:
		return nil, fault.Input("the data is %d × %d; it must have at most %d rows or at most %[3]d columns, so use fewer samples", rows, cols, MaxRank)
	}
	line, size := make([]float64, cols), make([]float64, cols)
	for i := range rows {
		for j, v := range mat.Row(line, i, x) {
			if v = math.Abs(v); !(v <= size[j]) {
				if size[j] = v; !(v <= math.MaxFloat64) {
					return nil, fault.Input("the data holds %v in row %d, column %d; every value must be finite", line[j], i+1, j+1)
				}
			}
		}
	}
	const least, most = 1e-50, 1e50
	switch top := slices.Max(size); {
	case top == 0:
		return nil, fault.Input("the data is all zeros, so the loss has no curvature")
	case top < least || top > most:
		return nil, fault.Input("the data's largest magnitude is %v; rescale it to between %v and %v", top, least, most)
	}
	for j, v := range size {
		if v > 0 {
			used = append(used, j)
		}
	}
	return used, nil
}

// Eigenvalues returns the positive eigenvalues of H = XᵀX/N, largest first.
func (m *Model) Eigenvalues() []float64 {
	values := make([]float64, len(m.h))
	for i, h := range m.h {
		values[i] = h.Hi
	}
	slices.Sort(values) // Rounding may have swapped equal ones.
	slices.Reverse(values)
	return values
}

// ZeroModes is the number of eigenvalues of H that count as zero.
func (m *Model) ZeroModes() int { return m.cols - len(m.h) }

// Samples is the number of samples.
func (m *Model) Samples() int { return m.samples }

// State returns the problem as a certificate states it. Its slices are shared,
// and it has no data if that is too large for any proof.
func (m *Model) State() certificate.Problem {
	p := certificate.Problem{
		Noise: certificate.Rows, Samples: float64(m.samples), Outputs: float64(m.outputs), ZeroModes: float64(m.ZeroModes()),
	}
	if m.exact != nil {
		p.Data, p.Subspace = m.exact.data, m.exact.subspace
	}
	return p
}

// noise is the factor N/b − 1 on 𝒩.
func (m *Model) noise(c model.Case) float64 {
	return float64(m.samples-c.Batch) / float64(c.Batch)
}

// factor returns the cheaper factor of 𝒩.
func (m *Model) factor(e *kernel.Engine) factor {
	if d := len(m.h); d <= 24 && m.u.Rows > 2*packedLen(d) {
		return &compressed{e: e, phi: m.compressed(), modes: d}
	}
	return &bySample{e: e, u: m.u, outputs: m.outputs}
}

func (m *Model) subspace(e *kernel.Engine) *subspace {
	f := m.factor(e)
	return newSubspace(e, f, float64(f.size())*float64(packedLen(len(m.h))) > 2e7)
}
