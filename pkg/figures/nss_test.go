package figures_test

import (
	"context"
	"errors"
	"fmt"
	"math"
	"slices"
	"strings"
	"testing"

	"github.com/optcert/optcert/pkg/dataset"

	"gonum.org/v1/gonum/mat"

	"github.com/optcert/optcert/examples"
	"github.com/optcert/optcert/internal/fault"
	"github.com/optcert/optcert/pkg/chart"
	"github.com/optcert/optcert/pkg/comparison"
	"github.com/optcert/optcert/pkg/control"
	"github.com/optcert/optcert/pkg/figures"
	"github.com/optcert/optcert/pkg/objective"
	"github.com/optcert/optcert/pkg/simulate"
	"github.com/optcert/optcert/pkg/stability"
)

// Every claim is borne out, except those of the paper that are false.
func TestNoiseFigures(t *testing.T) {
	refuted := []string{"Paths enter a neighbourhood", "Eq. 26.", "Eq. 35.", "Eqs. 36 and 38."}
	for _, info := range figures.Catalogue() {
		if !strings.HasPrefix(info.Name, "nss-") {
			continue
		}
		t.Run(info.Name, func(t *testing.T) {
			t.Parallel()
			f, err := figures.Build(t.Context(), info.Name, figures.Options{})
			if err != nil {
				t.Fatal(err)
			}
			if _, err := f.Render(chart.SVG); err != nil || len(f.Claims) == 0 || len(f.Table.Rows) == 0 {
				t.Errorf("%d claims, %d rows, error %v", len(f.Claims), len(f.Table.Rows), err)
			}
			for _, c := range f.Claims {
				want := figures.Supported
				if slices.ContainsFunc(refuted, func(start string) bool { return strings.HasPrefix(c.Statement, start) }) {
					want = figures.NotSupported
				}
				if c.Verdict != want {
					t.Errorf("%s: %s %s", c.Verdict, c.Statement, c.Evidence)
				}
			}
		})
	}
}

func pseudoHuber(t *testing.T) *objective.Function {
	t.Helper()
	f, err := objective.NewFunction(t.Context(), objective.Definition{
		Value: func(z []float64) float64 { return math.Hypot(1, z[0]) }, Start: []float64{1},
		Shape: objective.Shape{PL: comparison.Saturating(1, 1), Curvature: comparison.Constant(1), Convex: true},
	})
	if err != nil {
		t.Fatal(err)
	}
	return f
}

func TestNoiseFiguresOfAUsersFunction(t *testing.T) {
	study := figures.NoiseStudy{Objective: pseudoHuber(t), Settings: simulate.Settings{Paths: 50}}
	damped := study
	damped.Dynamics.Damping, damped.Start = 1, []float64{3}
	bands, err1 := figures.NoiseBands(t.Context(), study, damped)
	study.Covariances = []float64{1, 0.1}
	gains, err2 := figures.GainCurves(t.Context(), study)
	path, err3 := figures.NoisePath(t.Context(), damped)
	tolerance, err4 := figures.TolerancePlot(t.Context(), study.Objective, study.Dynamics, stability.Settings{})
	if err := errors.Join(err1, err2, err3, err4); err != nil {
		t.Fatal(err)
	}
	for _, f := range []*figures.Figure{bands, gains, path, tolerance} {
		if _, err := f.Render(chart.SVG); err != nil || slices.ContainsFunc(f.Claims, func(c figures.Claim) bool { return c.Verdict == figures.Partly }) {
			t.Errorf("%v\n%v", err, f)
		}
	}
	exact, _ := tolerance.Table.Numbers("exact_mean")
	bound, _ := tolerance.Table.Numbers("long_run_bound")
	for i := range exact {
		if !(exact[i] <= bound[i] && bound[i] <= 2.001*exact[i]) {
			t.Errorf("the exact mean is %v, and its bound %v", exact[i], bound[i])
		}
	}
}

func TestAnUnsettledRunDoesNotMatchTheLaw(t *testing.T) {
	f, err := figures.NoiseBands(t.Context(), figures.NoiseStudy{Objective: pseudoHuber(t), Start: []float64{9}, Settings: simulate.Settings{Time: 1, Paths: 100}})
	if err != nil {
		t.Fatal(err)
	}
	if c := f.Claims[len(f.Claims)-1]; c.Verdict == figures.Supported || !strings.Contains(c.Statement, "stationary law") {
		t.Errorf("%+v", c)
	}
}

func TestNoiseFiguresRefuseBadStudies(t *testing.T) {
	o := pseudoHuber(t)
	_, none := figures.NoiseBands(t.Context())
	_, missing := figures.GainCurves(t.Context(), figures.NoiseStudy{})
	_, negative := figures.GainCurves(t.Context(), figures.NoiseStudy{Objective: o, Covariances: []float64{0, 1}})
	_, beyond := figures.NoisePath(t.Context(), figures.NoiseStudy{Objective: o, Covariance: 5})
	_, loud := figures.NoiseBands(t.Context(), figures.NoiseStudy{Objective: o, Schedule: func(t float64) float64 { return t }})
	for cause, err := range map[string]error{"no study": none, "objective is missing": missing, "must be positive": negative, "no set D": beyond, "from 0 to 1": loud} {
		if !errors.Is(err, fault.ErrInput) || !strings.Contains(err.Error(), cause) {
			t.Errorf("want %q, got %v", cause, err)
		}
	}
}

func TestRegulatorPlotDecaysAtThePolesRate(t *testing.T) {
	one := mat.NewDense(1, 1, []float64{1})
	for discrete, solve := range map[bool]func(context.Context, mat.Matrix, mat.Matrix, mat.Matrix, mat.Matrix) (*control.Regulator, error){false: control.LQR, true: control.DiscreteLQR} {
		r, err := solve(t.Context(), one, one, one, one)
		if err != nil {
			t.Fatal(err)
		}
		f, err := figures.RegulatorPlot(t.Context(), one, one, r, discrete)
		if err != nil {
			t.Fatal(err)
		}
		state := f.Picture.Panels[1].Lines[0]
		want := math.Exp(-math.Sqrt2 * state.X[5])
		if discrete {
			want = math.Pow((3-math.Sqrt(5))/2, state.X[5])
		}
		if math.Abs(state.Y[5]/want-1) > 1e-10 {
			t.Errorf("discrete %v: the state is %v at %v, want %v", discrete, state.Y[5], state.X[5], want)
		}
	}
}

func ExampleNoiseBands() {
	ctx := context.Background()
	plant, _ := examples.LQR(ctx, "scalar")
	f, _ := figures.NoiseBands(ctx, figures.NoiseStudy{Objective: plant, Covariance: 0.1, Start: []float64{2}})
	for _, c := range f.Claims {
		fmt.Printf("%s: %s\n", c.Verdict, c.Statement)
	}
	// Output:
	// supported: By the end, the mean of h is below the bound on its long-run value.
	// supported: By the end, the paths follow the exact stationary law.
}

func TestNoiseFiguresNameTheirData(t *testing.T) {
	file, err := dataset.ReadLabelled(t.Context(), "../../examples/labelled.csv", dataset.Options{Intercept: true})
	if err != nil {
		t.Fatal(err)
	}
	loss, err := objective.NewLogistic(t.Context(), file, file.Y)
	if err != nil {
		t.Fatal(err)
	}
	bands, err1 := figures.NoiseBands(t.Context(), figures.NoiseStudy{Objective: loss, Covariance: 0.01})
	tolerance, err2 := figures.TolerancePlot(t.Context(), loss, stability.Dynamics{}, stability.Settings{})
	if err := errors.Join(err1, err2); err != nil {
		t.Fatal(err)
	}
	for _, f := range []*figures.Figure{bands, tolerance} {
		if !strings.Contains(f.String(), "x1, x2, intercept") {
			t.Error(f)
		}
	}
}
