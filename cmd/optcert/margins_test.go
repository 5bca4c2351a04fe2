package main

import (
	"math"
	"os"
	"path/filepath"
	"strings"
	"testing"
)

func TestMarginsOfHeavyBall(t *testing.T) {
	plot := filepath.Join(t.TempDir(), "bode.csv")
	got := answer(t, "margins", "--optimizer", "hb", "--lr", "0.125", "--momentum", "0.9", "--curvature", "4", "--bode", plot)
	for key, want := range map[string]float64{"gain_margin": 7.6, "phase_margin": 7.741, "phase_margin_frequency": 0.73886, "rho": math.Sqrt(0.9)} {
		if value, _ := got[key].(float64); math.Abs(value/want-1) > 1e-4 {
			t.Errorf("%s is %v, want %v", key, got[key], want)
		}
	}
	if table, err := os.ReadFile(plot); err != nil || !strings.HasPrefix(string(table), "loop,frequency,gain_db") {
		t.Errorf("no table: %v", err)
	}
	if got := answer(t, "margins", "--lr", "4"); got["stable"] != false || got["gain_margin"] != 0.5 || got["phase_margin"] != nil {
		t.Errorf("an unstable loop gave %v", got)
	}
}

func TestMarginsRefuseBadInput(t *testing.T) {
	t.Chdir(t.TempDir())
	for words, line := range map[string]string{
		"--lr is missing": "", "curvature is 0": "--lr 1 --curvature 0", "has 2 values": "--lr 1,2", "unknown flag": "--lr 1 --batch 8",
		"belongs to": "--lr 1 --nu 0.5", "cannot tell the format": "--lr 1 --bode x.gif", "both name": "--lr 1 --bode x.png --nyquist ./x.png",
	} {
		if code, _, stderr := optcert(t, strings.Fields("margins "+line)...); code != exitBadInput || !strings.Contains(stderr, words) {
			t.Errorf("%q: exit code %d, error %q", line, code, stderr)
		}
	}
}
