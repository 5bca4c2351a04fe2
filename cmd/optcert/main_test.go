package main

import (
	"encoding/json"
	"math"
	"strings"
	"testing"
	"time"

	"gonum.org/v1/gonum/mat"
)

// optcert runs a command line in this process.
func optcert(t *testing.T, args ...string) (code int, stdout, stderr string) {
	t.Helper()
	var out, errs strings.Builder
	code = run(t.Context(), args, &out, &errs)
	return code, out.String(), errs.String()
}

// answer runs a command line with --json, requires an answer, and decodes it.
func answer(t *testing.T, args ...string) map[string]any {
	t.Helper()
	code, stdout, stderr := optcert(t, append(args, "--json")...)
	var values map[string]any
	if err := json.Unmarshal([]byte(stdout), &values); code != exitAnswered || err != nil {
		t.Fatalf("%v: exit code %d, JSON error %v\n%s%s", args, code, err, stdout, stderr)
	}
	return values
}

func TestUnknownFlagIsBadInput(t *testing.T) {
	code, stdout, stderr := optcert(t, "--bogus", "--json")
	if code != exitBadInput || !strings.Contains(stderr, "--bogus") || !json.Valid([]byte(stdout)) {
		t.Errorf("exit code %d, output %q, error %q", code, stdout, stderr)
	}
}

func TestJSONHoldsNoInfinity(t *testing.T) {
	var out strings.Builder
	inf := math.Inf(1)
	err := writeJSON(&out, fields{"a": inf, "b": []fields{{"c": []float64{math.NaN(), 2}}}, "m": mat.NewDense(2, 1, []float64{1, -inf})})
	want := `{"a":null,"b":[{"c":[null,2]}],"m":[[1],[null]]}`
	if got := strings.Join(strings.Fields(out.String()), ""); err != nil || got != want {
		t.Errorf("got %s, %v; want %s", got, err, want)
	}
}

func TestProgressIsSilentUntilWorkIsLong(t *testing.T) {
	var log strings.Builder
	p := (&app{stderr: &log}).progress("sweep")
	for done, elapsed := range []time.Duration{0, time.Second, 20 * time.Second, 21 * time.Second} {
		p.now = func() time.Time { return p.start.Add(elapsed) }
		p.update(done, 10)
	}
	p.clear()
	if want := "sweep: 2 of 10, about 1m20s left\n"; log.String() != want {
		t.Errorf("got %q, want %q", log.String(), want)
	}
}
