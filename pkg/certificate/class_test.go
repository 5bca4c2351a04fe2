package certificate

import (
	"math"
	"math/big"
	"os"
	"reflect"
	"strings"
	"testing"
)

// nesterov is about the standard tuning at m = 1 and L = 100, with history 2 and a sensitivity.
func nesterov(t testing.TB) *Certificate {
	t.Helper()
	text, err := os.ReadFile("testdata/nesterov.json")
	if err != nil {
		t.Fatal(err)
	}
	c, err := Read(strings.NewReader(string(text)))
	if err != nil {
		t.Fatal(err)
	}
	return c
}

// classDescent is gradient descent at m = 1 and L = 10, with the textbook proof:
// V = θ², and the weight c = 2·lr·(L − m)·ρ.
func classDescent(lr, gap float64) *Certificate {
	return &Certificate{
		Format: Format, Version: Version, Gap: gap,
		Problem: Problem{Optimizer: Optimizer{A: [][]float64{{1}}, B: []float64{-lr}, C: []float64{1}}, Noise: Additive, Class: &Class{Mu: 1, Lipschitz: 10}},
		Proof:   Proof{Blocks: []Block{{Basis: []float64{1}, P: []float64{1}}}, Weights: []float64{18 * lr * (1 - gap)}},
	}
}

// classOracle runs the optimizer in fractions, and adds up the interpolation inequalities
// as Taylor, Hendrickx and Glineur print them, in gradients and function values.
type classOracle struct {
	p     Problem
	proof Proof
	rho   *big.Rat
	noisy bool
}

type visited struct{ x, g, f *big.Rat }

func ratSum(xs ...*big.Rat) *big.Rat {
	sum := new(big.Rat)
	for _, x := range xs {
		sum.Add(sum, x)
	}
	return sum
}

func ratLess(x, y *big.Rat) *big.Rat { return new(big.Rat).Sub(x, y) }

// interpolation is at least 0 for any two points of a function of the class.
func (o classOracle) interpolation(i, j visited) *big.Rat {
	m, l := rat(o.p.Class.Mu), rat(o.p.Class.Lipschitz)
	dx, dg, spread := ratLess(i.x, j.x), ratLess(i.g, j.g), new(big.Rat).Inv(ratLess(l, m))
	curved := ratSum(ratProduct(dg, dg), ratProduct(m, l, dx, dx), ratProduct(rat(-2), m, dg, dx))
	return ratProduct(spread, ratLess(ratLess(i.f, j.f), ratSum(ratProduct(j.g, dx), ratProduct(rat(0.5), spread, curved))))
}

// slack is ρ²V(z) − V(z⁺) less the inequalities at v = (z, u), and whether their multipliers are at least 0.
func (o classOracle) slack(p rats, v []*big.Rat) (*big.Rat, bool) {
	k, n, order := len(o.p.Optimizer.B), o.p.Class.History, len(v)-1
	column := func(x []*big.Rat) rats { return rats{x}.t() }
	us := append([]*big.Rat{v[order]}, v[order-n:order]...)
	points, states := make([]visited, n+1), []rats{column(v[:k])}
	for j := n; j >= 0; j-- {
		state := states[len(states)-1]
		x := flatRats(1, o.p.Optimizer.C).mul(state)[0][0]
		if o.noisy && j > 0 {
			x = ratSum(v[k+j-1], us[j])
		}
		g := ratSum(ratProduct(rat(o.p.Class.Mu), ratLess(x, us[j])), ratProduct(rat(o.p.Class.Lipschitz), us[j]))
		points[j] = visited{x, g, rat(float64(7 + j*j))} // The function values must cancel.
		if !o.noisy || j == 0 {
			states = append(states, rowRats(o.p.Optimizer.A).mul(state).plus(flatRats(k, o.p.Optimizer.B).by(g)))
		}
	}
	next := states[1].t()[0]
	for j := 0; j < n && o.noisy; j++ {
		next = append(next, ratLess(points[j].x, us[j]))
	}
	next = append(next, us[:n]...)

	now, best := points[0], visited{rat(0), rat(0), rat(0)}
	spent := column(next).under(p)[0][0]
	below, above, power := rat(o.proof.Weights[0]), rat(o.proof.Weights[0]), rat(1)
	for j := 1; j <= n; j++ {
		power = ratProduct(power, o.rho, o.rho)
		a, b, old := rat(o.proof.Weights[j]), rat(o.proof.Weights[n+j]), points[j]
		below, above = ratSum(below, ratProduct(a, ratLess(rat(1), power))), ratSum(above, ratProduct(b, ratLess(rat(1), power)))
		spent = ratSum(spent, ratProduct(a, power, ratLess(o.interpolation(old, now), o.interpolation(old, best))), ratProduct(a, o.interpolation(now, best)),
			ratProduct(b, power, ratLess(o.interpolation(now, old), o.interpolation(best, old))), ratProduct(b, o.interpolation(best, now)))
	}
	spent = ratSum(spent, ratProduct(below, o.interpolation(best, now)), ratProduct(above, o.interpolation(now, best)))
	if o.noisy {
		spent = ratSum(spent, ratProduct(now.x, now.x))
	}
	return ratLess(ratProduct(o.rho, o.rho, column(v[:order]).under(p)[0][0]), spent), below.Sign() >= 0 && above.Sign() >= 0
}

func (o classOracle) holds() bool {
	p, signs := oracleBlock(o.proof.Blocks[0]), true
	n := len(p) + 1
	sums := build(n, n, func(i, j int) (slack *big.Rat) { // The slack at the sum of two unit vectors.
		if j <= i {
			slack, signs = o.slack(p, pick(1, i, n).plus(pick(1, j, n))[0])
		}
		return slack
	})
	form := build(n, n, func(i, j int) *big.Rat {
		return ratLess(sums[max(i, j)][min(i, j)], ratProduct(rat(0.25), ratSum(sums[i][i], sums[j][j])))
	})
	return signs && form.positive(!o.noisy)
}

func classHolds(c *Certificate) bool {
	k, s := len(c.Problem.Optimizer.B), c.Sensitivity
	corner := func(proof Proof) rats {
		p := oracleBlock(proof.Blocks[0])
		return pick(k, 0, len(p)).t().under(p)
	}
	if c.Problem.Optimizer.A[0][0] != 1 || c.Problem.Optimizer.A[k-1][0] != 0 && k > 1 {
		return false // The position no longer integrates.
	}
	return corner(c.Proof).positive(true) && classOracle{c.Problem, c.Proof, ratLess(rat(1), rat(c.Gap)), false}.holds() &&
		(s == nil || classOracle{c.Problem, s.Proof, rat(1), true}.holds() &&
			flatRats(k, c.Problem.Optimizer.B).under(corner(s.Proof))[0][0].Cmp(ratProduct(rat(s.Bound), rat(s.Bound))) <= 0)
}

func TestClassAgreesWithOracleToTheLastBit(t *testing.T) {
	for name, tamper := range map[string]func(*Certificate) (*float64, float64){
		"gap":       func(c *Certificate) (*float64, float64) { return &c.Gap, 0.08 },
		"mu":        func(c *Certificate) (*float64, float64) { return &c.Problem.Class.Mu, 0.5 },
		"lipschitz": func(c *Certificate) (*float64, float64) { return &c.Problem.Class.Lipschitz, 200 },
		"a":         func(c *Certificate) (*float64, float64) { return &c.Proof.Weights[1], 9 },
		"b":         func(c *Certificate) (*float64, float64) { return &c.Proof.Weights[4], 9 },
		"noisy a":   func(c *Certificate) (*float64, float64) { return &c.Sensitivity.Proof.Weights[2], 1e9 },
		"noisy b":   func(c *Certificate) (*float64, float64) { return &c.Sensitivity.Proof.Weights[3], 1e9 },
		"bound":     func(c *Certificate) (*float64, float64) { return &c.Sensitivity.Bound, 0.1 },
	} {
		c := nesterov(t)
		field, bad := tamper(c)
		first := edge(t, c, field, bad)
		if !classHolds(c) {
			t.Errorf("%s: accepted %v, which the oracle refuses", name, *field)
		}
		if *field = first; classHolds(c) {
			t.Errorf("%s: rejected %v, which the oracle accepts", name, first)
		}
	}
}

func TestTamperingWithEveryNumberOfAClass(t *testing.T) {
	c, rejected := nesterov(t), 0
	eachNumber(reflect.ValueOf(c), "", func(path string, x *float64) {
		honest := *x
		for _, *x = range []float64{honest*1.5 + 0.5, -honest - 0.5, math.NaN(), math.Inf(1)} {
			if !accepts(t, c) {
				rejected++
			} else if !classHolds(c) {
				t.Errorf("accepted %s = %v, which the oracle refuses", path, *x)
			}
		}
		*x = honest
	})
	if rejected < 500 {
		t.Errorf("only %d changes were rejected", rejected)
	}
}

func TestClassDescentHasItsRateAndNoBetter(t *testing.T) {
	if err := Check(t.Context(), classDescent(2.0/11, 2.0/11-1e-9)); err != nil {
		t.Error(err)
	}
	wantError(t, Check(t.Context(), classDescent(2.0/11, 2.0/11+1e-9)), ErrRejected, "inequality")
}

func TestClassRejectionsNameTheirReason(t *testing.T) {
	for reason, change := range map[string]func(*Certificate){
		// Ascent makes −θ² fall, so the inequality holds. Only the sign of P shows the fault.
		"not positive definite": func(c *Certificate) {
			c.Problem.Optimizer.B[0], c.Problem.Class.Lipschitz, c.Proof.Blocks[0].P[0], c.Proof.Weights[0] = 1, 1, -1, 1
		},
		"does not rest":       func(c *Certificate) { c.Problem.Optimizer.A[0][0] = 1 - 1e-12 },
		"offset is":           func(c *Certificate) { c.Problem.Optimizer.A[0][0], c.Problem.Class.Offset = 0.99, 0.5 },
		"negative multiplier": func(c *Certificate) { c.Proof.Weights[0] = -1 },
		"mu ≤ lipschitz":      func(c *Certificate) { c.Problem.Class.Mu = 11 },
		"history":             func(c *Certificate) { c.Problem.Class.History = -1 },
		"weights holds":       func(c *Certificate) { c.Problem.Class.History = 1 },
		"no weight_decay":     func(c *Certificate) { c.Problem.WeightDecay = 0.1 },
		"no nu":               func(c *Certificate) { c.Proof.Nu = 1 },
		"takes no delta1":     func(c *Certificate) { c.Problem.Delta1 = 0.1 },
		"takes no risk":       func(c *Certificate) { c.Risk = &Risk{} },
		"needs a class":       func(c *Certificate) { c.Problem.Class = nil },
		"no sensitivity":      func(c *Certificate) { *c = *descent(0.125, 0.25, 2, 14); c.Sensitivity = &Sensitivity{} },
		"no weights":          func(c *Certificate) { *c = *descent(0.125, 0.25, 2, 14); c.Proof.Weights = []float64{1} },
	} {
		c := classDescent(2.0/11, 0.18)
		change(c)
		wantError(t, Check(t.Context(), c), ErrRejected, reason)
	}
}

func TestOffsetIsTheRestingError(t *testing.T) {
	c := classDescent(2.0/11, 0.18)
	const leak = 1.0 / (1 << 30)
	c.Problem.Optimizer.A[0][0], c.Problem.Class.Offset = 1-leak, 1e-6
	edge(t, c, &c.Problem.Class.Offset, 1e-12)
	// On ½(θ − 1)² it rests where leak·θ = lr·(1 − θ).
	if want := leak / (leak + 2.0/11); math.Abs(c.Problem.Class.Offset/want-1) > 1e-15 {
		t.Errorf("the least offset is %v, want %v", c.Problem.Class.Offset, want)
	}
}
