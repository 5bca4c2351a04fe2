package certificate

import (
	"math"
	"math/big"
	"math/bits"
)

// The oracle writes out each inequality at full size, equation 32 as the paper prints it, in
// plain fractions. It needs square eigenvalues or a square number of samples, so
// that J is rational. It takes row noise by listing every possible batch.

type rats [][]*big.Rat

func rat(x float64) *big.Rat { return new(big.Rat).SetFloat64(x) }

func ratProduct(xs ...*big.Rat) *big.Rat {
	out := rat(1)
	for _, x := range xs {
		out.Mul(out, x)
	}
	return out
}

func ratInverse(x float64) *big.Rat { return new(big.Rat).Inv(rat(x)) }

func build(rows, cols int, entry func(i, j int) *big.Rat) rats {
	m := make(rats, rows)
	for i := range m {
		for j := range cols {
			m[i] = append(m[i], entry(i, j))
		}
	}
	return m
}

func flatRats(rows int, v []float64) rats {
	cols := len(v) / rows
	return build(rows, cols, func(i, j int) *big.Rat { return rat(v[i*cols+j]) })
}

func rowRats(v [][]float64) rats {
	return build(len(v), len(v[0]), func(i, j int) *big.Rat { return rat(v[i][j]) })
}

// pick is the map from total variables to the n of them that start at from.
func pick(n, from, total int) rats {
	return build(n, total, func(i, j int) *big.Rat {
		if j == from+i {
			return rat(1)
		}
		return rat(0)
	})
}

func (a rats) t() rats { return build(len(a[0]), len(a), func(i, j int) *big.Rat { return a[j][i] }) }

func (a rats) plus(b rats) rats {
	return build(len(a), len(a[0]), func(i, j int) *big.Rat { return new(big.Rat).Add(a[i][j], b[i][j]) })
}

func (a rats) by(xs ...*big.Rat) rats {
	x := ratProduct(xs...)
	return build(len(a), len(a[0]), func(i, j int) *big.Rat { return new(big.Rat).Mul(a[i][j], x) })
}

func (a rats) mul(b rats) rats {
	return build(len(a), len(b[0]), func(i, j int) *big.Rat {
		sum := new(big.Rat)
		for k := range b {
			if a[i][k].Sign() != 0 && b[k][j].Sign() != 0 {
				sum.Add(sum, new(big.Rat).Mul(a[i][k], b[k][j]))
			}
		}
		return sum
	})
}

func (a rats) under(p rats) rats { return a.t().mul(p.mul(a)) }
func (a rats) square() rats      { return a.t().mul(a) }

func (a rats) trace() *big.Rat {
	sum := new(big.Rat)
	for i := range a {
		sum.Add(sum, a[i][i])
	}
	return sum
}

func blockDiagonal(blocks []rats) rats {
	r, c := len(blocks[0]), len(blocks[0][0])
	return build(r*len(blocks), c*len(blocks), func(i, j int) *big.Rat {
		if i/r != j/c {
			return rat(0)
		}
		return blocks[i/r][i%r][j%c]
	})
}

func (a rats) copies(n int) rats {
	var blocks []rats
	for range n {
		blocks = append(blocks, a)
	}
	return blockDiagonal(blocks)
}

// positive takes Schur complements.
func (a rats) positive(strict bool) bool {
	for len(a) > 0 {
		m, pivot := a, a[0][0]
		if pivot.Sign() < 0 || pivot.Sign() == 0 && (strict || m[:1].t().square().trace().Sign() != 0) {
			return false
		}
		a = build(len(m)-1, len(m)-1, func(i, j int) *big.Rat {
			if m[i+1][0].Sign() == 0 {
				return m[i+1][j+1]
			}
			x := ratProduct(m[i+1][0], m[0][j+1], new(big.Rat).Inv(pivot))
			return x.Sub(m[i+1][j+1], x)
		})
	}
	return true
}

func oracleBlock(b Block) rats {
	n := int(math.Sqrt(float64(len(b.P))))
	p := flatRats(n, b.P)
	if b.PLow != nil {
		p = p.plus(flatRats(n, b.PLow))
	}
	return flatRats(n, b.Basis).under(p)
}

func oracleModel(p Problem, proof Proof) (jacobian, lyapunov rats) {
	if p.Noise == Rows {
		jacobian = rowRats(p.Data).by(ratInverse(math.Sqrt(p.Samples)))
		if p.Subspace != nil {
			jacobian = jacobian.mul(rowRats(p.Subspace))
		}
		return jacobian, oracleBlock(proof.Blocks[0])
	}
	var roots, blocks []rats
	for i, h := range p.Eigenvalues {
		for range int(p.Counts[i]) {
			roots, blocks = append(roots, rats{{rat(math.Sqrt(h))}}), append(blocks, oracleBlock(proof.Blocks[i]))
		}
	}
	return blockDiagonal(roots), blockDiagonal(blocks)
}

// oracleBatches is E[eᵀ·gain·e] as a form in θ, where e is the batch gradient's error.
func oracleBatches(p Problem, j, gain rats) rats {
	n, o := int(p.Samples), int(p.Outputs)
	sum, total := gain.by(rat(0)), rat(0)
	for batch := range 1 << n {
		if p.FixedSize && bits.OnesCount(uint(batch)) != int(p.Batch) {
			continue
		}
		chance, e := rat(1), j.square().by(rat(-1))
		for s := range n {
			if batch>>s&1 == 0 {
				chance.Mul(chance, big.NewRat(int64(p.Samples-p.Batch), int64(n)))
				continue
			}
			chance.Mul(chance, big.NewRat(int64(p.Batch), int64(n)))
			e = e.plus(j[s*o:(s+1)*o].square().by(rat(p.Samples), ratInverse(p.Batch)))
		}
		sum, total = sum.plus(e.under(gain).by(chance)), total.Add(total, chance)
	}
	return sum.by(total.Inv(total))
}

// oracleIsotropic is that mean for isotropic rows, when θ has the gradient g and trace is tr(gain·H).
func oracleIsotropic(p Problem, theta, g, gain rats, trace *big.Rat) rats {
	d, n, b := int64(len(gain)), int64(p.Samples), int64(p.Batch)
	second := cross(theta, g).by(trace).plus(g.under(gain).by(rat(2))).by(big.NewRat(d, d+2))
	switch {
	case !p.FixedSize:
		return second.by(big.NewRat(n-b, b*n))
	case d == 1:
		return second.by(rat(0))
	}
	return second.plus(g.under(gain).by(rat(-1))).by(big.NewRat(n-b, b*(n-1)))
}

func cross(a, b rats) rats { return a.t().mul(b).plus(b.t().mul(a)).by(rat(0.5)) }

// within is the form λ(|bound·out|² − |in|²).
func within(lambda float64, in, out rats, bound float64) rats {
	return out.by(rat(bound)).square().plus(in.square().by(rat(-1))).by(rat(lambda))
}

// oracleSetTrace is the bound on tr(gain·H′).
func oracleSetTrace(p Problem, h, gain rats) *big.Rat {
	most := rat(0)
	for i := range gain {
		if gain[i][i].Cmp(most) > 0 {
			most = gain[i][i]
		}
	}
	stretch, delta := ratSum(rat(1), rat(p.Delta1/2)), rat(p.Delta2)
	return ratProduct(stretch, stretch, ratSum(ratProduct(ratSum(rat(1), delta, delta), gain.mul(h).trace()), ratProduct(delta, delta, most, h.trace())))
}

func oracleHolds(p Problem, proof Proof, rho *big.Rat, loss float64) (ok bool, trace *big.Rat) {
	j, lyapunov := oracleModel(p, proof)
	d, k, h := len(j[0]), len(p.Optimizer.B), j.square()
	a, b, c := rowRats(p.Optimizer.A).copies(d), flatRats(k, p.Optimizer.B).copies(d), flatRats(1, p.Optimizer.C).copies(d)
	total := k*d + len(j) + 2*d
	input := func(n, from int, delta float64) rats {
		if delta == 0 {
			return pick(n, total, total)
		}
		return pick(n, from, total)
	}
	xi, p1, p2, p3 := pick(k*d, 0, total), input(len(j), k*d, p.Delta1), input(d, total-2*d, p.Delta2), input(d, total-d, p.Delta2)
	theta, gain, lambda := c.mul(xi), b.under(lyapunov), proof.Multipliers
	form := xi.under(lyapunov).by(rho, rho, rat(-1)).plus(theta.under(h.by(rat(loss)))).plus(within(lambda[2], p3, theta, p.Delta2))

	var gradient, sampled rats
	if y := theta.plus(p3); p.JacobianSet {
		u := j.t().mul(j.mul(y).by(ratSum(rat(1), ratProduct(rat(p.Delta1/2), rat(p.Delta1/2)))).plus(p1))
		gradient, trace = u.plus(p2), oracleSetTrace(p, h, gain)
		if sampled = gradient; trace.Cmp(rat(proof.Tau)) < 0 {
			trace = rat(proof.Tau)
		}
		form = form.plus(within(lambda[0], p1, j.mul(y), p.Delta1)).plus(within(lambda[1], p2, u, p.Delta2))
		form = form.plus(cross(theta, gradient).plus(cross(y, u).by(rat(-1))).by(rat(proof.Nu)))
	} else {
		gradient, sampled, trace = h.mul(y).plus(j.t().mul(p1)).plus(p2), h.mul(theta), gain.mul(h).trace()
		form = form.plus(within(lambda[0], p1, j.mul(theta), p.Delta1)).plus(within(lambda[1], p2, sampled, p.Delta2))
	}
	if p.Noise == Isotropic {
		form = form.plus(oracleIsotropic(p, theta, sampled, gain, trace))
	} else {
		form = form.plus(theta.under(oracleBatches(p, j, gain)))
	}
	form = form.plus(a.mul(xi).plus(b.mul(gradient.plus(theta.by(rat(p.WeightDecay))))).under(lyapunov))
	return lyapunov.positive(true) && form.by(rat(-1)).positive(false), trace
}

func oracle(c *Certificate) bool {
	ok, _ := oracleHolds(c.Problem, c.Proof, new(big.Rat).Sub(rat(1), rat(c.Gap)), 0)
	if !ok || c.Risk == nil {
		return ok
	}
	ok, trace := oracleHolds(c.Problem, c.Risk.Proof, rat(1), 0.5)
	return ok && ratProduct(trace, rat(c.Risk.LabelNoise), ratInverse(c.Problem.Batch)).Cmp(rat(c.Risk.Bound)) <= 0
}
