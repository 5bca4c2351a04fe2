package witness

import (
	"math"

	"github.com/optcert/optcert/internal/numeric/dd"
)

// The accuracies of a gap, relative to it: while searching, and for the claim.
const (
	coarse = 1e-3
	fine   = 1e-14
)

// scaled is the matrix m·2^exponent, so that long products stay in range.
type scaled struct {
	m        dd.Matrix
	exponent float64
	// spare takes the next product.
	spare dd.Matrix
}

func identity(order int) *scaled {
	s := &scaled{m: dd.NewMatrix(order, order), spare: dd.NewMatrix(order, order)}
	s.m.SetIdentity()
	return s
}

// then sets s to next·s.
func (s *scaled) then(next *scaled) {
	s.spare.Mul(next.m, s.m)
	s.m, s.spare = s.spare, s.m
	largest := 0.0
	for _, x := range s.m.Data {
		largest = max(largest, math.Abs(x.Hi))
	}
	switch {
	case largest == 0:
		s.exponent = math.Inf(-1)
		return
	case !(largest <= math.MaxFloat64):
		s.exponent = math.NaN()
		return
	}
	_, shift := math.Frexp(largest)
	factor := math.Ldexp(1, -shift)
	for i, x := range s.m.Data {
		s.m.Data[i] = dd.Float{Hi: x.Hi * factor, Lo: x.Lo * factor}
	}
	s.exponent += next.exponent + float64(shift)
}

// hessian returns J′ᵀJ′ for J′ = (I + M)√H(I + N)ᵀ or, to first order, H + √H(M + Mᵀ)√H + NH + HNᵀ.
func (w *Witness) hessian(p Phase) dd.Matrix {
	h, n := w.Eigenvalues, len(w.Eigenvalues)
	matrix := func(entry func(i, j int) dd.Float) dd.Matrix {
		m := dd.NewMatrix(n, n)
		for at := range m.Data {
			m.Data[at] = entry(at/n, at%n)
		}
		return m
	}
	unit := func(i, j int) float64 { return float64(1 - (i+j)%2) } // The identity, since n ≤ 2.
	if w.firstOrder() {
		return matrix(func(i, j int) dd.Float {
			return dd.Product(h[i], h[j]).Sqrt().Mul(dd.Sum(p.M[i*n+j], p.M[j*n+i])).
				Add(dd.Product(p.N[i*n+j], h[j])).Add(dd.Product(h[i], p.N[j*n+i])).Add(dd.Of(unit(i, j) * h[i]))
		})
	}
	jacobian := dd.NewMatrix(n, n)
	jacobian.Mul(matrix(func(i, j int) dd.Float { return dd.Sum(unit(i, j), p.M[i*n+j]).Mul(dd.Of(h[j]).Sqrt()) }),
		matrix(func(i, j int) dd.Float { return dd.Sum(unit(i, j), p.N[j*n+i]) }))
	return matrix(func(i, j int) (sum dd.Float) {
		for l := range n {
			sum = sum.Add(jacobian.At(l, i).Mul(jacobian.At(l, j)))
		}
		return sum
	})
}

// transition returns the matrix of a number of steps in one phase.
func (w *Witness) transition(p Phase, steps float64) *scaled {
	o := w.Optimizer
	k, n := o.Order(), len(w.Eigenvalues)
	step, hessian := identity(n*k), w.hessian(p)
	for i := range n {
		for j := range n {
			curvature := hessian.At(i, j)
			for s := range k {
				for t := range k {
					x := curvature.Scale(o.B[s]).Scale(o.C[t])
					if i == j {
						x = x.Add(dd.Of(o.A[s*k+t]))
					}
					step.m.Set(i*k+s, j*k+t, x)
				}
			}
		}
	}
	power := identity(n * k)
	for left := int64(steps); left > 0; left /= 2 {
		if left%2 == 1 {
			power.then(step)
		}
		step.then(step)
	}
	return power
}

// measure returns the gap to about the given accuracy, and the state that decays
// slowest. It squares the matrix of one period until its size shows its spectral radius.
func (w *Witness) measure(accuracy float64) (gap float64, slowest []float64) {
	type run struct {
		phase int
		steps float64
	}
	order := len(w.Eigenvalues) * w.Optimizer.Order()
	known, period := map[run]*scaled{}, identity(order)
	for r, steps := range w.Runs {
		key := run{r % len(w.Phases), steps}
		if known[key] == nil {
			known[key] = w.transition(w.Phases[key.phase], steps)
		}
		period.then(known[key])
	}
	// The size overstates the radius by a bounded factor, of some 2^30 at worst.
	steps := w.Period()
	for math.Abs(period.exponent) < 30/accuracy && steps < 1e40 {
		period.then(period)
		steps *= 2
	}
	gap = -math.Expm1(period.exponent * math.Ln2 / steps)
	if steps >= 1e40 && math.Abs(gap) < 1e-26 { // Rounding alone gives that much.
		gap = max(gap, 0)
	}
	slowest = make([]float64, order)
	slowest[0] = 1
	for at, x := range period.m.Data {
		if math.Abs(x.Hi) >= 0.5 { // The largest entry's column.
			for i := range slowest {
				slowest[i] = period.m.At(i, at%order).Hi
			}
			break
		}
	}
	return gap, slowest
}
