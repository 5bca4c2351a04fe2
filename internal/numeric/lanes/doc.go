// Package lanes computes the same thing for many simulated paths at once.
//
// A quantity is a row with one element, or lane, for each path. Rows have a
// multiple of [Unit] lanes. Each lane's result depends on that lane alone, but
// may differ in the last bits between instruction sets.
package lanes

//go:generate go run -C ../kernel/gen ./lanes -out ../../lanes/asm_amd64.s -stubs ../../lanes/asm_amd64.go -pkg lanes
