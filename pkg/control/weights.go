package control

import (
	"math"
	"strconv"
	"strings"

	"gonum.org/v1/gonum/blas/blas64"
	"gonum.org/v1/gonum/mat"

	"github.com/optcert/optcert/internal/fault"
	"github.com/optcert/optcert/internal/numeric/dense"
	"github.com/optcert/optcert/internal/numeric/kernel"
	"github.com/optcert/optcert/internal/numeric/schur"
)

// checkWeights refuses weights of the wrong sign. For a Q that only rounding has made
// indefinite, it returns the least eigenvalue and the nearest semidefinite matrix.
func (p *riccati) checkWeights() (least float64, nearest blas64.General, err error) {
	switch {
	case !p.discrete && !p.e.Cholesky(dense.Clone(p.r)):
		return 0, nearest, fault.Input("the input weight R must be positive definite, but its least eigenvalue is %.6g", eigenvaluesOf(p.r, nil)[0])
	case !semidefinite(p.e, p.r):
		return 0, nearest, fault.Input("the input weight R must be positive semidefinite, but its least eigenvalue is %.6g", eigenvaluesOf(p.r, nil)[0])
	case !p.isCost || semidefinite(p.e, p.q):
		return 0, nearest, nil
	}
	return unround(p.q)
}

// semidefinite allows for the rounding of a product such as CᵀC.
func semidefinite(e *kernel.Engine, g blas64.General) bool {
	shifted, size := dense.Clone(g), dense.MaxAbs(g.Data)
	dense.Shift(shifted, 100*schur.Eps*float64(g.Rows)*size)
	return size == 0 || e.Cholesky(shifted)
}

// eigenvaluesOf returns those of a symmetric matrix in rising order, and fills vectors if that is not nil.
func eigenvaluesOf(g blas64.General, vectors *mat.Dense) []float64 {
	var eigen mat.EigenSym
	if !eigen.Factorize(asSymmetric(g), vectors != nil) {
		return []float64{math.NaN()}
	}
	if vectors != nil {
		eigen.VectorsTo(vectors)
	}
	return eigen.Values(nil)
}

// unround is checkWeights for an indefinite Q. The rounding of its digits must explain each negative eigenvalue.
func unround(q blas64.General) (least float64, nearest blas64.General, err error) {
	const largestShare = 0.01 // Of the greatest eigenvalue. Digits that coarse cannot tell a rounded Q from a wrong one.
	var vectors mat.Dense
	values, doubt, moved := eigenvaluesOf(q, &vectors), asDense(printedRounding(q)), asDense(dense.Clone(q))
	refusal := fault.Input("the state weight Q is indefinite: its least eigenvalue is %.6g, which is more than the rounding of its digits explains; LQR needs Q positive semidefinite", values[0])
	if !(-values[0] <= largestShare*values[len(values)-1]) {
		return 0, nearest, refusal
	}
	noise := 16 * schur.Eps * float64(q.Rows) * values[len(values)-1]
	for i := 0; values[i] < 0; i++ {
		size := mat.NewVecDense(q.Rows, mat.Col(nil, i, &vectors))
		for j := range q.Rows {
			size.SetVec(j, math.Abs(size.AtVec(j)))
		}
		// Rounding moves vᵀQv by less than |v|ᵀ·doubt·|v|. It would take ties in every entry to come near that.
		if -values[i] > 0.99*mat.Inner(size, doubt, size)+noise {
			return 0, nearest, refusal
		}
		moved.RankOne(moved, -values[i], vectors.ColView(i), vectors.ColView(i))
	}
	dense.Symmetrize(moved.RawMatrix())
	return values[0], moved.RawMatrix(), nil
}

// printedRounding returns how far each entry may be from the number that it stands for. All
// were printed to the same decimals, or to the same significant digits, and may
// have passed through float32. Numbers as short as 2, 250 or 3.9 are taken as exact.
func printedRounding(g blas64.General) blas64.General {
	decimals, digits, exponents := math.MinInt, 0, make([]int, len(g.Data))
	for i, v := range g.Data {
		mantissa, exponent, _ := strings.Cut(strconv.FormatFloat(math.Abs(v), 'e', -1, 64), "e")
		exponents[i], _ = strconv.Atoi(exponent) // FormatFloat wrote it.
		if count := len(strings.Replace(mantissa, ".", "", 1)); v != 0 {
			decimals, digits = max(decimals, count-1-exponents[i]), max(digits, count)
		}
	}
	doubt := dense.New(g.Rows, g.Cols)
	for i, v := range g.Data {
		doubt.Data[i] = 0x1p-22 * math.Abs(v) // A few roundings in float32.
		if digits >= 4 || decimals >= 2 {
			doubt.Data[i] = max(doubt.Data[i], math.Pow10(-decimals)/2)
		}
		if v != 0 && (digits >= 4 || decimals >= 2 && digits >= 3) {
			doubt.Data[i] = max(doubt.Data[i], math.Pow10(exponents[i]+1-digits)/2)
		}
	}
	return doubt
}
