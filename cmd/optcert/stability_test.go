package main

import (
	"fmt"
	"math"
	"os"
	"path/filepath"
	"strings"
	"testing"
)

const (
	massPlant  = "../../examples/plant-double-integrator.json"
	cancerData = "../../examples/breast-cancer.csv"
)

func scratchInput(t *testing.T, name, content string) string {
	t.Helper()
	path := filepath.Join(t.TempDir(), name)
	if err := os.WriteFile(path, []byte(content), 0o600); err != nil {
		t.Fatal(err)
	}
	return path
}

func TestLQRCommand(t *testing.T) {
	plot := filepath.Join(t.TempDir(), "regulator.svg")
	got := answer(t, "lqr", massPlant, "--plot", plot)
	gain, p := got["K"].([]any)[0].([]any), got["P"].([]any)[1].([]any)
	root := math.Sqrt(3)
	for i, pair := range [][2]float64{{gain[0].(float64), 1}, {gain[1].(float64), root}, {p[0].(float64), 1}, {p[1].(float64), root}, {got["cost"].(float64), 2 * root}} {
		if math.Abs(pair[0]-pair[1]) > 1e-12 {
			t.Errorf("value %d is %v, want %v", i, pair[0], pair[1])
		}
	}
	if _, err := os.Stat(plot); err != nil {
		t.Error(err)
	}
	if cost := answer(t, "lqr", "--discrete", scratchInput(t, "p.json", `{"A": 2, "B": 1, "Q": 0, "R": 1}`))["cost"].(float64); math.Abs(cost-3) > 1e-12 {
		t.Errorf("the discrete cost is %v, want 3", cost)
	}
}

func TestStabilityCommand(t *testing.T) {
	for flags, want := range map[string]string{"": "no-certificate", "--eta 1+h^3": "scNSS", "--eta 1+h^4": "NSS", "--tuned": "scNSS", "--damping 1": "no-certificate"} {
		if got := answer(t, append([]string{"stability", "lqr", massPlant}, strings.Fields(flags)...)...); got["class"] != want {
			t.Errorf("%s: got %v, want %s", flags, got["class"], want)
		}
	}
	plot := filepath.Join(t.TempDir(), "tolerance.csv")
	got := answer(t, "stability", "logistic", cancerData, "--columns", "1-10,malignant", "--target", "0.11", "--covariance", "1", "--plot", plot)
	bounds := got["bounds"].(map[string]any)
	// With 11 variables, convexity bounds the mean by 11s/2.
	if got["class"] != "scNSS" || math.Abs(got["tolerated_covariance"].(float64)-0.02) > 1e-15 || bounds["long_run_h"] != 5.5 || bounds["level_of_d"] != nil {
		t.Errorf("got %v", got)
	}
	if _, err := os.Stat(plot); err != nil {
		t.Error(err)
	}
}

func TestASampledPlantHasItsVerdict(t *testing.T) {
	// P = 3 and K = 1.5, so W = 4, Y = 2/(1 − ¼), and the Hessian 2WY is 64/3.
	plant := scratchInput(t, "p.json", `{"A": 2, "B": 1, "Q": 0, "R": 1, "Sigma0": 2}`)
	got := answer(t, "stability", "lqr", plant, "--discrete", "--measure", "--step", "0.046875", "--covariance", "0.01")
	for key, want := range map[string]float64{"minimum": 6, "max_step": 3.0 / 32, "mean_h_at_step": 0.005, "estimated_covariance": 0.24} {
		if math.Abs(got[key].(float64)/want-1) > 1e-12 {
			t.Errorf("%s is %v, want %v", key, got[key], want)
		}
	}
	proved, measured := got["tolerated_covariance"].(float64), got["measured_covariance"].(float64)
	if !(proved < measured && measured < 1.5*proved && got["measured_covariance_stderr"].(float64) < measured/100) {
		t.Errorf("got %v", got)
	}
	run := answer(t, "simulate", "lqr", plant, "--discrete", "--integrator", "euler", "--step", "0.046875", "--paths", "4000")
	if math.Abs(run["mean_h"].(float64)-0.005) > 4*run["mean_h_stderr"].(float64) || run["step"] != 0.046875 {
		t.Errorf("the iteration gave %v", run)
	}
}

func TestLogisticAnswersNameTheirData(t *testing.T) {
	data := scratchInput(t, "d.csv", "sick,dose,age\n0,1,3\n1,2,4\n0,3,5\n1,1,5\n0,2,7\n1,2,3\n1,4,6\n")
	for _, command := range []string{"stability", "simulate"} {
		got := answer(t, command, "logistic", data, "--label", "sick")
		if fmt.Sprint(got["columns"]) != "[dose age intercept]" || got["label"] != "sick" {
			t.Errorf("%s names %v and %v", command, got["columns"], got["label"])
		}
		if _, text, _ := optcert(t, command, "logistic", data, "--label", "sick"); !strings.Contains(text, "dose, age") || !strings.Contains(text, "sick") {
			t.Errorf("%s says\n%s", command, text)
		}
	}
}

func TestPlantsAndDataAreRefusedWithTheCause(t *testing.T) {
	plant := func(content string) string { return scratchInput(t, "plant.json", content) }
	for cause, args := range map[string][]string{
		"not stabilizable":   {"lqr", plant(`{"A": 1, "F": 0, "Q": 1, "R": 1}`)},
		"Q is indefinite":    {"stability", "lqr", plant(`{"A": -2, "F": 1, "Q": -1, "R": 1}`)},
		"no matrix R":        {"lqr", plant(`{"A": 1, "F": 1, "Q": 1}`)},
		"both F and B":       {"lqr", plant(`{"A": 1, "F": 1, "B": 1, "Q": 1, "R": 1}`)},
		"does not stabilize": {"stability", "lqr", massPlant, "--start", "1,-1"},
		"no input reaches":   {"simulate", "lqr", "--discrete", plant(`{"A": -2, "F": 0, "Q": 1, "R": 1}`)},
		"modulus 2":          {"simulate", "lqr", "--discrete", plant(`{"A": 2, "F": 1, "Q": 1, "R": 1}`), "--start", "0"},
		"Sigma0":             {"stability", "lqr", plant(`{"A": 1, "F": 1, "Q": 1, "R": 1, "Sigma0": -1}`)},
		"it needs 2":         {"stability", "lqr", massPlant, "--start", "1"},
		"--eta: cannot read": {"stability", "lqr", massPlant, "--eta", "1-h"},
		"--covariance is 0":  {"stability", "lqr", massPlant, "--covariance", "0"},
		"tell the format":    {"lqr", massPlant, "--plot", "poles.bmp"},
		"separable":          {"stability", "logistic", cancerData},
		"3 is the intercept": {"stability", "logistic", scratchInput(t, "d.csv", "1,7,0\n2.5,7,1\n3,7,0\n4,7,1\n")},
		"two":                {"stability", "logistic", scratchInput(t, "d.csv", "1,0\n2.5,1\n3,2\n4,1\n")},
	} {
		if code, _, stderr := optcert(t, args...); code != exitBadInput || !strings.Contains(stderr, cause) {
			t.Errorf("%v: exit code %d, want %q in %q", args, code, cause, stderr)
		}
	}
}
