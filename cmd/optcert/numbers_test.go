package main

import (
	"strings"
	"testing"
)

func TestWholeNumbersTakeExponents(t *testing.T) {
	command := []string{"simulate", "lqr", "../../examples/plant-scalar.json", "--time", "0.1"}
	for text, want := range map[string]float64{"2e1": 20, "010": 10} {
		if got := answer(t, append(command, "--paths", text)...)["paths"]; got != want {
			t.Errorf("--paths %s gave %v paths, want %v", text, got, want)
		}
	}
	for flag, want := range map[string]string{
		"--paths=2.5": "whole number", "--seed=x": "whole number", "--covariance=0,5": "one number", "--covariance=1e999": "too large",
	} {
		if code, _, stderr := optcert(t, append(command, flag)...); code != exitBadInput || !strings.Contains(stderr, want) {
			t.Errorf("%s: exit code %d, %q; want %q", flag, code, stderr, want)
		}
	}
}
