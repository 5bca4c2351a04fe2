package main

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
)

// verifies runs verify, and wants the exit code and some phrases.
func verifies(t *testing.T, args string, want int, phrases ...string) {
	t.Helper()
	code, stdout, stderr := optcert(t, append([]string{"verify"}, strings.Fields(args)...)...)
	if code != want || strings.HasPrefix(stdout, "valid") != (want == exitAnswered) {
		t.Errorf("verify %s: exit code %d, want %d\n%s%s", args, code, want, stdout, stderr)
	}
	for _, phrase := range phrases {
		if !strings.Contains(stdout+stderr, phrase) {
			t.Errorf("verify %s: no %q in\n%s%s", args, phrase, stdout, stderr)
		}
	}
}

// The files were written by the last release of format version 1.
func TestVersion1FilesVerifyAsWhatTheyProved(t *testing.T) {
	t.Chdir(filepath.Join("..", "..", "pkg", "certificate", "testdata", "version1"))
	const firstOrder = "first-order model with the noise unperturbed, which claims nothing about the Jacobian set"
	for name, phrases := range map[string][]string{
		"spectrum":           {"dimension 3", "Bernoulli batches of 10 from 100"},
		"uncertain-spectrum": {firstOrder, "averages at most"},
		"paper-model":        {firstOrder, "understates the noise"},
		"data":               {"5×2 data"},
		"uncertain-data":     {firstOrder, "subspace of dimension 2", "averages at most"},
		"smooth":             {"every 1-strongly convex, 10-smooth function"},
	} {
		verifies(t, name+".json", exitAnswered, phrases...)
	}
}

func TestCertificateNamesItsDataAndVerifyTakesIt(t *testing.T) {
	t.Chdir(t.TempDir())
	const table = "a,b,y\n1.234567,0.5,1\n-1,0.25,2\n0.5,-0.5,0\n2,1,3\n-0.5,1,1\n"
	for name, text := range map[string]string{"own.csv": table, "other.csv": strings.Replace(table, "0.25", "0.26", 1)} {
		if err := os.WriteFile(name, []byte(text), 0o600); err != nil {
			t.Fatal(err)
		}
	}
	const rate = "rate --lr 0.1 --batch 2 --data own.csv --label y --intercept"
	for name, flags := range map[string]string{"named.json": "", "whole.json": "--embed-data"} {
		answer(t, strings.Fields(fmt.Sprint(rate, " --certificate ", name, " ", flags))...)
		if text, err := os.ReadFile(name); err != nil || strings.Contains(string(text), "1.234567") != (flags != "") {
			t.Errorf("with %q, %v, the certificate is %s", flags, err, text)
		}
		verifies(t, name+" --data own.csv --label y --intercept", exitAnswered, "a, b, intercept")
		verifies(t, name+" --data other.csv --label y --intercept", exitBadInput, "other data")
		verifies(t, name+" --data own.csv --label y --intercept --standardize", exitBadInput, "other data")
		verifies(t, name+" --data own.csv --label y", exitBadInput, "5 rows and 3 columns")
		verifies(t, name+" --intercept", exitBadInput, "needs --data")
	}
	verifies(t, "named.json", exitBadInput, "without its data", "--data")
	verifies(t, "whole.json", exitAnswered)

	answer(t, strings.Fields(rate+" --bins 2 --certificate bins.json")...)
	verifies(t, "bins.json", exitAnswered, "2 bins; the proof is about the bins")
	verifies(t, "bins.json --data own.csv --label y", exitBadInput, "says nothing about own.csv")
	if code, _, stderr := optcert(t, strings.Fields(rate+" --embed-data")...); code != exitBadInput {
		t.Errorf("--embed-data without a certificate: exit code %d, %s", code, stderr)
	}
}

func TestVerifyRepeatsTheAssumptions(t *testing.T) {
	t.Chdir(t.TempDir())
	for flags, phrases := range map[string][]string{
		"--paper-model --delta1 0.02":                       {"understates the noise", "claims nothing about the Jacobian set"},
		"--paper-model --weight-decay 0.01":                 {"weight decay 0.01"},
		"--bins 5 --batch 100 --delta2 0.001 --first-order": {"5 bins", "first-order"},
	} {
		answer(t, strings.Fields("rate --lr 0.1 --certificate proof.json "+flags)...)
		verifies(t, "proof.json", exitAnswered, phrases...)
	}
}

func TestACertificateThatSpellsOutARowNeedsConsent(t *testing.T) {
	t.Chdir(t.TempDir())
	if err := os.WriteFile("wide.csv", []byte("a,b,c,d,e\n3,0,1,0,0\n0,2,0,0,5\n"), 0o600); err != nil {
		t.Fatal(err)
	}
	line := strings.Fields("rate --data wide.csv --lr 0.01 --certificate proof.json")
	code, stdout, stderr := optcert(t, line...)
	if _, err := os.Stat("proof.json"); code == exitAnswered || err == nil || !strings.Contains(stderr, "--embed-data") || !strings.Contains(stdout, "certified") {
		t.Errorf("exit code %d: %s%s", code, stdout, stderr)
	}
	answer(t, append(line, "--embed-data")...)
}
