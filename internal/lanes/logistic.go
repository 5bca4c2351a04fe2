package lanes

import (
	"math"

	"gonum.org/v1/gonum/blas/blas64"
)

const (
	panelRows   = 10 // Samples whose products with a tile are summed in registers together.
	passColumns = 11 // The same for the entries of a gradient.
	lookAhead   = 4  // Rows between a sigmoid and its use.
	// stretch samples go through both products while their exponents are in cache.
	// It is a multiple of panelRows, and below 1024 so that a product of losses is finite.
	stretch = 150
	// LogisticScratch is the length of the scratch space of [Logistic.Evaluate].
	LogisticScratch = (stretch + lookAhead + 2) * 2 * Unit
)

// tileKernels work on a tile of one or two units of lanes. Its exponents, and
// the weights that replace them, lie in rows as wide as the tile.
type tileKernels struct {
	// exponents sets dst to the product of whole panels and z, whose rows are width apart.
	exponents func(dst, panels, z []float64, width int)
	// losses sets Σ max(−x, 0) and Π (1 + 2^−|x|) over the rows x.
	losses func(sum, product, exponents []float64)
	// laterSlopes adds scale·dataᵀ·weights to grad, for so many columns of data.
	// firstSlopes replaces each x by 1/(1 + 2ˣ) first, and lookAhead more rows too.
	firstSlopes, laterSlopes func(grad, weights, data []float64, width, stride, columns int, scale float64)
}

// Logistic evaluates J = mean softplus(Sz) and ∇J = Sᵀ sigmoid(Sz)/N, with the
// sigmoid fused into the second product. Goroutines may share one.
type Logistic struct {
	data   blas64.General
	panels []float64 // −S/ln 2, in panels of panelRows rows that are stored by column.
}

// NewLogistic keeps s. It returns nil on a processor without the fused kernels.
func NewLogistic(s blas64.General) *Logistic {
	if best.tiles == nil {
		return nil
	}
	l := &Logistic{data: s, panels: make([]float64, wholePanels(s.Rows)*s.Cols)}
	for i := range s.Rows {
		panel := l.panels[(i-i%panelRows)*s.Cols+i%panelRows:]
		for k, x := range s.Data[i*s.Stride:][:s.Cols] {
			panel[k*panelRows] = -math.Log2E * x
		}
	}
	return l
}

func wholePanels(rows int) int { return (rows + panelRows - 1) / panelRows * panelRows }

// Evaluate sets the gradients and the losses, either of which may be nil, at z.
// Both z and grad have a row for each column of S.
func (l *Logistic) Evaluate(z, grad, loss, scratch []float64) {
	n, width := l.data.Cols, len(z)/l.data.Cols
	share, passes := 1/float64(l.data.Rows), (n+passColumns-1)/passColumns
	z, scratch = z[:n*Width(width):len(z)], scratch[:LogisticScratch]
	sum, product, scratch := scratch[:2*Unit], scratch[2*Unit:4*Unit], scratch[4*Unit:]
	if grad != nil {
		clear(grad[:len(z):len(grad)])
	}
	clear(loss)
	for first := 0; first < l.data.Rows; first += stretch {
		rows := min(stretch, l.data.Rows-first)
		for j := 0; j < width; j += 2 * Unit {
			tile := min(2*Unit, width-j)
			k, x := &best.tiles[tile/Unit-1], scratch[:rows*tile]
			k.exponents(scratch[:wholePanels(rows)*tile], l.panels[first*n:], z[j:], width)
			if loss != nil {
				k.losses(sum, product, x)
				for i := range tile {
					loss[j+i] += share * (math.Ln2*sum[i] + math.Log(product[i]))
				}
			}
			for pass, slopes := 0, k.firstSlopes; grad != nil && pass < passes; pass, slopes = pass+1, k.laterSlopes {
				from, to := pass*n/passes, (pass+1)*n/passes
				slopes(grad[from*width+j:], x, l.data.Data[first*l.data.Stride+from:], width, l.data.Stride, to-from, share)
			}
		}
	}
}
