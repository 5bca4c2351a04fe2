// Package dd is double-double arithmetic: about 32 digits from pairs of
// float64, with small dense matrices. The searches use it to form rescaled
// problems whose data cancel in float64. No proof depends on its accuracy.
package dd

import "math"

// Float is the unevaluated sum Hi + Lo, with |Lo| at most half an ulp of Hi.
type Float struct{ Hi, Lo float64 }

// Of converts a float64.
func Of(x float64) Float { return Float{Hi: x} }

// Sum returns a + b exactly.
func Sum(a, b float64) Float {
	s := a + b
	v := s - a
	return Float{s, (a - (s - v)) + (b - v)}
}

// Product returns a·b exactly.
func Product(a, b float64) Float {
	p := float64(a * b) // The conversion stops the compiler from fusing it into a later sum.
	return Float{p, math.FMA(a, b, -p)}
}

func normal(hi, lo float64) Float {
	s := hi + lo
	return Float{s, lo - (s - hi)}
}

// Add returns x + y, with an error of about 1e-32 of the larger operand.
func (x Float) Add(y Float) Float {
	s := Sum(x.Hi, y.Hi)
	return normal(s.Hi, s.Lo+(x.Lo+y.Lo))
}

// Neg returns −x.
func (x Float) Neg() Float { return Float{-x.Hi, -x.Lo} }

// Sub returns x − y.
func (x Float) Sub(y Float) Float { return x.Add(y.Neg()) }

// Mul returns x·y.
func (x Float) Mul(y Float) Float {
	p := float64(x.Hi * y.Hi)
	return normal(p, math.FMA(x.Hi, y.Hi, -p)+(x.Hi*y.Lo+x.Lo*y.Hi))
}

// Scale returns x·y.
func (x Float) Scale(y float64) Float {
	p := float64(x.Hi * y)
	return normal(p, math.FMA(x.Hi, y, -p)+x.Lo*y)
}

// Div returns x/y.
func (x Float) Div(y Float) Float {
	q := x.Hi / y.Hi
	return normal(q, x.Sub(y.Scale(q)).Hi/y.Hi)
}

// Sqrt returns √x.
func (x Float) Sqrt() Float {
	s := math.Sqrt(x.Hi)
	if s == 0 {
		return Float{}
	}
	return normal(s, x.Sub(Product(s, s)).Hi/(2*s))
}
