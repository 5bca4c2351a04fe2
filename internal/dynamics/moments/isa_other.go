//go:build !amd64 || purego

package moments

func fusedKernel(int, bool) fusedCode { return nil }
