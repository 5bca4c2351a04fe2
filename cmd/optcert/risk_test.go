package main

import (
	"fmt"
	"math"
	"os"
	"path/filepath"
	"strings"
	"testing"
)

func riskFile(t *testing.T, text string) string {
	t.Helper()
	path := filepath.Join(t.TempDir(), "values.csv")
	if err := os.WriteFile(path, []byte(text), 0o600); err != nil {
		t.Fatal(err)
	}
	return path
}

func wantRisk(t *testing.T, want []float64, args ...string) {
	t.Helper()
	got, _ := answer(t, append([]string{"risk"}, args...)...)["risk"].([]any)
	if len(got) != len(want) {
		t.Fatalf("%v: got %v, want %v", args, got, want)
	}
	for i := range want {
		if v, _ := got[i].(float64); !(math.Abs(v/want[i]-1) < 1e-12) {
			t.Errorf("%v: got %v, want %v", args, got, want)
		}
	}
}

func TestRiskByHand(t *testing.T) {
	one := []string{"--spectrum", riskFile(t, "2\n"), "--lr", "0.25"} // Each step halves θ.
	wantRisk(t, []float64{1.0 / 16, 1, 0.25}, append(one, "--steps", "2,0,1", "--plot", filepath.Join(t.TempDir(), "risk.svg"))...)
	wantRisk(t, []float64{0.25, 9.0 / 64}, append(one, "--steps", "1,2", "--lr-schedule", "0:1, 1:0.5:jump")...)
	wantRisk(t, []float64{9.0 / 64}, append(one, "--steps", "2", "--average", "uniform", "--average-from", "1")...)
	wantRisk(t, []float64{0.95 * 0.95}, append(one, "--steps", "1", "--average", "ema:0.9")...)
	// The start follows the file's order, which is not that of the loss.
	wantRisk(t, []float64{(3*1*4 + 5*9) / 2.0}, "--spectrum", riskFile(t, "1 3\n0 1\n5 1\n"), "--start", riskFile(t, "2\n8\n3\n"), "--lr", "0.1", "--steps", "0")
	wantRisk(t, []float64{0.5}, "--data", riskFile(t, "1 2\n3 4\n"), "--start", riskFile(t, "2,-2\n"), "--divide-by", "2", "--lr", "0.1", "--steps", "0")
}

func TestRiskOfDataThatALossDoesNotKeep(t *testing.T) {
	const n = 220
	var text strings.Builder
	for i := range n {
		fmt.Fprintf(&text, "%s6%s\n", strings.Repeat("0,", i), strings.Repeat(",0", n-1-i))
	}
	wantRisk(t, []float64{4.5}, "--data", riskFile(t, text.String()), "--divide-by", "2", "--lr", "0.1", "--steps", "0")
}

func TestRiskThatDivergesIsAnAnswer(t *testing.T) {
	got := answer(t, "risk", "--lr", "5", "--batch", "10", "--steps", "1,1e9", "--plot", filepath.Join(t.TempDir(), "risk.svg"))
	if list, _ := got["risk"].([]any); got["diverges"] != true || len(list) != 2 || list[0] == nil || list[1] != nil {
		t.Errorf("got %v", got)
	}
}

func TestCriticalBatchAgreesWithTarget(t *testing.T) {
	problem := strings.Fields("--spectrum ../../examples/spectrum.csv --samples 2000 --label-noise 1 --target 0.1 --best-lr")
	scaling := answer(t, append([]string{"critical-batch", "--batch", "10,100", "--plot", filepath.Join(t.TempDir(), "batch.svg")}, problem...)...)
	one := answer(t, append([]string{"risk", "--batch", fmt.Sprint(scaling["critical_batch"])}, problem...)...)
	if points, _ := scaling["points"].([]any); len(points) != 3 || one["steps"] == nil || one["steps"] != scaling["critical_steps"] {
		t.Errorf("got %v and %v", scaling, one)
	}
}

func TestRiskNamesBadInput(t *testing.T) {
	for line, cause := range map[string]string{
		"risk --lr 0.1 --steps 1,-3":                            "step -3",
		"risk --lr 0.1 --steps 1.5":                             "whole numbers",
		"risk --lr 0.1 --steps=":                                "--steps is empty",
		"risk --lr 0.1 --delta1 0.1":                            "no exact expected loss",
		"risk --lr 0.1 --lr-schedule=":                          "--lr-schedule is empty",
		"risk --lr 0.1 --lr-schedule cosine":                    "STEP:VALUE",
		"risk --lr 0.1 --lr-schedule 0:1,9:0:wavy":              "choose linear",
		"risk --lr 0.1 --momentum 0 --momentum-schedule 0:0.9":  "sets the momentum",
		"risk --lr 0.1 --average ema":                           "ema:DECAY",
		"risk --lr 0.1 --average-from 3":                        "needs --average",
		"risk --best-lr":                                        "needs --target",
		"risk --target 1":                                       "--best-lr",
		"risk --lr 0.1 --target 1 --steps 3":                    "finds the number of steps",
		"risk --lr 0.5 --batch 8 --label-noise 1 --target 0.01": "below the noise floor",
		"critical-batch --best-lr":                              "--target is missing",
		"critical-batch --best-lr --target 1 --batch 5,0":       "--batch is 0",
	} {
		if code, _, stderr := optcert(t, strings.Fields(line)...); code != exitBadInput || !strings.Contains(stderr, cause) {
			t.Errorf("%s: exit code %d, error %q, want %q", line, code, stderr, cause)
		}
	}
}

func FuzzRiskFlags(f *testing.F) {
	for _, seed := range []string{"0:1,100:0:cosine", "1:1e3:4,7", "ema:0.9", "0:NaN", "::,"} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, text string) {
		_, _ = parseAverage(text)
		if s, err := parseSchedule("lr-schedule", text); err == nil && len(s) != strings.Count(text, ",")+1 {
			t.Errorf("%q gives %v", text, s)
		}
		steps, _ := parseSteps(text)
		for _, step := range steps {
			if step < 0 {
				t.Errorf("%q gives step %d", text, step)
			}
		}
	})
}

func TestCriticalBatchTakesASamplingWithoutABatch(t *testing.T) {
	got := answer(t, strings.Fields("critical-batch --data ../../examples/regression.csv --label y --sampling fixed --lr 0.05 --target 0.1")...)
	if got["critical_batch"] == nil {
		t.Errorf("got %v", got)
	}
}
