package rows

import (
	"testing"
)

func TestReferenceSets(t *testing.T) {
	for i, want := range referenceCases(t, "testdata/jacobian-rows.json") {
		m, c := want.problem(t)
		at := locate(t, m, c, 1e-7)
		if at.Gap < 0.999*want.Floor || at.Gap > max(want.Ceiling, 0) {
			t.Errorf("case %d: gap is %v, want from %v to %v", i, at.Gap, want.Floor, want.Ceiling)
		}
		if at.Gap == 0 {
			continue
		}
		if err := prove(t, m, c, at, at.Gap*(1-1e-6), native(1e-6)); err != nil {
			t.Errorf("case %d: %v", i, err)
		}
	}
}
