//go:build !amd64 || purego

package kernel

// These kernels have assembly on amd64 alone.

func dots[T Float](s isa, p *panel[T])              { dotsGo(s, p) }
func pack[T Float](s isa, p *panel[T])              { packGo(p, tileCols[T](s)) }
func transpose[T Float](_ isa, p *panel[T])         { transposeGo(p) }
func triangle(s isa, p *panel[float64], solve bool) { triangleGo(s, p, solve) }
func symv(s isa, p *panel[float64])                 { symvGo(s, p) }
func scale[T Float](_ isa, alpha T, x, y []T)       { scaleGo(alpha, x, y) }
func mul[T Float](_ isa, x, y, z []T)               { mulGo(x, y, z) }
func lanesFor(isa) laneKernels                      { return portableLanes() }
func momentStep(isa, bool) MomentStep               { return nil }
