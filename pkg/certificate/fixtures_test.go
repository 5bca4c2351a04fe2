package certificate

import (
	"context"
	"errors"
	"math"
	"math/rand/v2"
	"testing"
)

// generator makes true certificates without a search: a contracting optimizer
// with a weak gradient, and a P near the identity.
type generator struct {
	*rand.Rand
	bits int // of each number's fraction
}

func newGenerator(seed, bits int) generator {
	return generator{rand.New(rand.NewPCG(uint64(seed), 1)), bits}
}

func (g generator) values(n int, size float64) []float64 {
	v := make([]float64, n)
	for i := range v {
		frac, exp := math.Frexp(size * (2*g.Float64() - 1))
		v[i] = math.Ldexp(math.Round(math.Ldexp(frac, g.bits)), exp-g.bits)
	}
	return v
}

func (g generator) table(rows, cols int, size float64) (t [][]float64) {
	for range rows {
		t = append(t, g.values(cols, size))
	}
	return t
}

func (g generator) proof(blocks, n int) Proof {
	proof := Proof{Multipliers: [3]float64{1.25, 0.75, 1.625}}
	for range blocks {
		size := 0.2 / float64(n)
		b := Block{Basis: g.values(n*n, size), P: g.values(n*n, size), PLow: g.values(n*n, math.Ldexp(size, -g.bits))}
		for i := range n {
			b.Basis[i*n+i]++
			b.P[i*n+i]++
			for j := range i {
				b.P[i*n+j], b.PLow[i*n+j] = b.P[j*n+i], b.PLow[j*n+i]
			}
		}
		proof.Blocks = append(proof.Blocks, b)
	}
	return proof
}

func (g generator) proofOf(p Problem) Proof {
	if p.Noise == Rows {
		return g.proof(1, len(p.Optimizer.B)*p.kept())
	}
	proof := g.proof(len(p.Eigenvalues), len(p.Optimizer.B))
	if p.JacobianSet {
		proof.Nu, proof.Tau = g.values(1, 0.25)[0], math.Abs(g.values(1, 0.01)[0])
	}
	return proof
}

// onTheSet turns a claim about a spectrum into one about the Jacobian set.
func (g generator) onTheSet(c *Certificate) *Certificate {
	c.Problem.JacobianSet = true
	c.Proof = g.proofOf(c.Problem)
	for i := range c.Problem.Eigenvalues { // Its bounds grow with the curvature.
		c.Problem.Eigenvalues[i] /= 4
	}
	return c
}

func (c *Certificate) wellFormed() bool {
	_, err := c.validate()
	return err == nil
}

func (g generator) finish(p Problem, k int, delta1, delta2 float64) *Certificate {
	size := 0.4 / float64(k)
	p.Optimizer = Optimizer{A: g.table(k, k, size), B: g.values(k, size/2), C: g.values(k, size)}
	p.Delta1, p.Delta2 = delta1, delta2
	return &Certificate{Format: Format, Version: Version, Gap: 1e-3, Problem: p, Proof: g.proofOf(p)}
}

func (g generator) isotropic(modes, k int, delta1, delta2 float64) *Certificate {
	p := Problem{Noise: Isotropic, Samples: float64(2*modes + 3), Batch: float64(modes + g.IntN(modes+4))}
	for _, root := range g.values(modes, 1) {
		p.Eigenvalues, p.Counts = append(p.Eigenvalues, root*root), append(p.Counts, float64(1+g.IntN(2)))
	}
	return g.finish(p, k, delta1, delta2)
}

func (g generator) rows(samples, outputs, d, k int, delta1, delta2 float64) *Certificate {
	return g.finish(Problem{
		Noise: Rows, Samples: float64(samples), Batch: float64(1 + g.IntN(samples)), Outputs: float64(outputs),
		Data: g.table(samples*outputs, d, 1/math.Sqrt(float64(d*outputs))),
	}, k, delta1, delta2)
}

func (g generator) withRisk(c *Certificate) *Certificate {
	c.Risk = &Risk{LabelNoise: 0.3, Bound: 100, Proof: g.proofOf(c.Problem)}
	return c
}

// descent is full-batch gradient descent, with P = 1 for each eigenvalue.
func descent(lr, gap float64, eigenvalues ...float64) *Certificate {
	c := &Certificate{Format: Format, Version: Version, Gap: gap, Problem: Problem{
		Optimizer: Optimizer{A: [][]float64{{1}}, B: []float64{-lr}, C: []float64{1}},
		Noise:     Isotropic, Eigenvalues: eigenvalues, Samples: 1000, Batch: 1000,
	}}
	for range eigenvalues {
		c.Problem.Counts = append(c.Problem.Counts, 1)
		c.Proof.Blocks = append(c.Proof.Blocks, Block{Basis: []float64{1}, P: []float64{1}})
	}
	return c
}

func accepts(t testing.TB, c *Certificate) bool {
	t.Helper()
	err := Check(context.Background(), c)
	if err != nil && !errors.Is(err, ErrRejected) {
		t.Fatalf("neither accepted nor rejected: %v", err)
	}
	return err == nil
}

// edge moves a positive field of a true certificate toward bad, and leaves it
// at the last value accepted. It returns the next float64, which is rejected.
func edge(t testing.TB, c *Certificate, field *float64, bad float64) float64 {
	t.Helper()
	good := *field
	if err := Check(context.Background(), c); err != nil {
		t.Fatal(err)
	}
	if *field = bad; accepts(t, c) {
		t.Fatalf("accepted %v", bad)
	}
	for math.Nextafter(good, bad) != bad {
		*field = math.Float64frombits((math.Float64bits(good) + math.Float64bits(bad)) / 2)
		if accepts(t, c) {
			good = *field
		} else {
			bad = *field
		}
	}
	*field = good
	return bad
}
