package main

import (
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

func TestPlantsAndDataAreRefusedWithTheCause(t *testing.T) {
	plant := func(content string) string { return scratchInput(t, "plant.json", content) }
	for cause, args := range map[string][]string{
		"not stabilizable":   {"lqr", plant(`{"A": 1, "F": 0, "Q": 1, "R": 1}`)},
		"Q is indefinite":    {"stability", "lqr", plant(`{"A": -2, "F": 1, "Q": -1, "R": 1}`)},
		"no matrix R":        {"lqr", plant(`{"A": 1, "F": 1, "Q": 1}`)},
		"both F and B":       {"lqr", plant(`{"A": 1, "F": 1, "B": 1, "Q": 1, "R": 1}`)},
		"does not stabilize": {"stability", "lqr", massPlant, "--start", "1,-1"},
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
