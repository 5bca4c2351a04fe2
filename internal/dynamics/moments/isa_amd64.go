//go:build !purego

package moments

// fusedKernel returns the code for vectors of so many bits, or nil if there is none.
func fusedKernel(bits int, averaged bool) fusedCode {
	switch {
	case bits == 512 && averaged:
		return averagedAVX512
	case bits == 512:
		return lastAVX512
	case bits == 256 && averaged:
		return averagedAVX2
	case bits == 256:
		return lastAVX2
	}
	return nil
}
