package lmi

import (
	"cmp"
	"math"
	"slices"

	"gonum.org/v1/gonum/mat"

	"github.com/optcert/optcert/internal/fault"
	"github.com/optcert/optcert/internal/numeric/valid"
	"github.com/optcert/optcert/pkg/sdp"
)

// Limits, far above what an interior-point solver can handle.
const (
	maxSide         = 1 << 22 // rows or columns of an expression, and variables of a model
	maxCoefficients = 1 << 27 // nonzeros of an expression
)

// Expr is a matrix that is affine in a model's variables. It is immutable.
//
// The zero value is a zero matrix that takes its shape from its neighbours in
// [Sum], [Expr.Add], [Expr.Sub], [Block] and [Model.LessEq].
type Expr struct {
	rows, cols int
	parts      []part // by increasing variable
	model      *Model // nil for a constant
	err        error
}

// part is the coefficient of one variable.
type part struct {
	variable int
	entries  sparse
	// magnitude is the size of the entries before any cancellation, which sets their rounding error.
	magnitude float64
}

// constant is the variable of an expression's constant part.
const constant = -1

func failed(format string, args ...any) Expr { return Expr{err: fault.Input(format, args...)} }

// Zeros returns a zero matrix.
func Zeros(rows, cols int) Expr {
	if min(rows, cols) < 1 || max(rows, cols) > maxSide {
		return failed("a matrix cannot be %d×%d; each side must be from 1 to %d", rows, cols, maxSide)
	}
	return Expr{rows: rows, cols: cols}
}

// Const returns a copy of a as an expression.
func Const(a mat.Matrix) Expr {
	if valid.Nil(a) {
		return failed("a constant matrix is nil")
	}
	e := Zeros(a.Dims())
	var entries sparse
	for i := range e.rows {
		for j := range e.cols {
			v := a.At(i, j)
			if !valid.Finite(v) {
				return failed("entry (%d, %d) of a constant matrix is %v; it must be finite", i, j, v)
			}
			entries = entries.with(i, j, v)
		}
	}
	e.parts = []part{{constant, entries, entries.largest()}}
	return e
}

// Number returns v as a 1×1 expression.
func Number(v float64) Expr { return Identity(1).Scale(v) }

// Identity returns the identity matrix of order n.
func Identity(n int) Expr {
	e := Zeros(n, n)
	entries := make(sparse, e.rows)
	for i := range entries {
		entries[i] = sdp.Entry{Row: i, Col: i, Value: 1}
	}
	e.parts = []part{{constant, entries, 1}}
	return e
}

// Dims returns the shape of e.
func (e Expr) Dims() (rows, cols int) { return e.rows, e.cols }

// Err returns the first error in the making of e.
func (e Expr) Err() error { return e.err }

// shaped turns the zero Expr into an error, for operations that cannot infer its shape.
func (e Expr) shaped() Expr {
	if e.err == nil && e.rows == 0 {
		return failed("an expression is unset; make it from a variable, Const, Number, Identity or Zeros")
	}
	return e
}

// mapped applies f to each part of e, which gives a rows×cols expression.
func (e Expr) mapped(rows, cols int, f func(part) part) Expr {
	if e = e.shaped(); e.err != nil {
		return e
	}
	r := Zeros(rows, cols)
	if r.err != nil {
		return r
	}
	r.model, r.parts = e.model, make([]part, 0, len(e.parts))
	for _, p := range e.parts {
		if p = f(p); len(p.entries) > 0 {
			r.parts = append(r.parts, p)
		}
	}
	return r
}

// Scale returns v·e.
func (e Expr) Scale(v float64) Expr {
	if !valid.Finite(v) {
		return failed("a constant is %v; it must be finite", v)
	}
	if e.rows == 0 {
		return e
	}
	return e.mapped(e.rows, e.cols, func(p part) part {
		scaled := make(sparse, 0, len(p.entries))
		for _, x := range p.entries {
			scaled = scaled.with(x.Row, x.Col, v*x.Value)
		}
		return part{p.variable, scaled, math.Abs(v) * p.magnitude}
	})
}

// T returns eᵀ.
func (e Expr) T() Expr {
	return e.mapped(e.cols, e.rows, func(p part) part {
		return part{p.variable, p.entries.transpose(e.cols), p.magnitude}
	})
}

// Add returns e + f.
func (e Expr) Add(f Expr) Expr { return Sum(e, f) }

// Sub returns e − f.
func (e Expr) Sub(f Expr) Expr { return Sum(e, f.Scale(-1)) }

// PlusT returns e + eᵀ.
func (e Expr) PlusT() Expr { return Sum(e, e.T()) }

// Sum adds expressions of one shape. For many terms it is faster than repeated [Expr.Add].
func Sum(terms ...Expr) Expr {
	var r Expr
	var parts []part
	for _, t := range terms {
		switch {
		case t.err != nil:
			return t
		case t.rows == 0:
			continue
		case r.rows != 0 && (t.rows != r.rows || t.cols != r.cols):
			return failed("cannot combine a %d×%d and a %d×%d expression; the shapes must be equal", r.rows, r.cols, t.rows, t.cols)
		case r.model != nil && t.model != nil && r.model != t.model:
			return failed("cannot combine the variables of two models")
		}
		r.rows, r.cols, r.model = t.rows, t.cols, cmp.Or(r.model, t.model)
		parts = append(parts, t.parts...)
	}
	slices.SortStableFunc(parts, func(a, b part) int { return cmp.Compare(a.variable, b.variable) })
	r.parts = parts[:0]
	for len(parts) > 0 {
		n := 1
		for n < len(parts) && parts[n].variable == parts[0].variable {
			n++
		}
		r.parts, parts = append(r.parts, sumParts(parts[:n])), parts[n:]
	}
	return r
}

// Right returns e·a.
func (e Expr) Right(a mat.Matrix) Expr { return e.times(Const(a)) }

// Left returns a·e.
func (e Expr) Left(a mat.Matrix) Expr { return e.after(Const(a)) }

// Congruence returns aᵀ·e·a.
func (e Expr) Congruence(a mat.Matrix) Expr {
	c := Const(a)
	return e.after(c.T()).times(c)
}

func conformable(a, b Expr) error {
	if err := cmp.Or(a.shaped().err, b.shaped().err); err != nil {
		return err
	}
	if a.cols != b.rows {
		return fault.Input("cannot multiply a %d×%d by a %d×%d matrix; the inner sizes must be equal", a.rows, a.cols, b.rows, b.cols)
	}
	return nil
}

// after returns a·e for a constant a.
func (e Expr) after(a Expr) Expr {
	if err := conformable(a, e); err != nil {
		return Expr{err: err}
	}
	return e.T().times(a.T()).T()
}

// times returns e·a for a constant a.
func (e Expr) times(a Expr) Expr {
	if err := conformable(e, a); err != nil {
		return Expr{err: err}
	}
	f, count := newFactor(a), 0
	for _, p := range e.parts {
		if count += f.bound(p.entries); count > maxCoefficients {
			return tooDense()
		}
	}
	return e.mapped(e.rows, a.cols, f.apply)
}

func tooDense() Expr {
	return failed("a product needs more than %d coefficients, which is the limit; use smaller or sparser matrices", maxCoefficients)
}

// Kron returns the Kronecker product e ⊗ a. For a scalar e that is e·a.
func (e Expr) Kron(a mat.Matrix) Expr { return e.kron(Const(a)) }

// Eye returns e ⊗ I, with I of order n. For a scalar e that is e·I.
func (e Expr) Eye(n int) Expr { return e.kron(Identity(n)) }

func (e Expr) kron(a Expr) Expr {
	if a.err != nil {
		return a
	}
	inner, count := a.parts[0], 0
	for _, p := range e.parts {
		if count += len(p.entries) * len(inner.entries); count > maxCoefficients {
			return tooDense()
		}
	}
	return e.mapped(e.rows*a.rows, e.cols*a.cols, func(p part) part {
		product := make(sparse, 0, len(p.entries)*len(inner.entries))
		for _, x := range p.entries {
			for _, y := range inner.entries {
				product = product.with(x.Row*a.rows+y.Row, x.Col*a.cols+y.Col, x.Value*y.Value)
			}
		}
		slices.SortFunc(product, byPlace)
		return part{p.variable, product, p.magnitude * inner.magnitude}
	})
}

// Trace returns the sum of the diagonal of a square e.
func (e Expr) Trace() Expr {
	if e.rows != e.cols {
		return failed("cannot take the trace of a %d×%d expression; it must be square", e.rows, e.cols)
	}
	return e.mapped(1, 1, func(p part) part {
		sum := 0.0
		for _, x := range p.entries {
			if x.Row == x.Col {
				sum += x.Value
			}
		}
		return part{p.variable, sparse{}.with(0, 0, sum), p.magnitude}
	})
}

// At returns element (i, j) of e, counted from 0.
func (e Expr) At(i, j int) Expr { return e.Slice(i, i+1, j, j+1) }

// Slice returns rows i to k−1 and columns j to l−1 of e, as [mat.Dense.Slice] does.
func (e Expr) Slice(i, k, j, l int) Expr {
	if e.rows > 0 && (i < 0 || k <= i || k > e.rows || j < 0 || l <= j || l > e.cols) {
		return failed("rows %d:%d and columns %d:%d are not within a %d×%d expression", i, k, j, l, e.rows, e.cols)
	}
	return e.mapped(k-i, l-j, func(p part) part {
		var inside sparse
		for _, x := range p.entries {
			if i <= x.Row && x.Row < k && j <= x.Col && x.Col < l {
				inside = inside.with(x.Row-i, x.Col-j, x.Value)
			}
		}
		return part{p.variable, inside, p.magnitude}
	})
}
