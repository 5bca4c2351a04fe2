//go:build !purego

package lanes

func forBits(bits int) kernels {
	switch bits {
	case 512:
		return kernels{normalsAVX512, sigmoidAVX512, softplusAVX512, squaresAVX512, runAVX512, []tileKernels{
			{exponents8, losses8, firstSlopes8, laterSlopes8},
			{exponents16, losses16, firstSlopes16, laterSlopes16},
		}}
	case 256:
		return kernels{normalsAVX2, sigmoidAVX2, softplusAVX2, squaresAVX2, runAVX2, nil}
	}
	return portable()
}
