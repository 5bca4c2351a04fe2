package rows

import (
	"math"
	"math/big"
	"math/rand/v2"
	"slices"
	"testing"

	"gonum.org/v1/gonum/mat"

	"github.com/optcert/optcert/internal/model"
	"github.com/optcert/optcert/internal/model/sampling"
	"github.com/optcert/optcert/pkg/certificate"
	"github.com/optcert/optcert/pkg/control"
)

func realize(t testing.TB, o control.Optimizer) control.Realization {
	t.Helper()
	r, err := o.Realize()
	if err != nil {
		t.Fatal(err)
	}
	return r
}

func mustNew(t testing.TB, x mat.Matrix, outputs int) *Model {
	t.Helper()
	m, err := Decompose(t.Context(), x, Settings{Outputs: outputs})
	if err != nil {
		t.Fatal(err)
	}
	return m
}

func scaled(r control.Realization, factor float64) control.Realization {
	r.B = slices.Clone(r.B)
	for i := range r.B {
		r.B[i] *= factor
	}
	return r
}

// filtered is gradient descent on a gradient that has passed k − 1 averages.
func filtered(k int) control.Realization {
	r := control.Realization{A: make([]float64, k*k), B: make([]float64, k), C: make([]float64, k)}
	r.A[0], r.B[0], r.B[k-1], r.C[0] = 1, -0.5, -1, 1
	for i := 1; i < k; i++ {
		r.A[i*k+i] = 0.9 - 0.1*float64(i)
		r.A[(i-1)*k+i] = 1 - r.A[i*k+i]
	}
	return r
}

// randomData has rows of uneven length, and a rotated Hessian of about the given condition number.
func randomData(rng *rand.Rand, rows, cols int, condition, scale float64) *mat.Dense {
	x, g := mat.NewDense(rows, cols, nil), mat.NewDense(cols, cols, nil)
	for i := range rows {
		length := scale * math.Exp(rng.NormFloat64()/2)
		for j := range cols {
			x.Set(i, j, length*rng.NormFloat64()*math.Pow(condition, -0.5*float64(j)/float64(max(cols-1, 1))))
		}
	}
	g.Apply(func(int, int, float64) float64 { return rng.NormFloat64() }, g)
	var qr mat.QR
	qr.Factorize(g)
	qr.QTo(g)
	var rotated mat.Dense
	rotated.Mul(x, g)
	return &rotated
}

func claim(m *Model, c model.Case, gap float64, proof certificate.Proof) *certificate.Certificate {
	p := m.Claim(proof)
	p.Optimizer = certificate.Optimizer{A: slices.Collect(slices.Chunk(c.Optimizer.A, c.Optimizer.Order())), B: c.Optimizer.B, C: c.Optimizer.C}
	p.Batch, p.Delta1, p.Delta2, p.RangeOnly = float64(c.Batch), c.Delta1, c.Delta2, true
	p.FixedSize, p.WeightDecay, p.JacobianSet = c.Sampling == sampling.Fixed, c.WeightDecay, c.Uncertain() && !c.FirstOrder
	if c.WeightDecay > 0 {
		p.Optimizer = c.Stated()
	}
	return &certificate.Certificate{Format: certificate.Format, Version: certificate.Version, Gap: gap, Problem: p, Proof: proof}
}

// prove proposes a proof of gap and checks it.
func prove(t testing.TB, m *Model, c model.Case, at model.Estimate, gap float64, o model.Options) error {
	t.Helper()
	proof, err := m.Propose(t.Context(), c, at, gap, o)
	if err != nil {
		return err
	}
	return certificate.Check(t.Context(), claim(m, c, gap, proof))
}

// A table is a matrix of 320-bit numbers.
type table [][]*big.Float

func number(x float64) *big.Float { return new(big.Float).SetPrec(320).SetFloat64(x) }

func times(factors ...*big.Float) *big.Float {
	p := number(1)
	for _, f := range factors {
		p.Mul(p, f)
	}
	return p
}

func newTable(rows, cols int) table {
	a := make(table, rows)
	for i := range a {
		for range cols {
			a[i] = append(a[i], number(0))
		}
	}
	return a
}

// eliminate makes a upper triangular, with or without exchanging rows.
func (a table) eliminate(pivot bool) {
	for j := range a {
		for i := j + 1; pivot && i < len(a); i++ {
			if new(big.Float).Abs(a[i][j]).Cmp(new(big.Float).Abs(a[j][j])) > 0 {
				a[i], a[j] = a[j], a[i]
			}
		}
		for i := j + 1; i < len(a) && a[j][j].Sign() != 0; i++ {
			f := number(0).Quo(a[i][j], a[j][j])
			for l := j; l < len(a[i]); l++ {
				a[i][l].Sub(a[i][l], times(f, a[j][l]))
			}
		}
	}
}

// secondMoment is the exact recursion Σ⁺ = E[AΣAᵀ] of the state's second moment,
// as a Kronecker matrix in the data's own coordinates. It shares nothing with the model.
type secondMoment struct {
	c        model.Case
	n        int
	hessian  table
	operator table
}

func newSecondMoment(x *mat.Dense, outputs int, c model.Case) secondMoment {
	rows, d := x.Dims()
	o, k, samples := c.Optimizer, c.Optimizer.Order(), float64(rows/outputs)
	n := k * d
	s := secondMoment{c: c, n: n, hessian: newTable(d, d), operator: newTable(n*n, n*n)}
	// add adds weight·M⊗M for M = own·(I⊗A) + g⊗BC.
	add := func(weight *big.Float, own float64, g table) {
		m := newTable(n, n)
		for i := range n {
			for j := range n {
				m[i][j] = times(g[i/k][j/k], number(o.B[i%k]), number(o.C[j%k]))
				if i/k == j/k {
					m[i][j].Add(m[i][j], number(own*o.A[i%k*k+j%k]))
				}
			}
		}
		for i, line := range s.operator {
			for j, v := range line {
				v.Add(v, times(weight, m[i/n][j/n], m[i%n][j%n]))
			}
		}
	}
	// Each sample's weight in the gradient is 1/b with probability b/N, and otherwise 0.
	variance := number(0).Quo(number(samples-float64(c.Batch)), number(float64(c.Batch)*samples*samples))
	if c.Sampling == sampling.Fixed { // Two weights then have the covariance −variance/(N − 1).
		variance.Mul(variance, number(0).Quo(number(samples), number(samples-1)))
	}
	for first := 0; first < rows; first += outputs {
		g := newTable(d, d)
		for i := range d {
			for j := range d {
				for r := first; r < first+outputs; r++ {
					g[i][j].Add(g[i][j], times(number(x.At(r, i)), number(x.At(r, j))))
				}
				s.hessian[i][j].Add(s.hessian[i][j], number(0).Quo(g[i][j], number(samples)))
			}
		}
		add(variance, 0, g)
	}
	add(number(1), 1, s.hessian)
	if c.Sampling == sampling.Fixed {
		add(times(variance, number(-samples)), 0, s.hessian)
	}
	return s
}

// steady solves ρ²Σ = E[AΣAᵀ] + source.
func (s secondMoment) steady(gap float64, source func(i, j int) *big.Float) table {
	size := s.n * s.n
	rho := number(0).Sub(number(1), number(gap))
	a := newTable(size, size+1)
	for i := range size {
		for j := range size {
			a[i][j].Neg(s.operator[i][j])
		}
		a[i][i].Add(a[i][i], times(rho, rho))
		a[i][size] = source(i/s.n, i%s.n)
	}
	a.eliminate(true)
	sigma := newTable(s.n, s.n)
	for i := size - 1; i >= 0; i-- {
		v := sigma[i/s.n][i%s.n].Set(a[i][size])
		for j := i + 1; j < size; j++ {
			v.Sub(v, times(a[i][j], sigma[j/s.n][j%s.n]))
		}
		v.Quo(v, a[i][i])
	}
	return sigma
}

// reaches uses that the spectral radius is below ρ² exactly when the source I has a definite steady state.
func (s secondMoment) reaches(gap float64) bool {
	sigma := s.steady(gap, func(i, j int) *big.Float {
		if i == j {
			return number(1)
		}
		return number(0)
	})
	sigma.eliminate(false)
	for i := range sigma {
		if sigma[i][i].Sign() <= 0 {
			return false
		}
	}
	return true
}

// brackets reports that the true gap is within tol of gap.
func (s secondMoment) brackets(gap, tol float64) bool {
	return s.reaches(gap-tol*math.Abs(gap)) && !s.reaches(gap+tol*math.Abs(gap))
}

// risk is E½θᵀHθ when the gradient has extra noise of covariance H/b.
func (s secondMoment) risk() float64 {
	o, k := s.c.Optimizer, s.c.Optimizer.Order()
	sigma := s.steady(0, func(i, j int) *big.Float { return times(s.hessian[i/k][j/k], number(o.B[i%k]), number(o.B[j%k])) })
	sum := number(0)
	for i, line := range sigma {
		for j, v := range line {
			sum.Add(sum, times(v, s.hessian[i/k][j/k], number(o.C[i%k]), number(o.C[j%k])))
		}
	}
	risk, _ := sum.Float64()
	return risk / float64(2*s.c.Batch)
}
