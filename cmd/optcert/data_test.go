package main

import (
	"math"
	"os"
	"strings"
	"testing"
)

func TestFeatureFlags(t *testing.T) {
	t.Chdir(t.TempDir())
	if err := os.WriteFile("x.csv", []byte("size,target\n2,7\n6,9\n"), 0o600); err != nil {
		t.Fatal(err)
	}
	// Full-batch gradient descent diverges at 2 over the largest eigenvalue of XᵀX/N.
	for flags, largest := range map[string]float64{
		"":                          20,
		"--divide-by 2":             5,
		"--intercept":               (21 + math.Sqrt(19*19+4*16)) / 2,
		"--standardize --intercept": 1,
	} {
		got, _ := answer(t, strings.Fields("tune --data x.csv --drop target "+flags)...)["max_lr"].(float64)
		if !(math.Abs(got*largest/2-1) < 1e-4) {
			t.Errorf("%q: the largest lr is %v, want %v", flags, got, 2/largest)
		}
	}
	for line, want := range map[string]string{
		"tune --data x.csv":                                           "may be the target",
		"tune --data x.csv --drop target --divide-by 0":               "positive",
		"tune --data x.csv --drop target --first 0":                   "positive",
		"tune --data x.csv --drop target --labels=":                   "label is empty",
		"tune --data x.csv --label price":                             `no column "price"`,
		"tune --intercept":                                            "--data only",
		"tune --data x.csv --drop target --standardize --divide-by 2": "sets the scale",
	} {
		if code, _, stderr := optcert(t, strings.Fields(line)...); code != exitBadInput || !strings.Contains(stderr, want) {
			t.Errorf("%s: exit code %d, %q; want %q", line, code, stderr, want)
		}
	}
}

func TestTuningAdvice(t *testing.T) {
	t.Chdir(t.TempDir())
	if err := os.WriteFile("ascent.json", []byte(`{"A": 1, "B": 1, "C": 1, "D": 0}`), 0o600); err != nil {
		t.Fatal(err)
	}
	for line, want := range map[string]string{"tune --bins 2 --system ascent.json": "sign of B", "tune --bins 2": "do not round it up"} {
		if _, stdout, stderr := optcert(t, strings.Fields(line)...); !strings.Contains(stdout, want) {
			t.Errorf("%s: got %q and %q, want %q", line, stdout, stderr, want)
		}
	}
}
