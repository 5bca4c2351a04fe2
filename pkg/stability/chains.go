package stability

import (
	"math"
	"math/rand/v2"

	"gonum.org/v1/gonum/blas"
	"gonum.org/v1/gonum/blas/blas64"

	"github.com/optcert/optcert/internal/dynamics/batch"
	"github.com/optcert/optcert/internal/numeric/kernel"
)

// lanes is the number of chains in a group.
const lanes = 32

// A gibbs is the law exp(−U(h)/τ) of z = z* + axesᵀ·x. The axes are scaled so that
// x is standard normal where J is quadratic and η is constant.
type gibbs struct {
	dynamics Dynamics
	optimum  []float64
	axes     blas64.General
	tau      float64
	// pull, from 0 to 1, is the largest share of the way to the optimum that a proposal goes.
	pull float64
}

// A position holds a lane for each chain of a group: x, the gradient of U(h) in x, and h.
type position struct{ x, slope, h []float64 }

// A chainGroup samples a [gibbs] law by Metropolis steps. The proposal
//
//	x′ = x − a·∇U/τ + √(a(2 − a))·ξ
//
// is always accepted if the law is standard normal, so it needs no short steps in
// many dimensions.
type chainGroup struct {
	evaluate    batch.Evaluator
	random      *rand.Rand
	now, next   position
	z, gradient []float64
	tally       [lanes]tally
	accepted    float64
}

// A tally sums what one chain has seen. The virial is x·∇U/τ, whose mean is n.
type tally struct{ h, energy, product, virial float64 }

func newChainGroup(law *gibbs, e *kernel.Engine, evaluate batch.Evaluator, random *rand.Rand) *chainGroup {
	rows := func() []float64 { return kernel.Aligned(len(law.optimum) * lanes) }
	g := &chainGroup{evaluate: evaluate, random: random, z: rows(), gradient: rows()}
	for _, p := range []*position{&g.now, &g.next} {
		*p = position{rows(), rows(), kernel.Aligned(lanes)}
	}
	g.locate(law, e, g.now)
	return g
}

// locate completes a position from its x.
func (g *chainGroup) locate(law *gibbs, e *kernel.Engine, p position) {
	for i := range g.z {
		g.z[i] = law.optimum[i/lanes]
	}
	z := batch.Rows(g.z, lanes)
	e.Gemm(blas.Trans, blas.NoTrans, 1, law.axes, batch.Rows(p.x, lanes), 1, z)
	g.evaluate(z, lanes, g.gradient, p.h)
	e.Gemm(blas.NoTrans, blas.NoTrans, 1, law.axes, batch.Rows(g.gradient, lanes), 0, batch.Rows(p.slope, lanes))
	rate := law.dynamics.rate()
	for j, h := range p.h {
		p.h[j] = max(h, 0)
		for i, eta := j, rate.At(p.h[j]); i < len(p.slope); i += lanes {
			p.slope[i] *= eta
		}
	}
}

// step moves each chain once. Some proposals are much shorter than the rest, so
// that no chain sticks beside a wall.
func (g *chainGroup) step(law *gibbs, e *kernel.Engine) {
	var pulls, ratios [lanes]float64
	for j := range pulls {
		if pulls[j] = law.pull; g.random.IntN(4) == 0 {
			pulls[j] *= math.Exp2(-8 * g.random.Float64())
		}
		a := pulls[j]
		for i, spread := j, math.Sqrt(a*(2-a)); i < len(g.z); i += lanes {
			draw := g.random.NormFloat64()
			g.next.x[i] = g.now.x[i] - a*g.now.slope[i]/law.tau + spread*draw
			ratios[j] += draw * draw / 2
		}
	}
	g.locate(law, e, g.next)
	rate := law.dynamics.rate()
	for j, a := range pulls {
		ratio := ratios[j] + (rate.Integral(g.now.h[j])-rate.Integral(g.next.h[j]))/law.tau
		for i := j; i < len(g.z); i += lanes {
			ratio -= square(g.now.x[i]-g.next.x[i]+a*g.next.slope[i]/law.tau) / (2 * a * (2 - a))
		}
		if ratio > -g.random.ExpFloat64() { // False for the NaN outside the domain.
			g.accepted, g.now.h[j] = g.accepted+1, g.next.h[j]
			for i := j; i < len(g.z); i += lanes {
				g.now.x[i], g.now.slope[i] = g.next.x[i], g.next.slope[i]
			}
		}
		t, h := &g.tally[j], g.now.h[j]
		energy := rate.Integral(h) / law.tau
		t.h, t.energy, t.product = t.h+h, t.energy+energy, t.product+h*energy
		for i := j; i < len(g.z); i += lanes {
			t.virial += g.now.x[i] * g.now.slope[i] / law.tau
		}
	}
}
