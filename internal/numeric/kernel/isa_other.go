//go:build !(amd64 || arm64) || purego

package kernel

func bestISA() isa { return portable }

func product[T Float](s isa, p *panel[T])                 { productGo(p, 0, tileCols[T](s)) }
func dot[T Float](_ isa, x, y []T) T                      { return dotGo(x, y) }
func axpby[T Float](_ isa, alpha T, x []T, beta T, y []T) { axpbyGo(alpha, x, beta, y) }
