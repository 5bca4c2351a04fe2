package main

import (
	"math"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/optcert/optcert/pkg/result"
)

func TestDesignedSettingsHaveTheirRate(t *testing.T) {
	problem := []string{"--paper-model", "--batch", "4", "--label-noise", "1"}
	best := answer(t, append([]string{"design", "--max-risk", "0.05"}, problem...)...)
	flag := func(key string) string { return "--" + key + "=" + jsonText(t, best[key]) }
	again := answer(t, append([]string{"rate", "--optimizer", "lookahead", flag("lr"), flag("momentum"), flag("lookahead")}, problem...)...)
	if again["status"] != "certified" || again["gap"] != best["gap"] || again["steady_risk"].(float64) > 0.05 {
		t.Errorf("design gave %v, and rate gives %v", best, again)
	}
	for _, bad := range []string{"--momentum 0.9", "--max-risk 1", "--front", "--max-risk 0 --label-noise 1"} {
		if code, _, stderr := optcert(t, strings.Fields("design --paper-model "+bad)...); code != exitBadInput {
			t.Errorf("%s: exit code %d, %s", bad, code, stderr)
		}
	}
}

func jsonText(t *testing.T, value any) string {
	var text strings.Builder
	if err := (result.Values{"": value}).WriteJSON(&text); err != nil {
		t.Fatal(err)
	}
	return strings.Trim(text.String(), "{}\": \n")
}

func TestWitnessReplays(t *testing.T) {
	path := filepath.Join(t.TempDir(), "witness.json")
	r := answer(t, "rate", "--paper-model", "--optimizer", "hb", "--lr", "0.1", "--momentum", "0.99", "--delta1", "0.2", "--witness", path)
	run := answer(t, "replay", path, "--steps", "20000")
	if gap := r["gap"].(float64); r["status"] != "unstable" || gap >= 0 || math.Abs(run["replayed_gap"].(float64)/gap-1) > 0.02 {
		t.Errorf("rate gave %v, and replay %v", r, run)
	}
	text, err := os.ReadFile(path)
	if err == nil {
		err = os.WriteFile(path, []byte(strings.Replace(string(text), `"delta1":0.2`, `"delta1":0.1`, 1)), 0o600)
	}
	if code, stdout, _ := optcert(t, "replay", path); err != nil || code != exitFailed {
		t.Errorf("a witness outside its bounds gave exit code %d, %s (%v)", code, stdout, err)
	}
}
