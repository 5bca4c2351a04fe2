package simulate

import (
	"cmp"
	"math"
	"slices"

	"github.com/optcert/optcert/pkg/result"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/mat"

	"github.com/optcert/optcert/internal/dynamics/batch"
	"github.com/optcert/optcert/internal/fault"
	"github.com/optcert/optcert/internal/numeric/kernel"
	"github.com/optcert/optcert/internal/numeric/valid"
	"github.com/optcert/optcert/pkg/objective"
)

// System is what can be simulated: a [Langevin] or an [SDE]. The functions in
// one are called from several goroutines at once, and must neither change nor
// keep the states that they are given.
type System interface {
	compile() (*model, error)
}

// Langevin is gradient dynamics on an objective, driven by noise. It is
// underdamped if Damping, Tuning or HessianTuning is set, and overdamped otherwise.
type Langevin struct {
	// Objective is J. It is required.
	Objective objective.Objective
	// Rate is the learning rate η as a function of the gap h. Nil means 1.
	Rate func(h float64) float64
	// Damping is the constant friction c.
	Damping float64
	// Tuning gives η and c at the point z, whose gap is h. It replaces Rate and Damping.
	Tuning func(z []float64, h float64) (eta, c float64)
	// HessianTuning is Tuning for rules that see z through ‖∇²J(z)‖ alone, as those
	// of Theorems 4.4 and 5.2 do. The norms are found for many paths at once, to
	// about six digits, which is much faster than one by one. For a logistic loss of
	// over 48 variables they have about three.
	HessianTuning func(h, hessianNorm float64) (eta, c float64)
	// Noise acts on z if the dynamics are overdamped, and on v if not.
	Noise Noise
	// Start is z(0). Nil means the optimum.
	Start []float64
	// Velocity is v(0), for underdamped dynamics. Nil means rest.
	Velocity []float64
	// Name describes the dynamics in the answer. Empty means "overdamped" or "underdamped".
	Name string
}

// Noise is the term G Σ(t) dB. Set one of Covariance, Schedule and Sigma; with
// none there is no noise.
type Noise struct {
	// Covariance is s, for ΣΣᵀ = s·I.
	Covariance float64
	// Schedule is s(t), for ΣΣᵀ = s(t)·I.
	Schedule func(t float64) float64
	// Sigma is Σ(t), with a row for each variable and a column for each Brownian
	// motion. So a vector is one motion that moves all variables together, and
	// independent noises need a diagonal matrix.
	Sigma func(t float64) mat.Matrix
	// G writes the square matrix G(z, v) to g, which arrives zeroed. With
	// overdamped dynamics v is empty. Nil means the identity.
	G func(g *mat.Dense, z, v []float64)
}

// SDE is the Itô equation dx = f(x, t) dt + g(x, t) dB.
type SDE struct {
	// Drift writes f(x, t) to f, with NaN outside the domain. It is required.
	Drift func(f, x []float64, t float64)
	// Diffusion writes g(x, t) to g, which arrives zeroed, and has a row for each
	// variable and a column for each Brownian motion. Nil means no noise.
	Diffusion func(g *mat.Dense, x []float64, t float64)
	// Sources is the number of Brownian motions. Zero means one for each variable.
	Sources int
	// Start is x(0). It is required.
	Start []float64
	// Observe is the quantity that results call h. Nil means |x|²/2.
	Observe func(x []float64) float64
}

// A model is a checked system, in the form that the integrators use.
type model struct {
	n       int       // Variables that the drift and the noise act on.
	start   []float64 // Of length n, or 2n if underdamped.
	extent  float64   // The squared size of the numbers that make up a state near the optimum.
	sources int
	about   Subject

	langevin  Langevin // Its Noise serves an SDE too.
	evaluator func(*kernel.Engine) batch.Evaluator
	drift     func(f, x []float64, t float64)
	observe   func(x []float64) float64
	// gain is the state-dependent factor of the noise, and has gainCols columns.
	gain     func(g *mat.Dense, x []float64, t float64)
	gainCols int
}

func (m *model) underdamped() bool { return len(m.start) > m.n }

// tuned reports whether η and c depend on the state.
func (m *model) tuned() bool { return m.langevin.Tuning != nil || m.langevin.HessianTuning != nil }

func (m *model) noiseless() bool {
	noise := m.langevin.Noise
	return noise.Covariance == 0 && noise.Schedule == nil && noise.Sigma == nil
}

func (l Langevin) compile() (*model, error) {
	if l.Objective == nil || l.Objective.Dim() < 1 {
		return nil, fault.Input("Langevin dynamics need an Objective")
	}
	n := l.Objective.Dim()
	optimum, minimum := l.Objective.Optimum()
	if l.Start == nil {
		l.Start = optimum
	}
	if err := checkVector("the start", l.Start, n); err != nil {
		return nil, err
	}
	if !valid.Finite(l.Objective.Gap(l.Start, nil)) {
		return nil, fault.Input("the start %v is outside the objective's domain; for LQR, start at a gain that stabilizes the plant", l.Start)
	}
	m := &model{n: n, start: slices.Clone(l.Start), sources: n, langevin: l, gainCols: n}
	switch {
	case !nonNegative(l.Damping):
		return nil, fault.Input("the damping is %v; it must be positive, or 0 for overdamped dynamics", l.Damping)
	case l.Tuning != nil && l.HessianTuning != nil:
		return nil, fault.Input("set only one of Tuning and HessianTuning")
	case m.tuned() && (l.Damping != 0 || l.Rate != nil):
		return nil, fault.Input("Tuning gives both the learning rate and the damping; leave out Rate and Damping")
	case l.Damping > 0 || m.tuned():
		if l.Velocity == nil {
			l.Velocity = make([]float64, n)
		}
		if err := checkVector("the velocity", l.Velocity, n); err != nil {
			return nil, err
		}
		m.start = append(m.start, l.Velocity...)
	case l.Velocity != nil:
		return nil, fault.Input("overdamped dynamics have no velocity; set a damping too")
	}
	if err := cmp.Or(m.setNoise(l.Noise), batch.Afford(l.Objective)); err != nil {
		return nil, err
	}
	m.evaluator, m.extent = batch.Compile(l.Objective), floats.Dot(l.Start, l.Start)
	if _, lqr := l.Objective.(*objective.LQR); lqr { // A fast-growing η can bring a gain in from afar.
		m.extent = min(m.extent, floats.Dot(optimum, optimum))
	}
	m.about = Subject{Dynamics: cmp.Or(l.Name, "overdamped"), Covariance: l.Noise.Covariance, Minimum: minimum, Source: result.SourceOf(l.Objective)}
	if l.Name == "" && m.underdamped() {
		m.about.Dynamics = "underdamped"
	}
	if l.Noise.Covariance == 0 && !m.noiseless() {
		m.about.Covariance = math.NaN()
	}
	return m, nil
}

func (m *model) setNoise(noise Noise) error {
	switch {
	case !nonNegative(noise.Covariance):
		return fault.Input("the covariance is %v; it must be finite and at least 0", noise.Covariance)
	case noise.Covariance > 0 && (noise.Schedule != nil || noise.Sigma != nil), noise.Schedule != nil && noise.Sigma != nil:
		return fault.Input("set only one of Noise.Covariance, Noise.Schedule and Noise.Sigma")
	case noise.G != nil && m.noiseless():
		return fault.Input("Noise.G multiplies Σ, which is zero; set Covariance, Schedule or Sigma too")
	}
	if noise.G != nil {
		m.gain = func(g *mat.Dense, x []float64, _ float64) { noise.G(g, x[:m.n], x[m.n:]) }
	}
	if noise.Sigma != nil {
		sigma := noise.Sigma(0)
		if sigma != nil {
			_, m.sources = sigma.Dims()
		}
		return m.checkSigma(sigma, 0)
	}
	return nil
}

func (m *model) checkSigma(sigma mat.Matrix, t float64) error {
	if sigma == nil {
		return fault.Input("Sigma returned no matrix at time %g", t)
	}
	if rows, cols := sigma.Dims(); rows != m.n || cols != m.sources || cols == 0 {
		return fault.Input("Sigma is %d×%d at time %g; it needs %d rows, one for each variable, and the same columns at all times", rows, cols, t, m.n)
	}
	return nil
}

func (s SDE) compile() (*model, error) {
	n := len(s.Start)
	if s.Drift == nil || n == 0 {
		return nil, fault.Input("an SDE needs Drift and Start")
	}
	if s.Sources < 0 {
		return nil, fault.Input("Sources is %d; it must be positive, or 0 for one Brownian motion for each variable", s.Sources)
	}
	if s.Sources == 0 {
		s.Sources = n
	}
	if s.Observe == nil {
		s.Observe = func(x []float64) float64 { return floats.Dot(x, x) / 2 }
	}
	m := &model{
		n: n, start: slices.Clone(s.Start), sources: s.Sources,
		drift: s.Drift, observe: s.Observe, gain: s.Diffusion, gainCols: s.Sources,
		extent: floats.Dot(s.Start, s.Start), about: Subject{Dynamics: "an Itô equation", Covariance: math.NaN()},
	}
	if s.Diffusion != nil {
		m.langevin.Noise.Covariance = 1
	}
	return m, checkVector("the start", s.Start, n)
}

func checkVector(name string, x []float64, n int) error {
	if len(x) != n {
		return fault.Input("%s has %d values; it needs %d, one for each variable", name, len(x), n)
	}
	if i := slices.IndexFunc(x, func(v float64) bool { return !valid.Finite(v) }); i >= 0 {
		return fault.Input("value %d of %s is %v; all must be finite", i+1, name, x[i])
	}
	return nil
}

func nonNegative(x float64) bool { return x >= 0 && valid.Finite(x) }
