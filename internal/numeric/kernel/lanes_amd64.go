//go:build !purego

package kernel

func lanesFor(s isa) laneKernels {
	switch s {
	case avx512:
		return laneKernels{normalsAVX512, sigmoidAVX512, softplusAVX512, squaresAVX512, runAVX512, []logisticKernels{
			{exponents8, losses8, firstSlopes8, laterSlopes8},
			{exponents16, losses16, firstSlopes16, laterSlopes16},
		}}
	case avx2:
		return laneKernels{normalsAVX2, sigmoidAVX2, softplusAVX2, squaresAVX2, runAVX2, nil}
	}
	return portableLanes()
}
