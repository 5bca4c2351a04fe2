package kernel

// X86Bits returns the width of the x86 vectors that assembly may use: 512 for
// AVX-512, 256 for AVX2 with FMA, and otherwise 0.
func X86Bits() int {
	switch bestISA() {
	case avx512:
		return 512
	case avx2:
		return 256
	}
	return 0
}
