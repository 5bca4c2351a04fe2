//go:build !purego

package kernel

// assembly runs a tile kernel, and reports whether the instruction set has one.
func (j *tileJob) assembly(s isa, k tileKernel) bool {
	switch {
	case s == portable:
		return false
	case k == tileGate:
		tileGate32AVX2(j)
	case k == tileProduct && s == avx512:
		tileProduct32AVX512(j)
	case k == tileProduct:
		tileProduct32AVX2(j)
	case k == tileGradient && s == avx512:
		tileGradient32AVX512(j)
	case k == tileGradient:
		tileGradient32AVX2(j)
	case s == avx512:
		tileUpdate32AVX512(j)
	default:
		tileUpdate32AVX2(j)
	}
	return true
}
