//go:build (amd64 || arm64) && !purego

package kernel

import "unsafe"

// Assembly cannot be generic. These give a generic value the type that it is
// known to have, at no cost: is64 is a constant in each instantiation.

func is64[T Float]() bool { return unsafe.Sizeof(T(0)) == 8 }

func as[U, T Float](x []T) []U { return *(*[]U)(unsafe.Pointer(&x)) }

func (p *panel[T]) as64() *panel[float64] { return (*panel[float64])(unsafe.Pointer(p)) }
func (p *panel[T]) as32() *panel[float32] { return (*panel[float32])(unsafe.Pointer(p)) }
