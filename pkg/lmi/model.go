package lmi

import (
	"cmp"
	"math"
	"slices"

	"github.com/optcert/optcert/internal/fault"
	"github.com/optcert/optcert/internal/numeric/valid"
	"github.com/optcert/optcert/pkg/sdp"
)

// Mirror entries may differ by rounding: by these shares of their own size, and
// of the largest number that went into their matrix.
const ownRounding, sharedRounding = 1e-10, 1e-13

// Model is a set of variables, constraints and an objective. Its zero value is
// empty, and without an objective it asks for any feasible point. It must not be
// copied once used, nor changed by two goroutines at once.
type Model struct {
	variables   int
	blocks      []sdp.Block
	constraints int // calls, those that failed included
	objective   Expr
	maximize    bool
	err         error
}

const nilModel = "the model is nil; start from new(lmi.Model)"

// Constraint identifies a constraint, to ask a [Solution] for its dual.
type Constraint struct {
	model      *Model
	block      int
	rows, cols int
}

// Scalar returns a new scalar variable.
func (m *Model) Scalar() Expr { return m.Matrix(1, 1) }

// Matrix returns a new matrix variable whose entries are all free.
func (m *Model) Matrix(rows, cols int) Expr {
	return m.variable(rows, cols, rows*cols, func(add func(...sdp.Entry)) {
		for i := range rows {
			for j := range cols {
				add(unit(i, j))
			}
		}
	})
}

// Symmetric returns a new symmetric matrix variable of order n.
func (m *Model) Symmetric(n int) Expr {
	return m.variable(n, n, n*(n+1)/2, func(add func(...sdp.Entry)) {
		for i := range n {
			add(unit(i, i))
			for j := i + 1; j < n; j++ {
				add(unit(i, j), unit(j, i))
			}
		}
	})
}

// Diagonal returns a new diagonal matrix variable of order n.
func (m *Model) Diagonal(n int) Expr {
	return m.variable(n, n, n, func(add func(...sdp.Entry)) {
		for i := range n {
			add(unit(i, i))
		}
	})
}

func unit(i, j int) sdp.Entry { return sdp.Entry{Row: i, Col: j, Value: 1} }

// variable makes a matrix of count new unknowns; list adds the places of each.
func (m *Model) variable(rows, cols, count int, list func(add func(...sdp.Entry))) Expr {
	if m == nil {
		return failed(nilModel)
	}
	e := Zeros(rows, cols)
	if e.err == nil && m.variables+count > maxSide {
		e = failed("a %d×%d variable brings the model to %d unknowns; the limit is %d", rows, cols, m.variables+count, maxSide)
	}
	if e.err != nil {
		m.err = cmp.Or(m.err, e.err)
		return e
	}
	e.model, e.parts = m, make([]part, 0, count)
	list(func(places ...sdp.Entry) {
		e.parts = append(e.parts, part{m.variables, places, 1})
		m.variables++
	})
	return e
}

// LessEq requires a ⪯ b: b − a must be symmetric, and is made positive semidefinite.
func (m *Model) LessEq(a, b Expr) Constraint { return m.PSD(b.Sub(a)) }

// NSD requires e ⪯ 0, for a symmetric e.
func (m *Model) NSD(e Expr) Constraint { return m.PSD(e.Scale(-1)) }

// PSD requires e ⪰ 0, for a symmetric e.
func (m *Model) PSD(e Expr) Constraint {
	if e.rows != e.cols {
		e = failed("the matrix is %d×%d; it must be square, or go to NonNegative to be compared by element", e.rows, e.cols)
	}
	return m.constrain(e, sdp.Block{Size: e.rows, Diagonal: e.rows == 1}, func(p part) (sparse, error) {
		return p.upper(e.cols)
	})
}

// NonNegative requires every element of e to be at least 0.
func (m *Model) NonNegative(e Expr) Constraint {
	if e.rows*e.cols > maxCoefficients {
		e = failed("a %d×%d matrix has more than %d elements, which is the limit", e.rows, e.cols, maxCoefficients)
	}
	return m.constrain(e, sdp.Block{Size: e.rows * e.cols, Diagonal: true}, func(p part) (sparse, error) {
		diagonal := make(sparse, 0, len(p.entries))
		for _, x := range p.entries {
			diagonal = diagonal.with(x.Row*e.cols+x.Col, x.Row*e.cols+x.Col, x.Value)
		}
		return diagonal, nil
	})
}

// upper returns the upper triangle of a part that is symmetric up to rounding.
func (p part) upper(n int) (sparse, error) {
	triangle := make(sparse, 0, (len(p.entries)+min(n, len(p.entries)))/2)
	var err error
	zip(p.entries, p.entries.transpose(n), func(row, col int, x, y float64) {
		if row > col {
			return
		}
		if err == nil && math.Abs(x-y) > ownRounding*math.Abs(x)+sharedRounding*p.magnitude {
			err = fault.Input("entries (%d, %d) and (%d, %d) differ, with coefficients %v and %v; the matrix must be symmetric", row, col, col, row, x, y)
		}
		triangle = triangle.with(row, col, x+(y-x)/2)
	})
	return triangle, err
}

func (m *Model) constrain(e Expr, block sdp.Block, convert func(part) (sparse, error)) Constraint {
	if m == nil {
		return Constraint{}
	}
	m.constraints++
	if err := m.fill(&block, e, convert); err != nil {
		m.err = cmp.Or(m.err, fault.Input("constraint %d: %w", m.constraints, err))
		return Constraint{}
	}
	m.blocks = append(m.blocks, block)
	return Constraint{m, len(m.blocks) - 1, e.rows, e.cols}
}

func (m *Model) fill(block *sdp.Block, e Expr, convert func(part) (sparse, error)) error {
	if err := m.owns(e); err != nil {
		return err
	}
	for _, p := range e.parts {
		entries, err := convert(p)
		switch {
		case !valid.Finite(p.entries.largest()):
			return fault.Input("a coefficient overflows; rescale the data")
		case err != nil:
			return err
		case p.variable == constant:
			for i := range entries {
				entries[i].Value *= -1 // SDPA subtracts F₀.
			}
			block.Constant = entries
		case len(entries) > 0:
			block.Terms = append(block.Terms, sdp.Term{Var: p.variable, Entries: entries})
		}
	}
	return nil
}

// owns reports why e cannot be used with m.
func (m *Model) owns(e Expr) error {
	if e.model != nil && e.model != m {
		return fault.Input("the expression has the variables of another model")
	}
	return e.shaped().err
}

// Minimize sets the objective, a scalar expression. It replaces an earlier one.
func (m *Model) Minimize(e Expr) { m.optimize(e, false) }

// Maximize sets the objective, a scalar expression. It replaces an earlier one.
func (m *Model) Maximize(e Expr) { m.optimize(e, true) }

func (m *Model) optimize(e Expr, maximize bool) {
	if m == nil {
		return
	}
	err := m.owns(e)
	if err == nil && (e.rows != 1 || e.cols != 1) {
		err = fault.Input("it is %d×%d; it must be a scalar, such as a Trace", e.rows, e.cols)
	}
	if err != nil {
		m.err = cmp.Or(m.err, fault.Input("objective: %w", err))
		return
	}
	m.objective, m.maximize = e, maximize
}

// Problem returns the model as a semidefinite program, with one block for each
// constraint, or the first error in the model's making. The cost leaves out the
// objective's constant, and is negated for [Model.Maximize]. The blocks' entries
// are shared with the model and must not be changed.
func (m *Model) Problem() (*sdp.Problem, error) {
	if m == nil {
		return nil, fault.Input(nilModel)
	}
	if m.err != nil {
		return nil, m.err
	}
	if len(m.blocks) == 0 {
		return nil, fault.Input("the model has no constraint; it needs at least one")
	}
	p := &sdp.Problem{C: make([]float64, m.variables), Blocks: slices.Clone(m.blocks)}
	for _, term := range m.objective.parts {
		if term.variable != constant && len(term.entries) > 0 {
			p.C[term.variable] = m.sign() * term.entries[0].Value
		}
	}
	return p, nil
}

// sign turns the objective into a cost, and back.
func (m *Model) sign() float64 {
	if m.maximize {
		return -1
	}
	return 1
}
