package main

import (
	"fmt"
	"math"
	"os"
	"path/filepath"
	"strings"
	"testing"
)

const labelledData = "--data ../../examples/regression.csv --label y --batch 8 --weight-decay 1e-3"

func answerTo(t *testing.T, format string, args ...any) map[string]any {
	t.Helper()
	return answer(t, strings.Fields(fmt.Sprintf(format, args...))...)
}

func TestRiskRepeatsWhatTuneChose(t *testing.T) {
	for _, search := range []string{"lr", "lr,momentum,schedule"} {
		plan := answerTo(t, "tune %s --optimizer nag --momentum 0.5 --sampling fixed --steps 200 --search %s", labelledData, search)
		run := answerTo(t, "risk %s --optimizer nag --sampling fixed --steps 200 --lr %v --momentum %v --lr-schedule %v", labelledData, plan["lr"], plan["momentum"], plan["schedule"])
		want, _ := run["risk"].([]any)[0].(float64)
		if loss, _ := plan["loss"].(float64); !(math.Abs(loss/want-1) < 1e-7) || plan["status"] != "certified" || plan["label"] != "y" {
			t.Errorf("tune gives %v, and risk %v", plan, run)
		}
		if ends, _ := plan["lr_range"].([]any); len(ends) != 2 || (plan["decay"] == "constant") != (search == "lr") {
			t.Errorf("tune gives %v", plan)
		}
	}
}

func TestOnlyDataWithAFixedJacobianHasABudgetByDefault(t *testing.T) {
	for line, steps := range map[string]any{
		"tune " + labelledData:                         1000.0,
		"design " + labelledData:                       1000.0,
		"tune --bins 5 --steps 50":                     50.0,
		"tune --bins 5":                                nil,
		"tune --steps inf " + labelledData:             nil,
		"tune --bins 3 " + labelledData:                nil,
		"tune --delta1 0.01 " + labelledData:           nil,
		"design --tol 0.1 --steps inf " + labelledData: nil,
	} {
		if got := answerTo(t, "%s", line); got["steps"] != steps || got["lr"] == nil || got["gap"] == nil {
			t.Errorf("%s: got %v", line, got)
		}
	}
}

func TestTuneWritesItsPictureAndProof(t *testing.T) {
	dir := t.TempDir()
	answerTo(t, "tune %s --plot %s/a.csv --certificate %[2]s/proof.json --embed-data", labelledData, dir)
	answerTo(t, "plot tune %s --out %s/b.csv", labelledData, dir)
	a, _ := os.ReadFile(filepath.Join(dir, "a.csv"))
	b, _ := os.ReadFile(filepath.Join(dir, "b.csv"))
	if !strings.HasPrefix(string(a), "panel,lr,steps,loss") || string(a) != string(b) || answerTo(t, "verify %s/proof.json", dir)["valid"] != true {
		t.Errorf("tune drew %.80q, and plot tune %.80q", a, b)
	}
}

func TestTuneNamesBadInput(t *testing.T) {
	for line, cause := range map[string]string{
		"tune --steps 0 " + labelledData:                                                          "budget must be a positive",
		"tune --steps -3 " + labelledData:                                                         "budget must be a positive",
		"design --steps 2.5 " + labelledData:                                                      "whole number",
		"tune --steps nan " + labelledData:                                                        "budget must be a positive",
		"tune --search lr,batch " + labelledData:                                                  `--search has "batch"`,
		"tune --search= " + labelledData:                                                          "--search is empty",
		"tune --steps inf --search momentum " + labelledData:                                      "needs a budget",
		"tune --steps 10 --delta1 0.1 " + labelledData:                                            "no expected loss",
		"design --steps 10 --max-risk 1 " + labelledData:                                          "about the long run",
		"tune --data ../../examples/regression.csv --label z":                                     `"z"`,
		"tune --data " + riskFile(t, "a,b,y\n1,2,5\n3,1,5\n2,7,5\n") + " --label y":               "label is constant",
		"tune --data ../../examples/regression.csv --drop y --labels " + riskFile(t, "1\n2\n4\n"): "3 rows of labels",
	} {
		if code, _, stderr := optcert(t, strings.Fields(line)...); code != exitBadInput || !strings.Contains(stderr, cause) {
			t.Errorf("%s: exit code %d, error %q, want %q", line, code, stderr, cause)
		}
	}
}

func TestSparseDataIsAnsweredOrPointedElsewhere(t *testing.T) {
	var text strings.Builder
	for i := range 12_000 {
		fmt.Fprintf(&text, "%d %d:2\n", 2*(i%2)-1, 50*i+1)
	}
	path := scratchInput(t, "data.svm", text.String())
	// Each sample has a column of its own, with the curvature 4/12,000.
	for _, question := range []string{"tune --steps 5", "risk --lr 3000 --steps 5"} {
		got := answerTo(t, "%s --data %s", question, path)
		if loss, ok := got["loss"].(float64); ok && loss > 1e-12 || !ok && got["risk"].([]any)[0].(float64) > 1e-12 || got["status"] != "estimated" {
			t.Errorf("%s: %v", question, got)
		}
	}
	for _, question := range []string{"rate --lr 1", "sweep --lr 1,2", "tune --steps inf", "risk --lr 1 --target 0.1", "critical-batch --best-lr --target 0.1", "train --lr 1 --no-cache"} {
		code, _, message := optcert(t, append(strings.Fields(question), "--data", path)...)
		if code != exitBadInput || !strings.Contains(message, "only in tune and design") {
			t.Errorf("%s exits with %d: %s", question, code, message)
		}
	}
}
