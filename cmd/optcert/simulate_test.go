package main

import (
	"math"
	"os"
	"path/filepath"
	"strings"
	"testing"
)

const simulatedPlant = "../../examples/plant-scalar.json"

func TestSimulateMatchesStationaryLaws(t *testing.T) {
	// Two points with both labels give J = log 2 + log cosh(θ/2). For s = 1 the
	// density is proportional to sech²(θ/2), and the mean of h is 1 − log 2.
	data := filepath.Join(t.TempDir(), "data.csv")
	if err := os.WriteFile(data, []byte("x,outcome\n1,yes\n1,no\n"), 0o600); err != nil {
		t.Fatal(err)
	}
	for flags, want := range map[string]float64{
		"lqr --covariance 1 --time 20":                               0.3143077587637896,
		"lqr --covariance 1 --time 10 --eta 1+h^3 --start 30":        0.2281958706686823,
		"lqr --covariance 1 --time 20 --eta 2 --damping 1.5":         0.09231297693082502,
		"logistic --no-intercept --covariance 1 --time 60 --seed -3": 1 - math.Ln2,
	} {
		args := strings.Fields(flags)
		file := map[string]string{"lqr": simulatedPlant, "logistic": data}[args[0]]
		got := answer(t, append([]string{"simulate", args[0], file, "--paths", "2000"}, args[1:]...)...)
		mean, stderr := got["mean_h"].(float64), got["mean_h_stderr"].(float64)
		if !(math.Abs(mean-want) < 4*stderr && stderr < want/20) || got["paths_lost"] != 0.0 {
			t.Errorf("%s: got %v, want the mean %v", flags, got, want)
		}
	}
}

func TestSimulateWritesItsSeriesAndPlot(t *testing.T) {
	series, plot := filepath.Join(t.TempDir(), "h.txt"), filepath.Join(t.TempDir(), "h.svg")
	code, stdout, stderr := optcert(t, "simulate", "lqr", simulatedPlant, "--start", "2", "--damping", "1", "--level", "0.1",
		"--records", "4", "--quantiles", "0.25,0.75", "--paths", "50", "--csv", series, "--plot", plot)
	if code != exitAnswered || !strings.Contains(stdout, "50 paths reached h ≤ 0.1") {
		t.Fatalf("exit code %d\n%s%s", code, stdout, stderr)
	}
	table, _ := os.ReadFile(series)
	want := "time,mean_h,mean_h_stderr,paths_lost,h_quantile_0.25,h_quantile_0.75,mean_v2,mean_v2_stderr,fraction_outside\n0,"
	if !strings.HasPrefix(string(table), want) || strings.Count(string(table), "\n") != 6 {
		t.Errorf("the series is\n%s", table)
	}
	if picture, _ := os.ReadFile(plot); !strings.Contains(string(picture), "<svg") {
		t.Error("there is no picture")
	}
}

func TestSimulateAnswersWhenEveryPathIsLost(t *testing.T) {
	plot := filepath.Join(t.TempDir(), "h.svg")
	got := answer(t, "simulate", "lqr", simulatedPlant, "--start", "3", "--eta", "100", "--integrator", "euler", "--step", "1", "--plot", plot)
	if got["paths_lost"] != 1000.0 || got["mean_h"] != nil {
		t.Errorf("got %v", got)
	}
}

func TestSimulateRefusesBadInput(t *testing.T) {
	plant := "lqr " + simulatedPlant
	for line, want := range map[string]string{
		"": "say what",
		"logistic ../../examples/breast-cancer.csv": "separable",
		plant + " --start -1":                       "stabiliz",
		plant + " --covariance -1":                  "covariance",
		plant + " --covariance NaN":                 "covariance",
		plant + " --time 0":                         "--time is 0",
		plant + " --time -1":                        "time is -1",
		plant + " --paths 0":                        "--paths is 0",
		plant + " --damping -1":                     "damping",
		plant + " --eta h^":                         "--eta",
		plant + " --integrator rk4":                 "unknown",
		plant + " --csv " + simulatedPlant:          "also an input",
		plant + " --plot h.bmp":                     "format",
	} {
		if code, _, stderr := optcert(t, strings.Fields("simulate "+line)...); code != exitBadInput || !strings.Contains(stderr, want) {
			t.Errorf("%s: exit code %d, %s", line, code, stderr)
		}
	}
}
