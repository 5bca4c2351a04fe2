//go:build !amd64 || purego

package kernel

func (*tileJob) assembly(isa, tileKernel) bool { return false }
