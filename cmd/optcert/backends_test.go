package main

import (
	"math"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/optcert/optcert/internal/testkit/mosektest"
)

func TestBackendsThroughTheCommands(t *testing.T) {
	repository, _ := filepath.Abs("../..")
	inCopyOfExamples(t, repository)
	home := mosektest.Home(t)
	t.Setenv("MOSEKBINDIR", filepath.Join(home, "mosek"))
	const problem = " --optimizer hb --momentum 0.9 --spectrum h.csv --delta1 0.05"
	if err := os.WriteFile("h.csv", []byte("1\n0.1\n"), 0o600); err != nil {
		t.Fatal(err)
	}
	expect := func(line string, code int, want string) {
		t.Helper()
		if got, stdout, stderr := optcert(t, strings.Fields(line)...); got != code || !strings.Contains(stdout+stderr, want) {
			t.Errorf("optcert %s: exit code %d, want %d and %q\n%s%s", line, got, code, want, stdout, stderr)
		}
	}
	unavailable := func(cause, words string) {
		t.Helper()
		expect("backends --json", exitAnswered, `"cause": "`+cause)
		expect("rate --lr 0.1 --backend mosek"+problem, exitFailed, words)
		expect("rate --lr 0.1 --json --backend auto --mosek-preset paper"+problem, exitAnswered, `"backend": "native"`)
	}
	unavailable("no-library", "library is missing")
	expect("rate --lr 0.1 --mosek-preset paper", exitBadInput, "no effect")
	expect("rate --lr 0.1 --backend auto --mosek-preset table", exitBadInput, `"table"`)
	expect("rate --lr 0.1 --backend auto --mosek-library nowhere", exitBadInput, "nowhere")
	expect("solve examples/lyapunov.dat-s --backend mosek --mosek-param MSK_IPAR_LOG", exitBadInput, "NAME=VALUE")
	mosektest.Install(t, home, 9)
	unavailable("wrong-version", "9.0")
	mosektest.Install(t, home, 12)
	unavailable("no-license", "licence is missing")
	mosektest.License(t, home, "expired")
	unavailable("license-expired", "expired")

	mosektest.License(t, home, mosektest.Valid)
	const named = `"backend": "mosek"`
	expect("backends --check", exitAnswered, "passes the conformance suite")
	expect("backends", exitAnswered, "auto chooses mosek")
	expect("backends --check --mosek-param MSK_IPAR_INTPNT_MAX_ITERATIONS=1", exitFailed, "fails sdo1")
	expect("rate --lr 0.1 --json"+problem, exitAnswered, `"backend": "native"`)
	expect("rate --lr 0.1 --json --backend auto --mosek-preset paper --certificate proof.json"+problem, exitAnswered, named)
	expect("verify proof.json", exitAnswered, "")
	expect("tune --json --backend mosek"+problem, exitAnswered, named)
	expect("sweep --lr 0.05,0.1 --backend mosek"+problem, exitAnswered, ",mosek\n")
	expect("solve examples/lyapunov.dat-s --backend mosek --log --mosek-param MSK_DPAR_PRESOLVE_TOL_X=3e-7", exitAnswered, "PRESOLVE_TOL_X 3e-07")
	expect("solve examples/lyapunov.dat-s --backend auto --mosek-param MSK_DPAR_NONSENSE=1", exitBadInput, "MSK_DPAR_NONSENSE")
	expect("figures fig01 --json --backend mosek", exitAnswered, named)
}

func TestExportedProgramHasAMargin(t *testing.T) {
	repository, _ := filepath.Abs("../..")
	inCopyOfExamples(t, repository)
	rate := answer(t, strings.Fields("rate --optimizer hb --lr 0.1 --momentum 0.9 --spectrum examples/spectrum.csv --export p.dat-s.gz")...)
	solved := answer(t, "solve", "p.dat-s.gz")
	if cost, _ := solved["primal_objective"].(float64); rate["status"] != "certified" || solved["status"] != "optimal" || !(cost < 0) || math.IsInf(cost, 0) {
		t.Errorf("got %v and %v", rate, solved)
	}
	code, _, stderr := optcert(t, strings.Fields("rate --lr 10 --export none.dat-s")...)
	if _, err := os.Stat("none.dat-s"); code != exitAnswered || err == nil || !strings.Contains(stderr, "not written") {
		t.Errorf("an unstable setting: exit code %d, %s", code, stderr)
	}
	for _, flags := range []string{
		"--export p --certificate ./p", "--export p --method estimate", "--export nowhere/p",
		"--export examples/spectrum.csv --spectrum examples/spectrum.csv",
	} {
		if code, _, stderr := optcert(t, strings.Fields("rate --lr 0.1 "+flags)...); code != exitBadInput {
			t.Errorf("%s: exit code %d, %s", flags, code, stderr)
		}
	}
}
