package rows

import (
	"cmp"
	"context"
	"slices"
	"sync"

	"gonum.org/v1/gonum/blas/blas64"
	"gonum.org/v1/gonum/mat"

	"github.com/optcert/optcert/internal/host/memory"
	"github.com/optcert/optcert/internal/model"
	"github.com/optcert/optcert/internal/numeric/dd"
	"github.com/optcert/optcert/internal/numeric/kernel"
	"github.com/optcert/optcert/pkg/certificate"
)

// MaxRank limits the smaller of the data's two sizes.
const MaxRank = 10000

// maxCopied is the most entries of data that are copied for a proof. They take 32 MiB.
const maxCopied = 1 << 22

// Model is least squares on a data matrix, in minibatches of its rows. It is
// immutable and safe for concurrent use.
type Model struct {
	samples, outputs, cols int
	// unseen counts the further samples, if these are a random part.
	unseen int
	// h holds the positive eigenvalues of H, and u the matching left singular vectors of the data.
	h dd.Vector
	u blas64.General
	// leftOut is the sum of the eigenvalues that count as zero.
	leftOut     float64
	coordinates coordinates
	// x is the data, or nil if no proof could be checked.
	x mat.Matrix
	// exact is what an exact check needs, or nil for data too large for one, and rounding is for any other check.
	exact    *exact
	rounding rounding
	// moment is 𝒩 as a matrix, and compressed its factor.
	moment, compressed func() blas64.General
	seeds              seedCache
}

var _ model.Model = (*Model)(nil)

// Settings say how to read a data matrix. The zero value works.
type Settings struct {
	// Outputs is the number of consecutive rows that make one sample. Zero means 1.
	Outputs int
	// Threads limits the threads used. Zero means all cores.
	Threads int
	// Rounding is the relative error of storing an entry, such as 2⁻²⁴ for float32. Zero means float64.
	Rounding float64
	// ZeroBelow makes eigenvalues of H up to this size count as zero, though they are real.
	ZeroBelow float64
}

// Decompose returns the model of x. Past maxCopied entries it keeps x itself for a
// proof, and that proof fails if x has changed by then.
func Decompose(ctx context.Context, x mat.Matrix, s Settings) (*Model, error) {
	s.Outputs = cmp.Or(s.Outputs, 1)
	d, err := newDesign(x, s)
	if err != nil {
		return nil, err
	}
	if err := d.survey(); err != nil {
		return nil, err
	}
	rows, cols := x.Dims()
	// One copy of the data, the square matrices of the eigenvalue solver, and the vectors over the rows that come later.
	short := min(rows, len(d.used))
	numbers := float64(rows)*float64(len(d.used)) + 5*float64(short)*float64(short) + vectorNumbers(rows, short, s.Outputs)
	if err := memory.Budget(0).Afford(numbers, "the decomposition of the data"); err != nil {
		return nil, err
	}
	m := &Model{samples: rows / s.Outputs, outputs: s.Outputs, cols: cols}
	e := kernel.New(s.Threads)
	defer e.Close()
	if err := m.decompose(ctx, e, d, s.ZeroBelow); err != nil {
		return nil, err
	}
	if m.coordinates.right.Rows > 0 && 3*len(m.h) <= certificate.MaxModesOrder {
		m.x = x
	}
	if m.exact != nil {
		m.x = m.exact.x
	} else if m.x != nil && rows*cols <= maxCopied {
		m.x = mat.DenseCopyOf(x)
	}
	m.deferMoments(s.Threads)
	return m, nil
}

// deferMoments sets moment and compressed, which do their work at the first call.
func (m *Model) deferMoments(threads int) {
	m.moment = sync.OnceValue(func() blas64.General {
		e := kernel.New(threads)
		defer e.Close()
		return fourthMoment(e, m.u, m.outputs)
	})
	m.compressed = sync.OnceValue(func() blas64.General { return compress(m.moment()) })
}

// Eigenvalues returns the positive eigenvalues of H = XᵀX/N, largest first.
func (m *Model) Eigenvalues() []float64 {
	values := m.Modes()
	slices.Sort(values) // Rounding may have swapped equal ones.
	slices.Reverse(values)
	return values
}

// ZeroModes is the number of eigenvalues of H that count as zero.
func (m *Model) ZeroModes() int { return m.cols - len(m.h) }

// Samples is the number of samples.
func (m *Model) Samples() int { return m.samples }

// AffordCopies refuses work that holds so many matrices of the size of [Model.Principal], if they do not fit.
func (m *Model) AffordCopies(copies float64, what string) error {
	return memory.Budget(0).Afford(copies*float64(m.u.Rows)*float64(m.u.Cols), what)
}

// A batchNoise is the map W ↦ gain·𝒩(W) + own·W. Own is negative for fixed-size batches.
type batchNoise struct{ gain, own float64 }

func (m *Model) noise(c model.Case) batchNoise {
	gain, own := m.Factors(c)
	return batchNoise{gain, own}
}

// gains is [response.gains] with the loop through own·W closed, which turns K into
// K/(1 − own·K). In a stable case that denominator is positive: it needs
// own²·KᵢᵢKₗₗ < 1, or else modes i and l alone make the noise grow.
func (n batchNoise) gains(e *kernel.Engine, r response, out []float64, scale float64, diagonal bool) {
	if n.own == 0 {
		r.gains(e, out, scale, diagonal)
		return
	}
	r.gains(e, out, 1, diagonal)
	const least = 1e-3 // It only keeps an unstable case finite.
	for i := range r.h {
		for l := range i + 1 {
			if at := pairIndex(i, l); l == i || !diagonal {
				out[at] *= scale / max(1-n.own*out[at], least)
			}
		}
	}
}

// maxCompressed is the largest rank at which 𝒩 is factored.
const maxCompressed = 24

// vectorNumbers bounds the storage of the vectors over the rows: their lengths, or a subspace with its work space.
func vectorNumbers(rows, rank, outputs int) float64 {
	if rank <= maxCompressed {
		return float64(rows)
	}
	const work = 4
	size := rows * outputs
	return float64(size) * float64(basisLimit(size)*4/3+work) // A restart holds a third more.
}

// factor returns the cheaper factor of 𝒩.
func (m *Model) factor(e *kernel.Engine) factor {
	if d := len(m.h); d <= maxCompressed && m.u.Rows > 2*packedLen(d) {
		return &compressed{e: e, phi: m.compressed(), modes: d}
	}
	return &bySample{e: e, u: m.u, outputs: m.outputs}
}

func (m *Model) subspace(e *kernel.Engine) *subspace {
	f := m.factor(e)
	return newSubspace(e, f, float64(f.size())*float64(packedLen(len(m.h))) > 2e7)
}
