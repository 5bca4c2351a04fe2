package sdp

import (
	"fmt"

	"github.com/optcert/optcert/internal/fault"
	"github.com/optcert/optcert/internal/numeric/valid"
)

// Problem is a block-diagonal semidefinite program in SDPA's form:
//
//	minimise c'x subject to x₁F₁ + … + xₘFₘ − F₀ ⪰ 0.
type Problem struct {
	// C is the cost vector. Its length is the number of variables.
	C []float64
	// Blocks are the diagonal blocks of the matrix inequality.
	Blocks []Block
}

// Block is one diagonal block of every Fᵢ.
type Block struct {
	// Size is the order of the block.
	Size int
	// Diagonal marks a block of Size linear inequalities. Its entries have Row == Col.
	Diagonal bool
	// Constant is this block of F₀.
	Constant []Entry
	// Terms holds this block of each Fᵢ that is not zero here.
	Terms []Term
}

// Elements returns how many numbers a full matrix of the block's shape holds.
// It is a float64 because a declared size can overflow an int when squared.
func (b Block) Elements() float64 {
	if b.Diagonal {
		return float64(b.Size)
	}
	return float64(b.Size) * float64(b.Size)
}

// Term is the coefficient of one variable in one block.
type Term struct {
	// Var indexes Problem.C, from 0.
	Var     int
	Entries []Entry
}

// Entry is an element of a symmetric matrix, indexed from 0. It stands for
// both (Row, Col) and (Col, Row), so only one of the two is given. Entries at
// the same place add up, as do terms of the same variable.
type Entry struct {
	Row, Col int
	Value    float64
}

// Validate reports the first index, size or number that is out of range.
func (p *Problem) Validate() error {
	if p == nil {
		return fault.Input("the problem is nil")
	}
	for i, c := range p.C {
		if !valid.Finite(c) {
			return fault.Input("the cost of variable %d is %v; it must be finite", i, c)
		}
	}
	for k := range p.Blocks {
		b := &p.Blocks[k]
		if b.Size < 1 {
			return fault.Input("block %d has size %d; it must be at least 1", k, b.Size)
		}
		if err := b.validate(b.Constant); err != nil {
			return fault.Input("block %d, constant: %w", k, err)
		}
		for _, t := range b.Terms {
			if t.Var < 0 || t.Var >= len(p.C) {
				return fault.Input("block %d uses variable %d; the problem has %d variables, indexed from 0", k, t.Var, len(p.C))
			}
			if err := b.validate(t.Entries); err != nil {
				return fault.Input("block %d, variable %d: %w", k, t.Var, err)
			}
		}
	}
	return nil
}

func (b Block) validate(entries []Entry) error {
	for _, e := range entries {
		switch {
		case uint(e.Row) >= uint(b.Size) || uint(e.Col) >= uint(b.Size):
			return fmt.Errorf("entry (%d, %d) is outside the block; indices run from 0 to %d", e.Row, e.Col, b.Size-1)
		case b.Diagonal && e.Row != e.Col:
			return fmt.Errorf("entry (%d, %d) is off the diagonal of a diagonal block", e.Row, e.Col)
		case !valid.Finite(e.Value):
			return fmt.Errorf("entry (%d, %d) is %v; it must be finite", e.Row, e.Col, e.Value)
		}
	}
	return nil
}
