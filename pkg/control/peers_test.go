package control_test

import (
	"encoding/json"
	"fmt"
	"math"
	"math/cmplx"
	"os"
	"slices"
	"testing"

	"gonum.org/v1/gonum/mat"

	"github.com/optcert/optcert/pkg/control"
)

type rowList [][]float64

func (r rowList) dense() *mat.Dense { return matrixOf(len(r), slices.Concat(r...)...) }

func (r rowList) complexes() (values []complex128) {
	for _, pair := range r {
		values = append(values, complex(pair[0], pair[1]))
	}
	return values
}

// peerAnswers is what bench/control/answers.py writes.
type peerAnswers struct {
	Systems []struct {
		A, B, C, D, Response, Held, Poles, Zeros, ClosedPoles, GainCrossovers, PhaseCrossovers rowList

		Dt, H2, HInf float64
		Frequencies  []float64
	}
	Equations []struct {
		A, B, Q, R, Lyapunov, DiscreteLyapunov, Riccati, DiscreteRiccati rowList
	}
	Torch map[string][]float64
}

func readPeers(t *testing.T) (answers peerAnswers) {
	t.Helper()
	if err := json.Unmarshal(ok(os.ReadFile("testdata/peers.json")), &answers); err != nil || len(answers.Systems) == 0 {
		t.Fatal("no stored answers: ", err)
	}
	return answers
}

// ok returns the result of a call that must not fail.
func ok[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func wantNear(t *testing.T, name string, got, want, tol float64) {
	t.Helper()
	if got != want && !(math.Abs(got-want) <= tol*math.Abs(want) && !math.IsInf(want, 0)) {
		t.Errorf("%s is %v, want %v", name, got, want)
	}
}

// wantValues compares complex numbers in any order.
func wantValues(t *testing.T, name string, got, want []complex128, tol float64) {
	t.Helper()
	left := slices.Clone(got)
	for _, w := range want {
		if i := slices.IndexFunc(left, func(g complex128) bool { return cmplx.Abs(g-w) <= tol*(1+cmplx.Abs(w)) }); i >= 0 {
			left = slices.Delete(left, i, i+1)
		}
	}
	if len(left) > 0 || len(got) != len(want) {
		t.Errorf("%s: got %v, want %v", name, got, want)
	}
}

func TestSystemsMatchPythonControl(t *testing.T) {
	for i, c := range readPeers(t).Systems {
		t.Run(fmt.Sprint(i), func(t *testing.T) {
			whole := ok(control.StateSpace(c.A.dense(), c.B.dense(), c.C.dense(), c.D.dense(), c.Dt))
			first := ok(whole.Channel(0, 0))
			num, den, _ := first.Coefficients()
			polynomial := ok(control.TransferFunction(num, den, c.Dt))
			for _, g := range []*control.System{first, polynomial} {
				wantValues(t, "response", ok(g.Response(c.Frequencies)), c.Response.complexes(), 1e-10)
				wantValues(t, "zeros", ok(g.Zeros()), c.Zeros.complexes(), 1e-9)
				if c.Dt == 0 {
					wantValues(t, "held response", ok(ok(g.ZeroOrderHold(0.25)).Response(c.Frequencies)), c.Held.complexes(), 1e-10)
				}
				m := ok(g.Margins())
				wantCrossovers(t, "gain crossovers", m.GainCrossovers, c.GainCrossovers, c.Dt)
				wantCrossovers(t, "phase crossovers", m.PhaseCrossovers, c.PhaseCrossovers, c.Dt)
			}
			forms := []*control.System{whole}
			if len(c.D) == 1 {
				forms = append(forms, polynomial)
			}
			for _, g := range forms {
				wantValues(t, "poles", ok(g.Poles()), c.Poles.complexes(), 1e-10)
				wantValues(t, "closed-loop poles", ok(ok(control.Feedback(g, g)).Poles()), c.ClosedPoles.complexes(), 1e-8)
				if c.H2 == 0 {
					c.H2 = math.Inf(1)
				}
				wantNear(t, "H2", ok(g.H2Norm(t.Context())), c.H2, 1e-9)
				norm, _, err := g.HInfNorm(t.Context())
				wantNear(t, "H∞", ok(norm, err), c.HInf, 1e-8)
			}
		})
	}
}

// wantCrossovers leaves out the ends of the range, which python-control reports only at times.
func wantCrossovers(t *testing.T, name string, got []control.Crossover, want rowList, dt float64) {
	t.Helper()
	var mine []complex128
	for _, c := range got {
		mine = append(mine, complex(c.Frequency, c.Margin))
	}
	atEnd := func(c complex128) bool { return real(c) < 1e-6 || math.IsInf(real(c), 0) || real(c)*dt > math.Pi-1e-6 }
	wantValues(t, name, slices.DeleteFunc(mine, atEnd), slices.DeleteFunc(want.complexes(), atEnd), 1e-7)
}

func TestEquationsMatchSlycot(t *testing.T) {
	for _, c := range readPeers(t).Equations {
		ctx, a, b, q, r := t.Context(), c.A.dense(), c.B.dense(), c.Q.dense(), c.R.dense()
		wantEntries(t, "Lyapunov", ok(control.Lyapunov(ctx, a, q)), c.Lyapunov.dense(), 1e-9)
		wantEntries(t, "discrete Lyapunov", ok(control.DiscreteLyapunov(ctx, a, q)), c.DiscreteLyapunov.dense(), 1e-9)
		wantEntries(t, "Riccati", ok(control.Riccati(ctx, a, b, q, r)).P, c.Riccati.dense(), 1e-9)
		wantEntries(t, "discrete Riccati", ok(control.DiscreteRiccati(ctx, a, b, q, r)).P, c.DiscreteRiccati.dense(), 1e-9)
	}
}
