package certificate

import (
	"context"
	"math"
	"slices"

	"gonum.org/v1/gonum/blas"
	"gonum.org/v1/gonum/blas/gonum"

	"github.com/optcert/optcert/pkg/certificate/internal/rounded"
)

// whitened is the data in the coordinates of a proof by modes, with bounds on all
// that rounding did to it. Norms of matrices are spectral, unless called Frobenius.
//
// Let V be the subspace, O its columns made orthonormal from the last to the first,
// and Σ = diag(scales). The Jacobian on that subspace is X·O/√N = UΣ, which defines U.
// With G = UᵀU, the matrix U₀ = U·G^(−½) has orthonormal columns. Neither is computed.
// What is computed is Ũ ≈ XVΣ⁻¹/√N, and
//
//	U₀ = (Ũ + E)·T,  with row j of E no longer than rowErrors[j],  ‖T − I‖ ≤ skew,  ‖G − I‖ ≤ skew.
type whitened struct {
	// u is Ũ, by rows of rank entries.
	u             []float64
	rank, outputs int
	rowErrors     []float64
	skew          float64
}

// chunkRows is about how many rows go through one product. Sums over the rows are
// made chunk by chunk, so a term is rounded far fewer times than there are rows.
const chunkRows = 512

// maxSkew keeps the terms of second order in the bounds below a tenth of the first.
const maxSkew = 0.01

// multiply sets the m×n matrix c to op(a)·op(b) + beta·c, where the inner size is k.
func multiply(tA, tB blas.Transpose, m, n, k int, a, b []float64, beta float64, c []float64) {
	strideA, strideB := k, n
	if tA == blas.Trans {
		strideA = m
	}
	if tB == blas.Trans {
		strideB = k
	}
	gonum.Implementation{}.Dgemm(tA, tB, m, n, k, 1, a, strideA, b, strideB, beta, c, n)
}

// length is at least the Euclidean length of x.
func length(x []float64) float64 {
	sum := rounded.Tiny * rounded.Tiny
	for _, v := range x {
		sum += v * v
	}
	return math.Sqrt(sum) * (1 + rounded.Gamma(len(x)))
}

// crossProduct returns aᵀb, for an a of n columns and a b of the same shape that is
// given chunk by chunk. The Frobenius norm of its error is at most gamma·Σⱼ|aⱼ||bⱼ|.
func crossProduct(ctx context.Context, a []float64, n, chunk int, b func(a []float64) []float64) (sum []float64, gamma float64) {
	sum, part := make([]float64, n*n), make([]float64, n*n)
	for rows := range slices.Chunk(a, chunk*n) {
		if ctx.Err() != nil {
			break
		}
		multiply(blas.Trans, blas.NoTrans, n, n, len(rows)/n, rows, b(rows), 0, part)
		for i, v := range part {
			sum[i] += v
		}
	}
	return sum, rounded.Gamma(min(chunk, len(a)/n) + len(a)/n/chunk + 1)
}

// defect bounds the Frobenius norm of aᵀa − I, for an a of n columns.
func defect(ctx context.Context, a []float64, n int) float64 {
	gram, gamma := crossProduct(ctx, a, n, chunkRows, func(rows []float64) []float64 { return rows })
	for i := range n {
		gram[i*n+i]--
	}
	return length(gram) + gamma*length(a)*length(a)
}

// whiten computes Ũ, and checks the curvature that the subspace leaves out.
func (p *Problem) whiten(ctx context.Context) (*whitened, error) {
	rows, cols, rank := len(p.Data), len(p.Data[0]), len(p.Scales)
	w := &whitened{u: make([]float64, rows*rank), rank: rank, outputs: int(p.Outputs), rowErrors: make([]float64, rows)}
	axes, factors := slices.Concat(p.Subspace...), make([]float64, rank)
	for i, scale := range p.Scales {
		factors[i] = 1 / (math.Sqrt(p.Samples) * scale)
	}
	// The error of row j is at most Gamma·|xⱼ|·|V|·diag(factors), entry by entry. Cauchy and
	// Schwarz bound its length, with each column of X measured in a unit of its own.
	units, weighed, line := make([]float64, cols), make([]float64, cols), make([]float64, max(cols, rank))
	for _, x := range p.Data {
		for j, v := range x {
			units[j] += v * v
		}
	}
	for j, axis := range p.Subspace {
		units[j] = math.Sqrt(units[j]) + rounded.Tiny
		for i, v := range axis {
			line[i] = v * factors[i]
		}
		weighed[j] = units[j] * length(line[:rank])
	}
	errorPerUnit := rounded.Gamma(cols+4) * length(weighed)

	var leftOut, x []float64
	for first := 0; first < rows && ctx.Err() == nil; first += chunkRows {
		count := min(chunkRows, rows-first)
		x = x[:0]
		for j, row := range p.Data[first : first+count] {
			x = append(x, row...)
			for i, v := range row {
				line[i] = v / units[i]
			}
			w.rowErrors[first+j] = errorPerUnit*length(line[:cols]) + rounded.Tiny
		}
		y := w.u[first*rank : (first+count)*rank]
		multiply(blas.NoTrans, blas.NoTrans, count, rank, cols, x, axes, 0, y)
		if rank < cols { // No YVᵀ is nearer to X than its projection on the subspace.
			rounding := rounded.Gamma(rank+1) * (length(x) + length(y)*length(axes))
			multiply(blas.NoTrans, blas.Trans, count, cols, rank, y, axes, -1, x)
			leftOut = append(leftOut, length(x)+rounding)
		}
		for i := range y {
			y[i] *= factors[i%rank]
		}
	}

	// O = V(I + F) for a lower triangular F, whose Frobenius norm is at most that of VᵀV − I.
	// As no scale is above twice an earlier one, U = (Ũ + E)(I + ΣFΣ⁻¹) at most doubles it.
	w.skew = 2 * (defect(ctx, w.u, rank) + 2*length(w.rowErrors) + 4*defect(ctx, axes, rank))
	switch {
	case ctx.Err() != nil:
		return nil, ctx.Err()
	case !(w.skew <= maxSkew):
		return nil, reject("the subspace and the scales are not the data's singular vectors and values, to within %v", maxSkew)
	case rank < cols && !(length(leftOut)*length(leftOut) <= p.LeftOut*p.Samples):
		return nil, reject("the eigenvalues that the subspace leaves out may add up to more than left_out, %v", p.LeftOut)
	}
	return w, nil
}

// fourthMoment returns a symmetric Z, by rows, with Z + spare·I ⪰ Σⱼ UⱼᵀUⱼ Q UⱼᵀUⱼ,
// where Uⱼ holds sample j's rows of U₀. Q is positive semidefinite.
func (w *whitened) fourthMoment(ctx context.Context, q func(i, l int) rounded.Number) (z []float64, spare float64) {
	n, m := w.rank, w.outputs
	above, norm := make([]float64, n*n), 0.0
	for i := range n {
		size, err := 0.0, 0.0
		for l := range n {
			entry := q(max(i, l), min(i, l))
			above[i*n+l], size, err = entry.Value, size+math.Abs(entry.Value), err+entry.Error()
		}
		above[i*n+i] += 2 * err // Diagonal dominance puts the matrix above Q.
		norm = max(norm, 1.1*(size+2*err))
	}
	for i := range n {
		above[i*n+i] += 3 * w.skew * norm // Now it is above TQTᵀ, and norm still bounds it and its entries' row sums.
	}

	chunk := m * max(1, chunkRows/m)
	uq, out, block := make([]float64, chunk*n), make([]float64, chunk*n), make([]float64, m*m)
	z, gamma := crossProduct(ctx, w.u, n, chunk, func(u []float64) []float64 {
		multiply(blas.NoTrans, blas.NoTrans, len(u)/n, n, n, u, above, 0, uq)
		for j := 0; j < len(u); j += m * n {
			multiply(blas.NoTrans, blas.Trans, m, m, n, uq[j:j+m*n], u[j:j+m*n], 0, block)
			multiply(blas.NoTrans, blas.NoTrans, m, n, m, block, u[j:j+m*n], 0, out[j:j+m*n])
		}
		return out[:len(u)]
	})
	// Each sample's term is of degree 4 in its rows, and so is the rounding of the products.
	for j := 0; j < len(w.rowErrors); j += m {
		err := length(w.rowErrors[j : j+m])
		size := length(w.u[j*n:(j+m)*n]) + err
		spare += norm * size * size * size * (4*err + (gamma+rounded.Gamma(2*n+m))*size)
	}
	spare = 2*spare + rounded.Tiny*(1+norm) // Mirroring a triangle of the error can add half as much again.
	for i := range n {
		for l := range i {
			z[l*n+i] = z[i*n+l]
		}
	}
	return z, spare + 3*w.skew*(length(z)+spare) // The last term covers the outer factors T.
}
