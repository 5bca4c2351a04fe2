package sdp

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

// Term is the coefficient of one variable in one block.
type Term struct {
	// Var indexes Problem.C, from 0.
	Var     int
	Entries []Entry
}

// Entry is an element of a symmetric matrix, indexed from 0. It stands for
// both (Row, Col) and (Col, Row), so only one of the two is given.
type Entry struct {
	Row, Col int
	Value    float64
}
