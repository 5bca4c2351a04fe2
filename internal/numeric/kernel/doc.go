// Package kernel detects the processor and holds all assembly, which the module
// in gen writes: a packed, threaded matrix product with the factorizations built
// on it, and the inner loops of training, simulation and expected losses.
//
// Matrices are row-major. Arguments follow the BLAS: op(A) is A or A'
// according to a [blas.Transpose], and an output scaled by beta = 0 is not
// read, so it may hold anything. An output may not share elements with an
// input. Only the named triangle of a triangular or symmetric matrix is used,
// and the other keeps its values. Shapes that do not match are a programming
// error, and panic.
//
// Methods of an [Engine] allocate nothing once its buffers have grown. Their
// results are the same to the bit at any thread count, but may differ in the
// last bits between instruction sets.
package kernel

//go:generate go run -C gen . -out ../asm_amd64.s
//go:generate go run -C gen ./lanes -out ../lanes_asm_amd64.s -stubs ../lanes_asm_amd64.go -pkg kernel
//go:generate go run -C gen ./moments -out ../moments_asm_amd64.s -stubs ../moments_asm_amd64.go -pkg kernel
