package main

import (
	"encoding/json"
	"strings"
	"testing"
	"time"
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

func TestAnOverdueEstimateIsNotRepeated(t *testing.T) {
	var log strings.Builder
	p := (&app{stderr: &log}).progress("tune")
	p.now = func() time.Time { return p.start.Add(time.Second) }
	p.update(3, 4)
	p.now = func() time.Time { return p.start.Add(time.Minute) }
	if p.draw(); log.String() != "tune: working for 1m0s, 3 of 4 done\n" {
		t.Errorf("got %q", log.String())
	}
}
