package main

import (
	"math"
	"os"
	"path/filepath"
	"strings"
	"testing"
)

const trainOnLine = "train --data line.csv --label y "

// inTrainingFolder has the samples of y = 2x, whose Hessian is 2.5, and a cache of its own.
func inTrainingFolder(t *testing.T) {
	t.Helper()
	t.Chdir(t.TempDir())
	cache := t.TempDir()
	for _, name := range []string{"XDG_CACHE_HOME", "HOME", "LocalAppData"} {
		t.Setenv(name, cache)
	}
	for name, content := range map[string]string{"line.csv": "y,x\n2,1\n4,2\n", "x.csv": "10\n20\n", "y.csv": "2\n4\n", "words.csv": "x,kind\n1,cat\n2,dog\n"} {
		if err := os.WriteFile(name, []byte(content), 0o600); err != nil {
			t.Fatal(err)
		}
	}
}

func TestTrainMatchesAClosedForm(t *testing.T) {
	inTrainingFolder(t)
	// Each step multiplies the error by 1 − 0.2·2.5.
	for line, want := range map[string]float64{
		trainOnLine:                         5.0 / 16,
		"train --data words.csv --classes ": 0.25 + 0.25/16,
		"train --data x.csv --divide-by 10 --labels y.csv ":           5.0 / 16,
		"train --data x.csv --divide-by 10 --labels y.csv --classes ": 0.25 + 0.25/16,
	} {
		cell := answer(t, strings.Fields(line+"--lr 0.2 --steps 2")...)["cells"].([]any)[0].(map[string]any)
		if got := cell["loss"].(float64); math.Abs(got-want) > 1e-6 {
			t.Errorf("%s: the loss is %v, want %v", line, got, want)
		}
	}
	if _, stdout, _ := optcert(t, strings.Fields(trainOnLine+"--lr 1")...); !strings.HasPrefix(stdout, "diverged after") {
		t.Errorf("got %q", stdout)
	}
}

func TestTrainShardsMergeIntoTheWholeTable(t *testing.T) {
	inTrainingFolder(t)
	const sweep = trainOnLine + "--optimizer hb,nag --momentum 0.5,0.9 --lr 0.01:1:3 --batch 1,2 --steps 40 "
	_, want, _ := optcert(t, strings.Fields(sweep+"--no-cache")...)
	answer(t, strings.Fields(sweep+"--shard 1/2 --cache a")...)
	answer(t, strings.Fields(sweep+"--shard 2/2 --cache b")...)
	if values := answer(t, strings.Fields(sweep+"--merge a,b --out all.csv --plot all.svg --predict")...); values["reused"] != 24.0 {
		t.Errorf("%v cells were merged", values["reused"])
	}
	if got, err := os.ReadFile("all.csv"); err != nil || string(got) != want {
		t.Errorf("got %v and\n%s\nwant\n%s", err, got, want)
	}
	if picture, err := os.ReadFile("all.svg"); err != nil || !strings.Contains(string(picture), "<svg") {
		t.Errorf("no picture: %v", err)
	}
	unsaved := sweep + "--cache " + filepath.ToSlash(filepath.Join("line.csv", "cells"))
	if code, stdout, stderr := optcert(t, strings.Fields(unsaved)...); code != exitAnswered || stdout != want || !strings.Contains(stderr, "could not be saved") {
		t.Errorf("with a cache that cannot be written: exit code %d, %s", code, stderr)
	}
	if code, _, _ := optcert(t, strings.Fields(unsaved+" --shard 1/2")...); code != exitFailed {
		t.Errorf("a shard that saved nothing has exit code %d", code)
	}
}

func TestTrainExportsAJacobianThatTuneReads(t *testing.T) {
	inTrainingFolder(t)
	for samples, want := range map[string]float64{"2": 2 / 2.5, "1": 2} {
		answer(t, strings.Fields(trainOnLine+"--steps 0 --jacobian j.npy --jacobian-samples "+samples)...)
		if got := answer(t, "tune", "--data", "j.npy")["max_lr"].(float64); math.Abs(got/want-1) > 1e-4 {
			t.Errorf("%s samples: the edge is %v, want %v", samples, got, want)
		}
	}
}

func TestTrainRefusesBadInput(t *testing.T) {
	inTrainingFolder(t)
	for line, want := range map[string]string{
		"train --data line.csv --lr 1":                      "with --label",
		"train --mnist . --lr 1":                            "has no MNIST file",
		"train --mnist . --label y --lr 1":                  "applies to --data only",
		"train --data line.csv --label z --lr 1":            `"z"`,
		trainOnLine:                                         "--lr is missing",
		trainOnLine + "--lr 1 --side 14":                    "applies to MNIST",
		trainOnLine + "--lr 1,-1":                           "learning rate is -1",
		trainOnLine + "--lr 1 --batch 3":                    "batch size is 3",
		trainOnLine + "--lr 1 --batch 1,1.5,2":              "whole number",
		trainOnLine + "--lr 1 --steps 0":                    "at least 1",
		trainOnLine + "--lr 1 --shard 0/2":                  "i from 1 to n",
		trainOnLine + "--lr 1 --out line.csv":               "also an input",
		trainOnLine + "--lr 1 --plot a.jpg":                 "must end in",
		trainOnLine + "--lr 1 --parameterization mup":       "needs --hidden",
		trainOnLine + "--lr 1,2 --jacobian j.npy":           "needs one run",
		trainOnLine + "--lr 9 --jacobian j.npy":             "diverged",
		trainOnLine + "--lr 1 --hidden 4 --intercept":       "linear model",
		trainOnLine + "--lr 1 --optimizer hb --nu 0.5,0.75": "belongs to",
	} {
		if code, _, stderr := optcert(t, strings.Fields(line)...); code != exitBadInput || !strings.Contains(stderr, want) {
			t.Errorf("%s: exit code %d, %s; want %q", line, code, stderr, want)
		}
	}
}
