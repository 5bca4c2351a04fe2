package control_test

import (
	"math"
	"math/cmplx"
	"testing"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/mat"

	"github.com/optcert/optcert/pkg/control"
)

// iterates runs an optimizer's matrices from rest at 1, and returns θ after each of eight steps.
func iterates(o control.Optimizer, gradient func(step int, theta float64) float64) (thetas []float64) {
	r := ok(o.Realize())
	k := r.Order()
	state := mat.NewVecDense(k, ok(r.Rest()))
	theta := func() float64 { return floats.Dot(r.C, state.RawVector().Data) }
	for step := range 8 {
		g := gradient(step, theta())
		state.MulVec(mat.NewDense(k, k, r.A), mat.VecDenseCopyOf(state))
		state.AddScaledVec(state, g, mat.NewVecDense(k, r.B))
		thetas = append(thetas, theta())
	}
	return thetas
}

func coshGradient(_ int, theta float64) float64 { return math.Sinh(theta) }

func TestOptimizersFollowTheirUpdateRules(t *testing.T) {
	const lr, beta, nu = 0.1, 0.9, 0.7
	// twoStep is x⁺ = x + β(x − x⁻) − lr·∇f(y), with y = x + γ(x − x⁻).
	twoStep := func(lr, beta, gamma float64) func() float64 {
		x, last := 1.0, 1.0
		return func() float64 {
			x, last = x+beta*(x-last)-lr*math.Sinh(x+gamma*(x-last)), x
			return x + gamma*(x-last)
		}
	}
	x, average := 1.0, 0.0
	qhm := func() float64 {
		average = beta*average + (1-beta)*math.Sinh(x)
		x -= lr * ((1-nu)*math.Sinh(x) + nu*average)
		return x
	}
	const r = 0.75 // Triple momentum's rate for m = 1 and L = 16.
	for _, c := range []struct {
		o    control.Optimizer
		next func() float64
	}{
		{control.GD(lr), twoStep(lr, 0, 0)},
		{control.HeavyBall(lr, beta), twoStep(lr, beta, 0)},
		{control.Nesterov(lr, 0), twoStep(lr, 0, 0)},
		{control.Nesterov(lr, beta), twoStep(lr, beta, beta)},
		{control.Lookahead(lr, beta, 2), twoStep(lr, beta, 2)},
		{control.QHM(lr, beta, nu), qhm},
		{ok(control.Standard(control.KindTripleMomentum, 1, 16)), twoStep((1+r)/16, r*r/(2-r), r*r/((1+r)*(2-r)))},
		{ok(control.Custom(matrixOf(2, 1+beta, -beta, 1, 0), matrixOf(2, -lr, 0), matrixOf(1, 1+beta, -beta))), twoStep(lr, beta, beta)},
	} {
		pid, u, last, lastGradient := ok(c.o.PID()), 1.0, 1.0, 0.0
		for _, theta := range iterates(c.o, coshGradient) {
			wantNear(t, c.o.String(), theta, c.next(), 1e-11)
			g := math.Sinh(u)
			u, last, lastGradient = u+pid.Momentum*(u-last)-pid.Integral*g-pid.Derivative*(g-lastGradient), u, g
			wantNear(t, "PID form of "+c.o.String(), u, theta, 1e-11)
		}
	}
	pid := ok(control.Nesterov(lr, beta).PID())
	wantNear(t, "Nesterov's derivative gain", pid.Derivative, lr*beta, 1e-15)
}

func TestOptimizersMatchPyTorch(t *testing.T) {
	for name, got := range map[string][]float64{
		"plain":        iterates(control.GD(0.1), coshGradient),
		"momentum":     iterates(control.HeavyBall(0.1, 0.9), coshGradient),
		"nesterov":     iterates(control.Nesterov(0.1, 0.9), coshGradient),
		"weight_decay": iterates(control.HeavyBall(0.1, 0.9), func(_ int, x float64) float64 { return math.Sinh(x) + 0.2*x }),
		"dampening": iterates(control.HeavyBall(0.1*(1-0.3), 0.9), func(step int, x float64) float64 {
			if step == 0 { // PyTorch does not dampen the first gradient.
				return math.Sinh(x) / (1 - 0.3)
			}
			return math.Sinh(x)
		}),
	} {
		if want := readPeers(t).Torch[name]; !floats.EqualApprox(got, want, 1e-13) {
			t.Errorf("%s: got %v, want %v", name, got, want)
		}
	}
}

func TestOptimizerMargins(t *testing.T) {
	for _, c := range []struct {
		o                      control.Optimizer
		crossover, phase, gain float64
	}{
		{control.GD(0.5), 0.50536, 75.522, 4},
		{control.HeavyBall(0.5, 0.9), 0.73886, 7.741, 7.6},
		{control.Nesterov(0.5, 0.9), 0.93214, 33.895, 19.0 / 7},
	} {
		m := ok(ok(c.o.Loop(1)).Margins())
		wantNear(t, "crossover", m.PhaseFrequency, c.crossover, 1e-5)
		wantNear(t, "phase margin", m.Phase, c.phase, 1e-4)
		wantNear(t, "gain margin", m.Gain, c.gain, 1e-13)
		wantNear(t, "its frequency", m.GainFrequency, math.Pi, 1e-15)
		wantNear(t, "delay margin", m.Delay, c.phase*math.Pi/180/c.crossover, 1e-4)
	}
	// The largest stable lr·h is known in closed form, at every scale.
	for _, beta := range []float64{0, 0.5, 0.99, 0.999, 0.999999} {
		for _, h := range []float64{1e-200, 1e-20, 1e-14, 1e-7, 1e-2, 1, 3, 50} {
			for o, edge := range map[*control.Optimizer]float64{
				new(control.HeavyBall(h, beta)): 2 * (1 + beta),
				new(control.Nesterov(h, beta)):  2 * (1 + beta) / (1 + 2*beta),
			} {
				loop := ok(o.Loop(1))
				m := ok(loop.Margins())
				wantNear(t, o.String(), m.Gain, edge/h, 1e-9)
				if h != edge && (m.Stable != (h < edge) || m.Stable && !(m.Phase > 0 && m.Phase <= 90)) {
					t.Errorf("%v: %+v", o, m)
				}
			}
		}
	}
	z := cmplx.Exp(0.3i)
	wantValues(t, "Nesterov's transfer function", []complex128{ok(ok(control.Nesterov(0.5, 0.9).Transfer()).At(z))},
		[]complex128{-0.5 / (z - 1) * (1.9*z - 0.9) / (z - 0.9)}, 1e-14)
	_, err := control.GD(1).Loop(0)
	wantBadInput(t, err, "curvature is 0")
}
