package rows

import (
	"math"
	"math/rand/v2"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/mat"

	"github.com/optcert/optcert/internal/model"
	"github.com/optcert/optcert/internal/model/sampling"
	"github.com/optcert/optcert/pkg/certificate"
)

func product(factors ...mat.Matrix) *mat.Dense {
	var out mat.Dense
	out.Product(factors...)
	return &out
}

func eye(n int, scale float64) *mat.Dense {
	out := mat.NewDense(n, n, nil)
	for i := range n {
		out.Set(i, i, scale)
	}
	return out
}

// plus returns a + weight·b.
func plus(a mat.Matrix, weight float64, b mat.Matrix) *mat.Dense {
	var out mat.Dense
	out.Scale(weight, b)
	out.Add(&out, a)
	return &out
}

// A plain is a problem of full rank in the data's own coordinates. It shares nothing with the model.
type plain struct {
	model.Case
	x                *mat.Dense
	outputs, samples int
	// x is left·right, and left has orthonormal columns.
	left, right *mat.Dense
	// a, b and c are Ā, B̄ and C̄.
	a, b, c mat.Dense
}

func newPlain(x *mat.Dense, outputs int, c model.Case) *plain {
	rows, d := x.Dims()
	p, k := &plain{Case: c, x: x, outputs: outputs, samples: rows / outputs, left: &mat.Dense{}}, c.Optimizer.Order()
	var svd mat.SVD
	svd.Factorize(x, mat.SVDThin)
	svd.UTo(p.left)
	p.right = product(p.left.T(), x)
	p.a.Kronecker(eye(d, 1), mat.NewDense(k, k, c.Optimizer.A))
	p.b.Kronecker(eye(d, 1), mat.NewDense(k, 1, c.Optimizer.B))
	p.c.Kronecker(eye(d, 1), mat.NewDense(1, k, c.Optimizer.C))
	return p
}

// variances are the weights of ΣHⱼWHⱼ and of HWH in the covariance of a batch's Hessian.
func (p *plain) variances() (each, mean float64) {
	n, b := float64(p.samples), float64(p.Batch)
	if p.Sampling == sampling.Fixed {
		return (n - b) / (b * (n - 1) * n), -(n - b) / (b * (n - 1))
	}
	return (n - b) / (b * n * n), 0
}

// A move is one step's M, within the range of J, and N.
type move [2]*mat.Dense

// jacobian is the perturbed data.
func (p *plain) jacobian(m move) *mat.Dense {
	one := eye(p.right.RawMatrix().Rows, 1)
	return product(p.left, plus(one, 1, m[0]), p.right, plus(one, 1, m[1]).T())
}

// step returns the exact map from the matrix of a quadratic form in the state to that of its mean one step earlier.
func (p *plain) step(m move) func(v *mat.Dense) *mat.Dense {
	x := p.jacobian(m)
	_, d := x.Dims()
	h := plus(eye(d, 0), 1/float64(p.samples), product(x.T(), x))
	closed := plus(&p.a, 1, product(&p.b, h, &p.c))
	each, mean := p.variances()
	return func(v *mat.Dense) *mat.Dense {
		w := product(p.b.T(), v, &p.b)
		noise, between := plus(eye(d, 0), mean, product(h, w, h)), product(x, w, x.T())
		between.Apply(func(i, j int, entry float64) float64 {
			if i/p.outputs != j/p.outputs {
				return 0
			}
			return each * entry
		}, between)
		return plus(product(closed.T(), v, closed), 1, product(p.c.T(), plus(noise, 1, product(x.T(), between, x)), &p.c))
	}
}

// lyapunov is the matrix of a certificate's V.
func (p *plain) lyapunov(problem certificate.Problem, modes *certificate.Modes) *mat.Dense {
	k, n := p.Optimizer.Order(), len(modes.P)
	change, v := mat.NewDense(n, n, nil), mat.NewDense(n, n, nil)
	change.Apply(func(i, j int, _ float64) float64 {
		return problem.Scales[i/k] * problem.Subspace[j/k][i/k] * modes.Bases[i/k][i%k*k+j%k]
	}, change)
	v.Apply(func(i, j int, _ float64) float64 { return modes.P[max(i, j)][min(i, j)] }, v)
	return product(change.T(), v, change)
}

// largestRatio is the largest ξᵀaξ/ξᵀvξ.
func largestRatio(a, v *mat.Dense) float64 {
	n, _ := v.Dims()
	var factor mat.Cholesky
	var l, inverse mat.TriDense
	factor.Factorize(mat.NewSymDense(n, v.RawMatrix().Data))
	factor.LTo(&l)
	_ = inverse.InverseTri(&l) // A warning of its condition changes nothing here.
	var eigen mat.EigenSym
	eigen.Factorize(mat.NewSymDense(n, product(&inverse, a, inverse.T()).RawMatrix().Data), false)
	return floats.Max(eigen.Values(nil))
}

// gapOfCycle is the exact gap when the moves repeat for ever.
func (p *plain) gapOfCycle(moves []move) float64 {
	n, _ := p.a.Dims()
	var steps []func(*mat.Dense) *mat.Dense
	for _, m := range moves {
		steps = append(steps, p.step(m))
	}
	operator := mat.NewDense(n*n, n*n, nil)
	for i := range n * n {
		v := mat.NewDense(n, n, nil)
		v.Set(i/n, i%n, 1)
		for _, step := range steps {
			v = step(v)
		}
		operator.SetRow(i, v.RawMatrix().Data)
	}
	var eigen mat.Eigen
	eigen.Factorize(operator, mat.EigenNone)
	radius := 0.0
	for _, z := range eigen.Values(nil) {
		radius = max(radius, math.Hypot(real(z), imag(z)))
	}
	return 1 - math.Pow(radius, 0.5/float64(len(moves)))
}

// attack looks for the moves of a cycle that make harm largest. It starts from scalings,
// and from the reflection that lengthens the longest row and shortens all across it.
func (p *plain) attack(rng *rand.Rand, period, tries int, harm func([]move) float64) float64 {
	rows, d := p.left.Dims()
	sizes, longest := [2]float64{p.Delta1 / 2, p.Delta2}, 0
	for i := range rows {
		if floats.Norm(p.left.RawRowView(i), 2) > floats.Norm(p.left.RawRowView(longest), 2) {
			longest = i
		}
	}
	row := p.left.RowView(longest)
	best, most := []move(nil), math.Inf(-1)
	try := func(draw func(at, factor int) *mat.Dense) {
		moves := make([]move, period)
		for at := range moves {
			for factor, size := range sizes { // The worst matrices are orthogonal ones of full size.
				var svd mat.SVD
				var u, v mat.Dense
				svd.Factorize(draw(at, factor), mat.SVDFull)
				svd.UTo(&u)
				svd.VTo(&v)
				moves[at][factor] = product(&u, eye(d, size), v.T())
			}
		}
		if h := harm(moves); h > most {
			best, most = moves, h
		}
	}
	for _, start := range []*mat.Dense{eye(d, 1), eye(d, -1), plus(eye(d, -1), 2/mat.Dot(row, row), product(row, row.T()))} {
		try(func(int, int) *mat.Dense { return start })
		try(func(at, _ int) *mat.Dense { return plus(eye(d, 0), float64(1-at%2*2), start) })
	}
	for range tries {
		spread := math.Pow(30, -rng.Float64())
		try(func(at, factor int) *mat.Dense {
			noise := mat.NewDense(d, d, nil)
			noise.Apply(func(int, int, float64) float64 { return rng.NormFloat64() }, noise)
			return plus(best[at][factor], spread*max(sizes[factor], 1e-9), noise)
		})
	}
	return most
}
