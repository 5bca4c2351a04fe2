package main

import (
	"math"
	"os"
	"strings"
	"testing"
)

// inGramFolder has the rows x.csv, their Gram matrix g.csv, and labels y.csv.
func inGramFolder(t *testing.T) {
	t.Chdir(t.TempDir())
	for name, content := range map[string]string{
		"x.csv": "1,2\n3,-1\n0,1\n-2,1\n", "g.csv": "5,1,2,0\n1,10,-1,-7\n2,-1,1,1\n0,-7,1,5\n", "y.csv": "1.5\n-2\n0.5\n3\n",
	} {
		if err := os.WriteFile(name, []byte(content), 0o600); err != nil {
			t.Fatal(err)
		}
	}
}

func TestGramStandsInForData(t *testing.T) {
	inGramFolder(t)
	for line, key := range map[string]string{
		"rate --lr 0.1 --batch 2":                             "gap",
		"rate --lr 0.1 --batch 9 --samples 50":                "gap",
		"tune --batch 2 --steps inf":                          "max_lr",
		"tune --batch 2 --steps 20 --labels y.csv":            "loss",
		"tune --batch 8 --steps 9 --labels y.csv --samples 9": "loss",
		"design --batch 2 --steps 20 --labels y.csv":          "loss",
	} {
		got, want := answer(t, strings.Fields(line+" --gram g.csv")...), answer(t, strings.Fields(line+" --data x.csv")...)
		if ratio := got[key].(float64) / want[key].(float64); !(math.Abs(ratio-1) < 1e-4) || got["status"] == "certified" {
			t.Errorf("%s: %s is %v with status %v, want %v", line, key, got[key], got["status"], want[key])
		}
		if strings.Contains(line, "--samples") && want["status"] == "certified" {
			t.Errorf("%s: a part was certified", line)
		}
	}
	_, text, _ := optcert(t, strings.Fields("tune --gram g.csv --outputs 2 --labels y.csv --batch 1 --certificate p.json")...)
	if _, err := os.Stat("p.json"); err == nil || !strings.Contains(text, "local") || strings.Contains(text, "MSELoss") {
		t.Errorf("the certificate's file gives %v, and the answer is\n%s", err, text)
	}
}

func TestReplayTakesAGramMatrix(t *testing.T) {
	inGramFolder(t)
	answer(t, strings.Fields("rate --gram g.csv --optimizer hb --momentum 0.9 --lr 0.2 --batch 1 --witness w.json")...)
	if code, _, _ := optcert(t, "replay", "w.json"); code != exitBadInput {
		t.Errorf("without its data, the exit code is %d", code)
	}
	if got := answer(t, "replay", "w.json", "--gram", "g.csv"); got["valid"] != true {
		t.Errorf("got %v", got)
	}
}

func TestGramRefusals(t *testing.T) {
	inGramFolder(t)
	for flags, cause := range map[string]string{
		"--gram x.csv":                            "x.csv: the Gram matrix is 4 × 2",
		"--gram g.csv --outputs 3":                "divide the rows",
		"--gram g.csv --data x.csv":               "--data cannot be given",
		"--gram g.csv --standardize":              "columns of X",
		"--gram g.csv --start y.csv":              "columns of X",
		"--gram g.csv --first 2":                  "stay square",
		"--gram g.csv --labels x.csv --outputs 2": "the labels are 4 × 2",
		"--gram g.csv --samples 3":                "alone are 4",
		"--data x.csv --outputs 2":                "--gram only",
	} {
		if code, _, stderr := optcert(t, strings.Fields("risk --lr 0.1 --steps 5 "+flags)...); code != exitBadInput || !strings.Contains(stderr, cause) {
			t.Errorf("%s: exit code %d and %q, want %q", flags, code, stderr, cause)
		}
	}
}

func TestTrainWritesTheGramMatrixOfItsJacobian(t *testing.T) {
	inGramFolder(t)
	var edges []float64
	for written, read := range map[string]string{"--gram m.npy": "--gram m.npy --outputs 2", "--jacobian m.npy": "--data m.npy"} {
		answer(t, strings.Fields("train --data g.csv --labels x.csv --hidden 9 --lr 0.01 --steps 5 --jacobian-samples 3 "+written)...)
		edges = append(edges, answer(t, strings.Fields("tune --batch 2 --samples 4 "+read)...)["max_lr"].(float64))
	}
	if !(math.Abs(edges[0]/edges[1]-1) < 1e-4) {
		t.Errorf("the edges are %v", edges)
	}
}
