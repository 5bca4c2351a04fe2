package certificate

import (
	"math"
	"math/big"
)

// The oracle writes out equation 32 at full size as the paper prints it, in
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

// oracleNoise is E[eᵀ·gain·e] as a form in θ, where e is the batch gradient's error.
func oracleNoise(p Problem, j, gain rats) rats {
	d, n := len(gain), int(p.Samples)
	if p.Noise == Isotropic {
		w := j.t().under(gain)
		a := new(big.Rat).Sub(ratInverse(p.Batch), ratInverse(p.Samples))
		return j.under(pick(d, 0, d).by(w.trace()).plus(w.by(rat(2)))).by(a, big.NewRat(int64(d), int64(d+2)))
	}
	sum, o := gain.by(rat(0)), int(p.Outputs)
	for batch := range 1 << n {
		chance, e := rat(1), j.square().by(rat(-1))
		for s := range n {
			if batch>>s&1 == 0 {
				chance.Mul(chance, big.NewRat(int64(p.Samples-p.Batch), int64(n)))
				continue
			}
			chance.Mul(chance, big.NewRat(int64(p.Batch), int64(n)))
			e = e.plus(j[s*o:(s+1)*o].square().by(rat(p.Samples), ratInverse(p.Batch)))
		}
		sum = sum.plus(e.under(gain).by(chance))
	}
	return sum
}

func oracleHolds(p Problem, proof Proof, rho *big.Rat, loss float64) (ok bool, trace *big.Rat) {
	j, lyapunov := oracleModel(p, proof)
	d, k, h := len(j[0]), len(p.Optimizer.B), j.square()
	a, b, c := rowRats(p.Optimizer.A).copies(d), flatRats(k, p.Optimizer.B).copies(d), flatRats(1, p.Optimizer.C).copies(d)
	total, eye := k*d+len(j)+2*d, pick(d, 0, d)
	xi := pick(k*d, 0, total)
	theta, gain := c.mul(xi), b.under(lyapunov)

	gradient := h.mul(theta)
	form := xi.under(lyapunov).by(rho, rho, rat(-1)).plus(theta.under(oracleNoise(p, j, gain).plus(h.by(rat(loss)))))
	from := k * d
	for i, channel := range []struct {
		delta   float64
		in, out rats
	}{{p.Delta1, j.t(), j}, {p.Delta2, eye, h}, {p.Delta2, h, eye}} {
		input := pick(len(channel.out), from, total)
		from += len(input)
		if channel.delta > 0 {
			gradient = gradient.plus(channel.in.mul(input))
			constraint := channel.out.mul(theta).by(rat(channel.delta)).square().plus(input.square().by(rat(-1)))
			form = form.plus(constraint.by(rat(proof.Multipliers[i])))
		}
	}
	form = form.plus(a.mul(xi).plus(b.mul(gradient)).under(lyapunov))
	return lyapunov.positive(true) && form.by(rat(-1)).positive(false), j.t().under(gain).trace()
}

func oracle(c *Certificate) bool {
	ok, _ := oracleHolds(c.Problem, c.Proof, new(big.Rat).Sub(rat(1), rat(c.Gap)), 0)
	if !ok || c.Risk == nil {
		return ok
	}
	ok, trace := oracleHolds(c.Problem, c.Risk.Proof, rat(1), 0.5)
	return ok && ratProduct(trace, rat(c.Risk.LabelNoise), ratInverse(c.Problem.Batch)).Cmp(rat(c.Risk.Bound)) <= 0
}
