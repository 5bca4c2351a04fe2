package main

import (
	"encoding/json"
	"math"
	"os"
	"path/filepath"
	"strings"
	"testing"
)

func writeProgram(t *testing.T, text string) string {
	t.Helper()
	path := filepath.Join(t.TempDir(), "p.dat-s")
	if err := os.WriteFile(path, []byte(text), 0o600); err != nil {
		t.Fatal(err)
	}
	return path
}

func TestSolveAnswersAndSavesTheSolution(t *testing.T) {
	path := filepath.Join(t.TempDir(), "solution.json")
	got := answer(t, "solve", "../../examples/lyapunov.dat-s", "--solution", path)
	for _, key := range []string{"primal_objective", "dual_objective"} {
		if v, _ := got[key].(float64); got["status"] != "optimal" || math.Abs(v-152.0/27) > 2e-6 {
			t.Errorf("got %v", got)
		}
	}
	var saved struct {
		X []float64
		Y [][][]float64
	}
	data, err := os.ReadFile(path)
	if err == nil {
		err = json.Unmarshal(data, &saved)
	}
	if err != nil || math.Abs(saved.X[0]-4.0/3) > 1e-5 || math.Abs(saved.Y[0][1][1]-4.0/3) > 1e-5 {
		t.Errorf("%v\n%s", err, data)
	}
}

func TestSolveAnswersWhenInfeasible(t *testing.T) {
	got := answer(t, "solve", writeProgram(t, "1\n1\n-2\n1\n0 1 1 1 2\n1 1 1 1 1\n1 1 2 2 -1\n"))
	if got["status"] != "primal-infeasible" || got["primal_objective"] != nil {
		t.Errorf("got %v", got)
	}
}

func TestSolveRefusesBadFiles(t *testing.T) {
	for text, want := range map[string]string{
		"1\n1\n2\n1\n1 1 3 1 1\n":         "line 5",
		"1\n1\n900000000\n1\n1 1 1 1 1\n": "GB of memory",
	} {
		if code, _, stderr := optcert(t, "solve", writeProgram(t, text)); code != exitBadInput || !strings.Contains(stderr, want) {
			t.Errorf("exit code %d, %q; want %q", code, stderr, want)
		}
	}
}

func TestSolveRefusesAHugeSolutionFile(t *testing.T) {
	code, _, stderr := optcert(t, "solve", writeProgram(t, "1\n1\n20000\n1\n1 1 1 1 1\n"), "--solution", filepath.Join(t.TempDir(), "s.json"))
	if code != exitBadInput || !strings.Contains(stderr, "8e+08 numbers") {
		t.Errorf("exit code %d, %q", code, stderr)
	}
}
