package simulate_test

import (
	"encoding/json"
	"flag"
	"fmt"
	"math"
	"os"
	"slices"
	"testing"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/mat"

	"github.com/optcert/optcert/pkg/objective"
	"github.com/optcert/optcert/pkg/simulate"
)

var referenceSeed = flag.Uint64("seed", 1, "the seed of those ensembles")
var referencePaths = flag.Int("paths", 300, "the size of the ensembles that are compared with reference values")

// A law is a stationary law, computed by quadrature. Its Eta is a formula if
// overdamped, and a number if not.
type law struct {
	Eta        any
	C, S       float64
	Stationary bool
	MeanH      float64   `json:"mean_h"`
	MeanV2     float64   `json:"mean_v2"`
	MeanAt1    float64   `json:"mean_h_at_t1_from_0"`
	Quantiles  []float64 `json:"quantiles_h"`
	QuantilesV []float64 `json:"quantiles_V"`
	Level      float64   `json:"level_of_D"`
	Outside    float64   `json:"prob_outside_D"`
}

type laws struct{ Overdamped, Underdamped []law }

type plant struct {
	Name       string
	A, F, Q, R [][]float64
}

type reference struct {
	Plants []plant `json:"lqr"`
	Scalar []struct {
		A, F, Q, R float64
		laws
	} `json:"scalar_lqr_stationary"`
	Double struct {
		plant
		laws
	} `json:"double_integrator_stationary"`
	OU struct {
		H  [][]float64
		Z0 []float64
		laws
		Anisotropic struct {
			Sigma, Covariance [][]float64
			MeanH             float64 `json:"mean_h"`
		}
		Transient []struct {
			Times []float64
			MeanH []float64 `json:"mean_h"`
		}
	}
	Logistic []struct {
		X [][]float64
		Y []float64
		laws
	}
	Thresholds struct {
		Multiplicative struct{ Levels []law }
		Saturating     struct{ Levels []law } `json:"eq35_counterexample"`
		Decaying       struct{ Levels []law } `json:"lqr_decaying_rate"`
	}
}

func check[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func loadLaws(t testing.TB) (r reference) {
	if err := json.Unmarshal(check(os.ReadFile("../../internal/testkit/nssref/testdata/reference.json")), &r); err != nil {
		t.Fatal(err)
	}
	return r
}

func fromRows(rows [][]float64) *mat.Dense {
	return mat.NewDense(len(rows), len(rows[0]), slices.Concat(rows...))
}

func scalarLQR(t testing.TB, a, f, q, r float64) *objective.LQR {
	return plant{"", [][]float64{{a}}, [][]float64{{f}}, [][]float64{{q}}, [][]float64{{r}}}.cost(t)
}

func (p plant) cost(t testing.TB) *objective.LQR {
	return check(objective.NewLQR(t.Context(), fromRows(p.A), fromRows(p.F), fromRows(p.Q), fromRows(p.R)))
}

// agree checks an estimate to four standard errors.
func agree(t *testing.T, what string, got simulate.Estimate, want float64) {
	t.Helper()
	score := (got.Mean - want) / got.StdErr
	if t.Logf("%s is off by %.1f standard errors", what, score); !(math.Abs(score) <= 4) {
		t.Errorf("%s = %v ± %v, want %v", what, got.Mean, got.StdErr, want)
	}
}

// agreeInQuantiles checks the share of paths below the true median, 0.9 and 0.99 quantiles.
func agreeInQuantiles(t *testing.T, e *simulate.Ensemble, quantiles []float64) {
	t.Helper()
	for i, q := range quantiles {
		p, n := []float64{0.5, 0.9, 0.99}[i], float64(e.Paths)
		below := float64(floats.Count(func(h float64) bool { return h <= q }, e.FinalH))
		agree(t, fmt.Sprint("the share below quantile ", p), simulate.Estimate{Mean: below / n, StdErr: math.Sqrt(p * (1 - p) / n)}, p)
	}
}

func runDefault(t *testing.T, system simulate.System, time float64) *simulate.Ensemble {
	t.Helper()
	e := check(simulate.Run(t.Context(), system, simulate.Settings{Time: time, Paths: *referencePaths, Seed: *referenceSeed}))
	t.Logf("%s, step %.3g", e.Integrator, e.Step)
	return e
}

// checkLaws simulates each law for as long as horizon says that it takes to settle.
func checkLaws(t *testing.T, o objective.Objective, all laws, horizon func(s float64) float64) {
	rates := map[any]func(float64) float64{
		"h^3":   func(h float64) float64 { return h * h * h },
		"h^4":   func(h float64) float64 { return h * h * h * h },
		"1+h^3": func(h float64) float64 { return 1 + h*h*h },
		"1+h^4": func(h float64) float64 { return 1 + h*h*h*h },
	}
	for _, l := range slices.Concat(all.Overdamped, all.Underdamped) {
		t.Run(fmt.Sprintf("eta=%v,c=%v,s=%v", l.Eta, l.C, l.S), func(t *testing.T) {
			system := simulate.Langevin{Objective: o, Rate: rates[l.Eta], Damping: l.C, Noise: simulate.Noise{Covariance: l.S}}
			time := horizon(l.S)
			if eta, constant := l.Eta.(float64); constant {
				system.Rate = func(float64) float64 { return eta }
			} else if system.Rate != nil {
				// A rate that grows holds paths close, and one that starts at 0 lets them drift slowly.
				time = horizon(0) * (1 + (1-system.Rate(0))/l.S/2 + min(l.S, 1))
			}
			e := runDefault(t, system, time)
			h, lost := e.Last()
			if agree(t, "mean h", h, l.MeanH); lost > 0 {
				t.Errorf("%d paths were lost", lost)
			}
			agreeInQuantiles(t, e, l.Quantiles)
			if l.C > 0 {
				agree(t, "mean |v|²", e.V2[len(e.V2)-1], l.MeanV2)
			}
		})
	}
}

func TestStationaryLawsOfLQR(t *testing.T) {
	r := loadLaws(t)
	for i, p := range r.Scalar {
		t.Run(fmt.Sprint("scalar", i), func(t *testing.T) {
			o := scalarLQR(t, p.A, p.F, p.Q, p.R)
			k, _ := o.Optimum()
			slope := p.R / (2 * p.F) // Of the cost at high gain.
			checkLaws(t, o, p.laws, func(s float64) float64 { return 12/o.Hessian(k).At(0, 0) + 6*s/(slope*slope) })
		})
	}
	checkLaws(t, r.Double.cost(t), r.Double.laws, func(s float64) float64 { return 20 + 40*s })
}

func TestStationaryLawsOfLogisticRegression(t *testing.T) {
	for i, d := range loadLaws(t).Logistic {
		t.Run(fmt.Sprint(i), func(t *testing.T) {
			o := check(objective.NewLogistic(t.Context(), fromRows(d.X), d.Y))
			checkLaws(t, o, d.laws, func(s float64) float64 { return 150 + 1500*s })
		})
	}
}

func TestOrnsteinUhlenbeck(t *testing.T) {
	ou := loadLaws(t).OU
	o := check(objective.NewQuadratic(fromRows(ou.H)))
	checkLaws(t, o, ou.laws, func(float64) float64 { return 20 })

	sigma := fromRows(ou.Anisotropic.Sigma)
	e := runDefault(t, simulate.Langevin{Objective: o, Noise: simulate.Noise{Sigma: func(float64) mat.Matrix { return sigma }}}, 20)
	agree(t, "mean h", e.H[100], ou.Anisotropic.MeanH)
	agreeInCovariance(t, e, ou.Anisotropic.Covariance)

	for i, schedule := range []func(float64) float64{
		func(float64) float64 { return 0.5 },
		func(t float64) float64 { return 0.5 * (1 + math.Sin(2*t)) },
		func(t float64) float64 { return 0.5 * math.Exp(-t/2) },
	} {
		matrix := func(t float64) mat.Matrix {
			return mat.NewDiagDense(3, slices.Repeat([]float64{math.Sqrt(schedule(t))}, 3))
		}
		for _, noise := range []simulate.Noise{{Schedule: schedule}, {Sigma: matrix}} {
			e := check(simulate.Run(t.Context(), simulate.Langevin{Objective: o, Noise: noise, Start: ou.Z0}, simulate.Settings{Paths: 4 * *referencePaths, Records: 40}))
			for k, time := range ou.Transient[i].Times {
				agree(t, fmt.Sprint("mean h at ", time), e.H[int(4*time)], ou.Transient[i].MeanH[k])
			}
		}
	}
}

// agreeInCovariance checks the second moments of centred Gaussian final states.
func agreeInCovariance(t *testing.T, e *simulate.Ensemble, want [][]float64) {
	t.Helper()
	for i, row := range want {
		for j, c := range row {
			n := float64(e.Paths)
			got := simulate.Estimate{Mean: mat.Dot(e.Final.ColView(i), e.Final.ColView(j)) / n, StdErr: math.Sqrt((row[i]*want[j][j] + c*c) / n)}
			agree(t, fmt.Sprint("covariance ", i, j), got, c)
		}
	}
}

func TestDiagonalDiffusionIsNotContracted(t *testing.T) {
	e := runDefault(t, simulate.SDE{
		Drift:     func(f, x []float64, _ float64) { floats.ScaleTo(f, -1, x) },
		Diffusion: func(g *mat.Dense, _ []float64, _ float64) { g.Set(0, 0, 1); g.Set(1, 1, 0.5) },
		Start:     []float64{0, 0},
	}, 10)
	agreeInCovariance(t, e, [][]float64{{0.5, 0}, {0, 0.125}})
}

func TestMultiplicativeNoise(t *testing.T) {
	o := check(objective.NewQuadratic(mat.NewDiagDense(4, []float64{1, 1, 1, 1})))
	gain := func(g *mat.Dense, z, _ []float64) {
		root := math.Sqrt(1 + floats.Dot(z, z))
		for i := range z {
			g.Set(i, i, root)
		}
	}
	for _, l := range loadLaws(t).Thresholds.Multiplicative.Levels {
		t.Run(fmt.Sprint(l.S), func(t *testing.T) {
			system := simulate.Langevin{Objective: o, Noise: simulate.Noise{Covariance: l.S, G: gain}}
			// The tail is heavy, so a few hundred paths understate their own error.
			settings := simulate.Settings{Time: 1, Paths: max(3000, *referencePaths), Seed: *referenceSeed}
			agree(t, "mean h at 1", check(simulate.Run(t.Context(), system, settings)).H[100], l.MeanAt1)
			if l.S < 0.5 {
				agreeInQuantiles(t, runDefault(t, system, 5+15*l.S), l.Quantiles)
			}
		})
	}
}

func TestTimeOutsideALevelSet(t *testing.T) {
	l := loadLaws(t).Thresholds.Saturating.Levels[0]
	e := check(simulate.Run(t.Context(), simulate.SDE{
		Drift:     func(f, z []float64, _ float64) { f[0] = -z[0] / (1 + z[0]*z[0]) },
		Diffusion: func(g *mat.Dense, _ []float64, _ float64) { g.Set(0, 0, math.Sqrt(l.S)) },
		Observe:   func(z []float64) float64 { return z[0] * z[0] },
		Start:     []float64{0.36}, // A typical point, so that the start hardly shows in the average.
	}, simulate.Settings{Time: 60, Paths: 500, Level: l.Level}))
	agree(t, "the time outside", e.Entry.TimeOutside, l.Outside)
	agree(t, "the share outside", simulate.Estimate{Mean: e.Entry.Outside[100], StdErr: 0.021}, l.Outside)
	agreeInQuantiles(t, e, l.QuantilesV)
}

func TestADecayingRateLosesPathsOnlyPastItsThreshold(t *testing.T) {
	for _, l := range loadLaws(t).Thresholds.Decaying.Levels {
		t.Run(fmt.Sprint(l.S), func(t *testing.T) {
			e := runDefault(t, simulate.Langevin{
				Objective: scalarLQR(t, 0, 1, 1, 1), Rate: func(h float64) float64 { return 1 / (1 + h) }, Noise: simulate.Noise{Covariance: l.S},
			}, 50)
			_, lost := e.Last()
			t.Log(lost, "lost")
			if share := float64(lost) / float64(e.Paths); l.Stationary && share > 0.02 || !l.Stationary && share < 0.8 {
				t.Errorf("%d of %d paths were lost", lost, e.Paths)
			}
			if l.S < 1 {
				agreeInQuantiles(t, e, l.Quantiles)
			}
			if !l.Stationary && !math.IsInf(e.Quantile(0.5)[100], 1) {
				t.Error("the median hides the lost paths")
			}
		})
	}
}

func TestTheShareThatReachesTheBoundary(t *testing.T) {
	e := runDefault(t, simulate.Langevin{
		Objective: scalarLQR(t, 0, 1, 1, 1), Rate: func(h float64) float64 { return 1 / (1 + h) }, Noise: simulate.Noise{Covariance: 2.5},
	}, 50)
	// From the backward equation, by finite volumes with the boundary at K = 1e-40.
	const want = 0.911
	n := float64(e.Paths)
	agree(t, "the share lost", simulate.Estimate{Mean: float64(e.Lost[100]) / n, StdErr: math.Sqrt(want * (1 - want) / n)}, want)
}
