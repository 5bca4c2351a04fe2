package main

import "testing"

func TestSamplingNeedsBatchSizes(t *testing.T) {
	inScratchFolder(t)
	if got := answerTo(t, "plot region --data x.csv --label y --sampling fixed --out %s", "region.csv"); got["files"] == nil {
		t.Errorf("a command with batch sizes of its own gave %v", got)
	}
	if code, _, _ := optcert(t, "rate", "--data", "x.csv", "--label", "y", "--lr", "0.1", "--sampling", "fixed"); code != exitBadInput {
		t.Errorf("without a batch size the exit code is %d", code)
	}
}
