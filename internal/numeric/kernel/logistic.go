package kernel

import (
	"math"

	"gonum.org/v1/gonum/blas/blas64"
)

const (
	panelRows   = 10 // Samples whose products with a tile are summed in registers together.
	passColumns = 11 // The same for the entries of a gradient.
	lookAhead   = 4  // Rows between a sigmoid and its use.
	// stretch samples go through both products while their exponents are in cache.
	// It is a multiple of panelRows and of 2, and below 1024 so that a product of losses is finite.
	stretch = 150
	// LogisticScratch is the length of the scratch space of [Logistic.Evaluate].
	LogisticScratch = (stretch + lookAhead + 2) * 2 * Unit
)

// logisticKernels work on a tile of one or two units of lanes. Its exponents, and
// the weights that replace them, lie in rows as wide as the tile.
type logisticKernels struct {
	// exponents sets dst to the product of whole panels and z, whose rows are width apart.
	exponents func(dst, panels, z []float64, width int)
	// losses sets Σ max(−x, 0) and Π (1 + 2^−|x|) over the rows x.
	losses func(sum, product, exponents []float64)
	// firstSlopes replaces each x by the weight 1/(1 + 2ˣ), in lookAhead more rows
	// too, and adds scale·dataᵀ·weights to grad, for so many columns of data.
	firstSlopes func(grad, weights, data []float64, width, stride, columns int, scale float64)
	// laterSlopes adds the next columns, from [appendPass], for an even number of weights.
	laterSlopes func(grad, weights, pass []float64, width int)
}

// Logistic evaluates J = mean softplus(Sz) and ∇J = Sᵀ sigmoid(Sz)/N, with the
// sigmoid fused into the second product. Goroutines may share one.
type Logistic struct {
	data   blas64.General
	panels []float64 // −S/ln 2, in panels of panelRows rows that are stored by column.
	passes []float64 // For each stretch, the columns after the first pass.
}

// NewLogistic keeps s. It returns nil on a processor without the fused kernels.
func NewLogistic(s blas64.General) *Logistic {
	if bestLanes.tiles == nil {
		return nil
	}
	l := &Logistic{data: s, panels: make([]float64, wholePanels(s.Rows)*s.Cols)}
	for i := range s.Rows {
		panel := l.panels[(i-i%panelRows)*s.Cols+i%panelRows:]
		for k, x := range s.Data[i*s.Stride:][:s.Cols] {
			panel[k*panelRows] = -math.Log2E * x
		}
	}
	l.passes = make([]float64, 0, (s.Cols-1)/passColumns*(s.Rows/stretch+1)*passLength(min(stretch, s.Rows)))
	for first := 0; first < s.Rows; first += stretch {
		for k := l.firstColumns(); k < s.Cols; k += passColumns {
			l.passes = appendPass(l.passes, View(s, first, k, min(stretch, s.Rows-first), passColumns), 1/float64(s.Rows))
		}
	}
	return l
}

// firstColumns returns the columns of the first pass, which leaves whole passes.
func (l *Logistic) firstColumns() int { return (l.data.Cols-1)%passColumns + 1 }

// passLength returns the numbers that [appendPass] adds for so many samples.
func passLength(rows int) int { return (rows + rows%2 + 2) * passColumns }

// appendPass lays out a block of S for Winograd's (1968) identity
//
//	ua + vb = (u + b)(v + a) − uv − ab,
//
// which moves work from the multiplier to the idle adder: all columns share Σuv,
// and Σab is known. Each column is scaled by a power of two to about the size of
// the weights u and v, so its error is a few roundings of its root mean square.
// The layout is (a, b) for each pair of samples and each column, and then
// (Σab, the factor of the sum) for each column.
func appendPass(passes []float64, s blas64.General, share float64) []float64 {
	pass := make([]float64, passLength(s.Rows))
	ends := pass[len(pass)-2*passColumns:]
	for k := range passColumns {
		norm := blas64.Nrm2(blas64.Vector{N: s.Rows, Inc: s.Stride, Data: s.Data[k:]})
		_, exponent := math.Frexp(norm / math.Sqrt(float64(s.Rows)))
		for i := range s.Rows {
			at := (i-i%2)*passColumns + 2*k + i%2
			if pass[at] = math.Ldexp(s.Data[i*s.Stride+k], -exponent); i%2 == 1 {
				ends[2*k] = math.FMA(pass[at-1], pass[at], ends[2*k])
			}
		}
		if norm > 0 {
			ends[2*k+1] = math.Ldexp(share, exponent)
		}
	}
	return append(passes, pass...)
}

func wholePanels(rows int) int { return (rows + panelRows - 1) / panelRows * panelRows }

// Evaluate sets the gradients and the losses, either of which may be nil, at z.
// Both z and grad have a row for each column of S.
func (l *Logistic) Evaluate(z, grad, loss, scratch []float64) {
	n, width := l.data.Cols, len(z)/l.data.Cols
	share, leading := 1/float64(l.data.Rows), l.firstColumns()
	z, scratch = z[:n*Width(width):len(z)], scratch[:LogisticScratch]
	sum, product, scratch := scratch[:2*Unit], scratch[2*Unit:4*Unit], scratch[4*Unit:]
	if grad != nil {
		clear(grad[:len(z):len(grad)])
	}
	clear(loss)
	for first := 0; first < l.data.Rows; first += stretch {
		rows := min(stretch, l.data.Rows-first)
		passes := l.passes[first/stretch*(n-leading)/passColumns*passLength(stretch):]
		for j := 0; j < width; j += 2 * Unit {
			tile := min(2*Unit, width-j)
			k, x := &bestLanes.tiles[tile/Unit-1], scratch[:rows*tile]
			k.exponents(scratch[:wholePanels(rows)*tile], l.panels[first*n:], z[j:], width)
			if loss != nil {
				k.losses(sum, product, x)
				for i := range tile {
					loss[j+i] += share * (math.Ln2*sum[i] + math.Log(product[i]))
				}
			}
			if grad == nil {
				continue
			}
			k.firstSlopes(grad[j:], x, l.data.Data[first*l.data.Stride:], width, l.data.Stride, leading, share)
			paired := scratch[:(rows+rows%2)*tile]
			clear(paired[len(x):])
			for column, pass := leading, passes; column < n; column, pass = column+passColumns, pass[passLength(rows):] {
				k.laterSlopes(grad[column*width+j:], paired, pass, width)
			}
		}
	}
}
