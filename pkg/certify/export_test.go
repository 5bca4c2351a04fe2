package certify_test

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"log"
	"math"
	"os/exec"
	"path/filepath"
	"regexp"
	"strconv"
	"testing"

	"gonum.org/v1/gonum/mat"

	"github.com/optcert/optcert/internal/fault"
	"github.com/optcert/optcert/pkg/certify"
	"github.com/optcert/optcert/pkg/control"
	"github.com/optcert/optcert/pkg/nativesdp"
	"github.com/optcert/optcert/pkg/sdp"
)

func ExampleExport() {
	p := certify.Problem{Optimizer: control.Nesterov(0.01, 0.99), Loss: certify.PaperModel(), Batch: 100, Delta1: 0.01}
	programs, err := certify.Export(context.Background(), p, certify.Settings{})
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(programs.Status, "with", len(programs.RateProgram.C), "variables")
	// Output: certified with 32 variables
}

func TestEveryTheoremAndNoiseModelExports(t *testing.T) {
	rows, err := certify.Data(t.Context(), mat.NewDense(5, 2, []float64{1, 0, 0.5, 1, -1, 0.3, 0.2, -0.8, 0.4, 0.4}))
	if err != nil {
		t.Fatal(err)
	}
	for model, loss := range map[string]*certify.Loss{"isotropic": certify.PaperModel(), "rows": rows} {
		for theorem, p := range map[string]certify.Problem{
			"1": {}, "2": {Batch: 4, LabelNoise: 1}, "3 full batch": {Delta1: 0.05},
			"3": {Batch: 4, Delta1: 0.05, Delta2: 1e-4}, "3 with risk": {Batch: 4, Delta1: 0.05, LabelNoise: 1},
		} {
			t.Run(model+" "+theorem, func(t *testing.T) {
				p.Optimizer, p.Loss = control.Nesterov(0.05, 0.9), loss
				got, err := certify.Export(t.Context(), p, certify.Settings{})
				if err != nil || got.Status != certify.Certified || got.RateProgram == nil {
					t.Fatalf("got %v, %v", got, err)
				}
				if want, err := certify.Rate(t.Context(), p, certify.Settings{}); err != nil || math.Abs(got.Gap/want.Gap-1) > 1e-6 {
					t.Errorf("the gap is %v, but Rate gives %v, %v", got.Gap, want, err)
				}
				if wantRisk := theorem == "3 with risk"; wantRisk != (got.RiskProgram != nil) {
					t.Errorf("having a risk program should be %v", wantRisk)
				} else if wantRisk {
					if bytes.Equal(sdpaText(t, got.RateProgram), sdpaText(t, got.RiskProgram)) {
						t.Error("the two programs are the same")
					}
					t.Run("risk", func(t *testing.T) { checkMargin(t, got.RiskProgram) })
				}
				checkMargin(t, got.RateProgram)
			})
		}
	}
}

func sdpaText(t *testing.T, p *sdp.Problem) []byte {
	t.Helper()
	var text bytes.Buffer
	if err := sdp.Write(&text, p); err != nil {
		t.Fatal(err)
	}
	return text.Bytes()
}

// checkMargin requires a positive margin, and that CSDP finds the same in the file.
func checkMargin(t *testing.T, p *sdp.Problem) {
	t.Helper()
	r, err := nativesdp.Backend{}.Solve(t.Context(), p, sdp.Settings{})
	if err != nil || r.Status != sdp.Optimal || !(r.X[len(r.X)-1] > 0) || r.PrimalObjective != -r.X[len(r.X)-1] {
		t.Fatalf("got %+v, %v", r, err)
	}
	if _, err := exec.LookPath("csdp"); err != nil {
		t.Skip("the margin is positive; comparing it needs csdp")
	}
	path := filepath.Join(t.TempDir(), "p.dat-s")
	if err := sdp.WriteFile(path, p); err != nil {
		t.Fatal(err)
	}
	out, err := exec.CommandContext(t.Context(), "csdp", path).Output()
	match := regexp.MustCompile(`Dual objective value: (\S+)`).FindSubmatch(out)
	if err != nil || match == nil {
		t.Fatalf("csdp: %v\n%s", err, out)
	}
	if cost, _ := strconv.ParseFloat(string(match[1]), 64); math.Abs(cost-r.PrimalObjective) > 1e-6 {
		t.Errorf("CSDP finds %v, and the native solver %v", cost, r.PrimalObjective)
	}
}

func TestExportWithNothingToProve(t *testing.T) {
	p := certify.Problem{Optimizer: control.HeavyBall(10, 0.5), Loss: certify.PaperModel()}
	if got, err := certify.Export(t.Context(), p, certify.Settings{}); err != nil || got.Status != certify.Unstable || got.RateProgram != nil {
		t.Errorf("got %v, %v", got, err)
	}
	if _, err := certify.Export(t.Context(), p, certify.Settings{Method: certify.MethodEstimate}); !errors.Is(err, fault.ErrInput) {
		t.Errorf("got %v", err)
	}
}
