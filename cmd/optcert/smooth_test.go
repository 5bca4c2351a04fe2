package main

import (
	"math"
	"path/filepath"
	"strings"
	"testing"
)

func TestSmoothProofAndCycleRoundTrip(t *testing.T) {
	proof, cycle := filepath.Join(t.TempDir(), "proof.json"), filepath.Join(t.TempDir(), "cycle.json")
	answer(t, append(strings.Fields("rate --optimizer nag --standard --mu 1 --lipschitz 100 --history 2 --sensitivity --certificate"), proof)...)
	if got := answer(t, "verify", proof); math.Abs(got["rho"].(float64)-0.927933) > 1e-6 || math.Abs(got["sensitivity"].(float64)-0.185909) > 1e-6 {
		t.Errorf("verify gave %v", got)
	}
	if _, words, _ := optcert(t, "verify", proof); !strings.Contains(words, "every 1-strongly convex, 100-smooth function") || strings.Contains(words, "mean square") {
		t.Errorf("verify said\n%s", words)
	}
	found := answer(t, append(strings.Fields("rate --optimizer hb --standard --mu 1 --lipschitz 25 --witness"), cycle)...)
	if got := answer(t, "replay", cycle); found["status"] != "unstable" || got["replayed_gap"].(float64) >= 0 {
		t.Errorf("rate gave %v, and replay %v", found, got)
	}
}

func TestSmoothFlagsThatDoNotFit(t *testing.T) {
	for line, want := range map[string]string{
		"rate --lr 0.1 --mu 1":                            "needs --lipschitz",
		"rate --lr 0.1 --history 2":                       "needs --mu",
		"rate --lr 0.1 --mu 2 --lipschitz 1":              "at most L",
		"rate --lr 0.1 --mu 1 --lipschitz 2 --bins 3":     "quadratic loss",
		"rate --lr 0.1 --mu 1 --lipschitz 2 --delta1 0.1": "quadratic loss",
		"risk --lr 0.1 --mu 1 --lipschitz 2 --steps 5":    "quadratic loss",
	} {
		if code, _, stderr := optcert(t, strings.Fields(line)...); code != exitBadInput || !strings.Contains(stderr, want) {
			t.Errorf("%s: exit code %d, error %q", line, code, stderr)
		}
	}
}
