package control

import (
	"cmp"
	"fmt"
	"math"
	"math/cmplx"
	"slices"

	"github.com/optcert/optcert/internal/numeric/schur"
)

func taxicab(z complex128) float64 { return math.Abs(real(z)) + math.Abs(imag(z)) }

// excess is how far a pole lies beyond the boundary of stability. It is negative inside.
func excess(pole complex128, discrete bool) float64 {
	if discrete {
		return cmplx.Abs(pole) - 1
	}
	return real(pole)
}

// worstExcess is the largest excess of the poles.
func worstExcess(poles []complex128, discrete bool) float64 {
	worst := math.Inf(-1)
	for _, p := range poles {
		worst = max(worst, excess(p, discrete))
	}
	return worst
}

func formatRoot(z complex128) string {
	if imag(z) == 0 {
		return fmt.Sprintf("%.6g", real(z))
	}
	return fmt.Sprintf("%.6g%+.6gi", real(z), imag(z))
}

func allStable(poles []complex128, discrete bool) bool {
	return !slices.ContainsFunc(poles, func(p complex128) bool { return excess(p, discrete) >= -64*schur.Eps*taxicab(p) })
}

// sortRoots orders roots by real part, then by imaginary part.
func sortRoots(roots []complex128) []complex128 {
	slices.SortFunc(roots, func(a, b complex128) int {
		return cmp.Or(cmp.Compare(real(a), real(b)), cmp.Compare(imag(a), imag(b)))
	})
	return roots
}

// pairs lists complex numbers by their real and imaginary parts.
func pairs(roots []complex128) [][]float64 {
	list := make([][]float64, len(roots))
	for i, z := range roots {
		list[i] = []float64{real(z), imag(z)}
	}
	return list
}
