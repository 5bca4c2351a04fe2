//go:build !purego

package kernel

func momentStep(s isa, averaged bool) MomentStep {
	switch {
	case s == avx512 && averaged:
		return momentsAveragedAVX512
	case s == avx512:
		return momentsLastAVX512
	case s == avx2 && averaged:
		return momentsAveragedAVX2
	case s == avx2:
		return momentsLastAVX2
	}
	return nil
}
