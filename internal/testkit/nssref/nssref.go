// Package nssref gives tests the independently computed answers for noise-to-state
// stability. The file's key "conventions" defines each quantity. A null reads as 0.
package nssref

import (
	_ "embed" // For the reference file.
	"encoding/json"
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/mat"

	"github.com/optcert/optcert/pkg/control"
)

//go:embed testdata/reference.json
var file []byte

// Matrix is a list of rows.
type Matrix [][]float64

// Flat returns the rows end to end.
func (m Matrix) Flat() []float64 { return slices.Concat(m...) }

// Dense returns the matrix.
func (m Matrix) Dense() *mat.Dense { return mat.NewDense(len(m), len(m[0]), m.Flat()) }

// Law is a stationary law at the covariance S. Eta is a number or a formula in
// h, and absent for 1. The quantiles are at 0.5, 0.9 and 0.99.
type Law struct {
	Eta        any
	C, S       float64
	Stationary bool
	Mean       float64   `json:"mean_h"`
	Quantiles  []float64 `json:"quantiles_h"`
}

// Laws are those of one objective.
type Laws struct{ Overdamped, Underdamped []Law }

// Plant is an LQR problem with its constants.
type Plant struct {
	Name           string
	A, F, Q, R     Matrix
	K              Matrix  `json:"K_star"`
	P              Matrix  `json:"P_star"`
	Y              Matrix  `json:"Y_star"`
	Unstable       Matrix  `json:"K_not_stabilising"`
	Minimum        float64 `json:"J_star"`
	A1, A2, B1, B2 float64
	L3             []float64 `json:"L3_coefficients"`
	L3AtOptimum    float64   `json:"L3_at_0"`
	HessianNorm    float64   `json:"hessian_norm_at_optimum"`
	D2             float64   `json:"d2_for_cubic_eta"`
	Points         []struct {
		Label                string
		K, Gradient, Hessian Matrix
		J, H, Mu5, L3        float64
		Abscissa             float64 `json:"spectral_abscissa"`
		HessianNorm          float64 `json:"hessian_norm"`
		Damping              float64 `json:"theorem52_c"`
		Eta                  float64 `json:"theorem52_eta"`
	}
}

// Tolerance is the relative accuracy of the values at the labelled point.
func (p Plant) Tolerance(label string) float64 {
	if p.Name == "badly_scaled" || label == "near_boundary" {
		return 1e-6
	}
	return 1e-9
}

// Logistic is a data set with its constants. Mu and Mu6 are listed at H.
type Logistic struct {
	Laws
	X         Matrix
	Y, H, Mu6 []float64
	L, Rho    float64
	Optimum   []float64 `json:"theta_star"`
	Minimum   float64   `json:"J_star"`
	Hessian   Matrix    `json:"hessian_at_optimum"`
	Lambda    float64   `json:"lambda_min"`
	Mu        []float64 `json:"mu_lower"`
	MuSup     float64   `json:"mu_lower_sup"`
	Limit     float64   `json:"d1_times_c_from_mu_lower"`
	Points    []struct {
		Theta, Gradient []float64
		J               float64
		HessianNorm     float64 `json:"hessian_norm"`
	}
}

// Reference is the part of the file that tests read.
type Reference struct {
	LQR    []Plant
	Scalar []struct {
		Laws
		A, F, Q, R float64
	} `json:"scalar_lqr_stationary"`
	DoubleIntegrator Laws `json:"double_integrator_stationary"`
	OU               struct {
		H       Matrix
		Weights struct{ Eta, C, L, Lambda1, Lambda2, Lambda3 float64 } `json:"V2_weights"`
	}
	Logistic   []Logistic
	Separation []struct {
		X       Matrix
		Y       []float64
		Verdict string
	}
	Thresholds struct {
		Multiplicative struct {
			N     int
			Proof float64 `json:"proof_threshold"`
		}
		Decaying       struct{ Levels []Law } `json:"lqr_decaying_rate"`
		Counterexample struct {
			C, D1  float64
			Levels []struct {
				S         float64
				Level     float64 `json:"level_of_D"`
				MeanAlpha float64 `json:"mean_alpha"`
				Outside   float64 `json:"prob_outside_D"`
			}
		} `json:"eq35_counterexample"`
	}
}

// Load returns the reference.
func Load(t testing.TB) Reference {
	t.Helper()
	var r Reference
	if err := json.Unmarshal(file, &r); err != nil {
		t.Fatal(err)
	}
	return r
}

// RandomPlant returns a plant with normal entries, in which the sizes of A, F and
// the weights vary by orders of magnitude. Q has a random rank.
func RandomPlant(random *rand.Rand, states, inputs int, discrete bool) control.Plant {
	normal := func(rows, cols int, scale float64) *mat.Dense {
		m := mat.NewDense(rows, cols, nil)
		m.Apply(func(int, int, float64) float64 { return scale * random.NormFloat64() }, m)
		return m
	}
	size := func() float64 { return math.Exp(random.NormFloat64()) }
	weight := func(n, rank int) *mat.SymDense {
		var w mat.SymDense
		w.SymOuterK(size(), normal(n, rank, 1))
		return &w
	}
	scale := size()
	if discrete {
		scale = (0.3 + random.Float64()) / math.Sqrt(float64(states))
	}
	return control.Plant{
		A: normal(states, states, scale), F: normal(states, inputs, size()), Discrete: discrete,
		Q: weight(states, 1+random.IntN(states)), R: weight(inputs, inputs+2), Sigma0: weight(states, states+2),
	}
}

// Close fails the test unless got is within tol of want, relative to want's norm.
func Close(t testing.TB, what string, tol float64, got, want []float64) {
	t.Helper()
	if len(got) != len(want) || !(floats.Distance(got, want, 2) <= tol*floats.Norm(want, 2)) {
		t.Errorf("%s: got %v, want %v", what, got, want)
	}
}

// Near is [Close] for one number.
func Near(t testing.TB, what string, tol, got, want float64) {
	t.Helper()
	Close(t, what, tol, []float64{got}, []float64{want})
}

// Flat returns the rows of m end to end.
func Flat(m mat.Matrix) []float64 { return mat.DenseCopyOf(m).RawMatrix().Data }
