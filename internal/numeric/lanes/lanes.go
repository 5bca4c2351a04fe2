// Package lanes forwards to the lane kernels of the kernel package.
package lanes

import "github.com/optcert/optcert/internal/numeric/kernel"

type (
	Logistic = kernel.Logistic
	Machine  = kernel.Machine
	Program  = kernel.Program
	Slot     = kernel.Slot
	Term     = kernel.Term
)

const (
	Block           = kernel.Block
	LogisticScratch = kernel.LogisticScratch
	MinusOne        = kernel.MinusOne
	One             = kernel.One
	Unit            = kernel.Unit
	Zero            = kernel.Zero
)

var (
	AddSquares  = kernel.AddSquares
	Aligned     = kernel.Aligned
	NewLogistic = kernel.NewLogistic
	NewProgram  = kernel.NewProgram
	Normals     = kernel.Normals
	Sigmoid     = kernel.Sigmoid
	Softplus    = kernel.Softplus
	Width       = kernel.Width
)
