package main

import (
	"context"
	"encoding/csv"
	"encoding/json"
	"io"
	"math"
	"os"
	"strconv"
	"strings"
	"testing"
)

// inScratchFolder moves the test to a folder with a few small inputs.
func inScratchFolder(t *testing.T) {
	t.Helper()
	t.Chdir(t.TempDir())
	for name, content := range map[string]string{
		"h.csv":    "1\n10\n",
		"zero.csv": "1\n0\n",
		"nan.csv":  "1\nNaN\n",
		"neg.csv":  "1\n-0.5\n",
		"one.csv":  "1\n",
		"x.csv":    "a,b,y\n2,0,9\n0,4,8\n",
		"gd.json":  `{"A": [[1]], "B": [-0.05], "C": [1]}`,
		"noC.json": `{"A": [[1]], "B": [-0.05]}`,
		"bad.json": `{"A": [[1]], "B": [-0.05, 1], "C": [1]}`,
	} {
		if err := os.WriteFile(name, []byte(content), 0o600); err != nil {
			t.Fatal(err)
		}
	}
}

func wantBelow(t *testing.T, what string, got any, want, tol float64) {
	t.Helper()
	if v, ok := got.(float64); !ok || v > want*(1+1e-15) || v < want*(1-tol) {
		t.Errorf("%s is %v, want at most %v, within %g", what, got, want, tol)
	}
}

func TestRateMatchesClosedForms(t *testing.T) {
	inScratchFolder(t)
	for line, gap := range map[string]float64{
		"--spectrum h.csv --optimizer gd --lr 0.05":                                     0.05,
		"--spectrum h.csv --lr 0.05 --method sdp --backend auto --threads 1":            0.05,
		"--spectrum h.csv --standard":                                                   2.0 / 11,
		"--spectrum h.csv --optimizer heavy-ball --lr 0.1 --momentum 0.81":              0.1,
		"--spectrum h.csv --optimizer lookahead --lookahead 0 --lr 0.1 --momentum 0.81": 0.1,
		"--spectrum h.csv --optimizer qhm --nu 1 --lr 1 --momentum 0.81":                0.1,
		"--spectrum h.csv --optimizer custom --system gd.json":                          0.05,
		"--spectrum h.csv --system gd.json --lr 2":                                      0.1,
		"--spectrum one.csv --lr 0.5 --delta1 0.2":                                      0.5 * 0.81,
		"--spectrum one.csv --lr 0.5 --delta1 0.2 --first-order":                        0.4,
		"--spectrum one.csv --lr 0.5 --samples 4 --batch 1":                             1 - math.Sqrt(0.25+0.25*0.75),
		"--spectrum zero.csv --lr 0.5 --delta2 0.1 --range-only":                        0.5 * 0.81,
		"--data x.csv --drop y --lr 0.1":                                                0.2,
		"--data x.csv --columns a,b --divide-by 2 --lr 0.1":                             0.05,
		"--lr 0.5 --bins 10":     0.0005,
		"--lr 0.5 --paper-model": 0.0005,
	} {
		got := answer(t, strings.Fields("rate "+line)...)
		if got["status"] != "certified" {
			t.Errorf("%s: got %v", line, got)
			continue
		}
		wantBelow(t, line+": the gap", got["gap"], gap, 1e-6)
		if rho, _ := got["rho"].(float64); math.Abs(rho-(1-gap)) > 1e-6 {
			t.Errorf("%s: rho is %v, want %v", line, rho, 1-gap)
		}
	}
}

func TestNoProofIsAnAnswerAndWritesNothing(t *testing.T) {
	inScratchFolder(t)
	for line, status := range map[string]string{
		"--spectrum h.csv --lr 0.3":                 "unstable",
		"--spectrum zero.csv --lr 0.5 --delta2 0.1": "no-certificate",
	} {
		got := answer(t, strings.Fields("rate --certificate proof.json "+line)...)
		if _, err := os.Stat("proof.json"); got["status"] != status || got["steps_per_decade"] != nil || err == nil {
			t.Errorf("%s: got %v, and the file's error is %v", line, got, err)
		}
	}
}

func TestBadInputIsNamed(t *testing.T) {
	inScratchFolder(t)
	for line, part := range map[string]string{
		"rate":                                          "--lr is missing",
		"rate --lr 1 extra":                             "extra",
		"rate --lr NaN":                                 "NaN",
		"rate --lr -1":                                  "-1",
		"rate --lr 1 --lr 2":                            "twice",
		"rate --lr 0,1":                                 "sweep",
		"rate --lr 1 --optimizer adam":                  "adam",
		"rate --lr 1 --momentum 0.9":                    "takes none",
		"rate --lr 1 --optimizer hb --nu 0":             "--nu belongs to",
		"rate --lr 1 --optimizer qhm":                   "needs --nu",
		"rate --lr 1 --standard":                        "--standard",
		"rate --optimizer hb --system gd.json":          "--system belongs to",
		"rate --system noC.json":                        "matrix C is missing",
		"rate --system bad.json":                        "matrix B",
		"rate --lr 1 --batch 0":                         "--batch is 0",
		"rate --lr 1 --batch 1.5":                       "whole",
		"rate --lr 1 --batch 2001":                      "2000",
		"rate --lr 1 --delta1 -1":                       "delta1",
		"rate --lr 1 --range-only":                      "--delta2",
		"rate --lr 1 --tol 0":                           "--tol",
		"rate --lr 1 --method guess":                    "guess",
		"rate --lr 1 --backend simplex":                 "simplex",
		"rate --lr 1 --drop 1":                          "--spectrum or --data",
		"rate --lr 1 --spectrum=":                       "empty",
		"rate --lr 1 --spectrum absent.csv":             "absent.csv",
		"rate --lr 1 --spectrum nan.csv":                "line 2",
		"rate --lr 1 --spectrum neg.csv":                "-0.5",
		"rate --lr 1 --spectrum h.csv --batch 1":        "--samples",
		"rate --lr 1 --spectrum h.csv --samples 0":      "--samples is 0",
		"rate --lr 1 --spectrum h.csv --data x.csv":     "--data",
		"rate --lr 1 --data x.csv --certificate x.csv":  "also an input",
		"rate --lr 1 --certificate absent/proof.json":   "no folder",
		"rate --lr 1 --method estimate --certificate p": "proves nothing",
		"tune --lr 1":                                   "tuned",
		"sweep --lr 1":                                  "nothing is swept",
		"sweep --lr 0:1:5":                              "positive ends",
		"sweep --lr 1,2 --tune":                         "tuned",
		"sweep --lr 1 --batch 10,3000":                  "3000",
		"verify":                                        "1 arg",
		"verify absent.json":                            "absent.json",
		"verify gd.json":                                "gd.json",
		"rat":                                           "rate",
	} {
		if code, stdout, stderr := optcert(t, strings.Fields(line)...); code != exitBadInput || stdout != "" || !strings.Contains(stderr, part) {
			t.Errorf("%s: exit code %d, output %q, error %q; want 2 and %q", line, code, stdout, stderr, part)
		}
	}
}

func TestVerifyStatesTheClaimAndRejectsAFalseOne(t *testing.T) {
	inScratchFolder(t)
	rate := answer(t, strings.Fields("rate --spectrum h.csv --samples 50 --batch 10 --optimizer nag --lr 0.02 --momentum 0.5 --certificate proof.json")...)
	if got := answer(t, "verify", "proof.json"); got["valid"] != true || got["gap"] != rate["gap"] {
		t.Errorf("got %v for %v", got, rate)
	}
	_, words, _ := optcert(t, "verify", "proof.json")
	for _, part := range []string{"valid", "Nesterov, lr 0.02, momentum 0.5", "from 1 to 10", "Bernoulli batches of 10 from 50"} {
		if !strings.Contains(words, part) {
			t.Errorf("%q does not say %q", words, part)
		}
	}

	var proof map[string]any
	text, _ := os.ReadFile("proof.json")
	if err := json.Unmarshal(text, &proof); err != nil {
		t.Fatal(err)
	}
	proof["gap"] = proof["gap"].(float64) * 1.00001
	text, _ = json.Marshal(proof)
	if err := os.WriteFile("proof.json", text, 0o600); err != nil {
		t.Fatal(err)
	}
	code, stdout, _ := optcert(t, "verify", "proof.json", "--json")
	var got map[string]any
	if err := json.Unmarshal([]byte(stdout), &got); err != nil || code != exitFailed || got["valid"] != false {
		t.Errorf("exit code %d, output %s", code, stdout)
	}
}

func TestTuneFindsTheTextbookStep(t *testing.T) {
	inScratchFolder(t)
	got := answer(t, "tune", "--spectrum", "h.csv", "--certificate", "proof.json")
	wantBelow(t, "gap", got["gap"], 2.0/11, 1e-5)
	wantBelow(t, "lr", got["lr"], 2.0/11*(1+1e-5), 2e-5)
	wantBelow(t, "max_lr", got["max_lr"], 0.2, 1e-5)
	answer(t, "verify", "proof.json")
}

func TestSweep(t *testing.T) {
	inScratchFolder(t)
	const line = "sweep --spectrum one.csv --delta1 0,0.2 --lr 0.01:1:3 --first-order"
	_, table, _ := optcert(t, strings.Fields(line)...)
	records, err := csv.NewReader(strings.NewReader(table)).ReadAll()
	if err != nil || len(records) != 7 || strings.Join(records[0], ",") != "delta1,lr,status,gap,rho,steps_per_decade" {
		t.Fatalf("got %q, %v", table, err)
	}
	for i, want := range []float64{0.01, 0.1, 1, 0.008, 0.08, 0.8} {
		gap, _ := strconv.ParseFloat(records[i+1][3], 64)
		wantBelow(t, strings.Join(records[i+1], ","), gap, want, 1e-6)
	}
	_, summary, _ := optcert(t, strings.Fields(line+" --out table.csv")...)
	if saved, _ := os.ReadFile("table.csv"); string(saved) != table || !strings.Contains(summary, "6 certified") {
		t.Errorf("saved %q, and said %q", saved, summary)
	}

	answer(t, strings.Fields("sweep --spectrum h.csv --optimizer hb --momentum 0,0.81 --tune --out table.json")...)
	var saved struct{ Points []map[string]any }
	text, _ := os.ReadFile("table.json")
	if err := json.Unmarshal(text, &saved); err != nil || len(saved.Points) != 2 {
		t.Fatalf("saved %s: %v", text, err)
	}
	wantBelow(t, "max_lr", saved.Points[0]["max_lr"], 0.2, 1e-5)
	wantBelow(t, "max_lr", saved.Points[1]["max_lr"], 0.362, 1e-5)
}

func TestInterrupt(t *testing.T) {
	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	var stderr strings.Builder
	if code := run(ctx, strings.Fields("sweep --lr 1e-3:1:1000"), io.Discard, &stderr); code != exitFailed || !strings.Contains(stderr.String(), "interrupted") {
		t.Errorf("exit code %d, error %q", code, stderr.String())
	}
}
