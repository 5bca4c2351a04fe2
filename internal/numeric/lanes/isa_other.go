//go:build !amd64 || purego

package lanes

func forBits(int) kernels { return portable() }
