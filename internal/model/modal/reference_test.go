package modal

import (
	"encoding/json"
	"os"
	"testing"

	"github.com/optcert/optcert/internal/model"
	"github.com/optcert/optcert/pkg/control"
)

func TestReferenceJacobianSets(t *testing.T) {
	var file struct {
		Cases []struct {
			Optimizer                                             control.Kind
			LR, Momentum, Samples, Delta1, Delta2, Floor, Ceiling float64
			Eigenvalues, Counts                                   []float64
			Batch                                                 int
		}
	}
	text, err := os.ReadFile("testdata/jacobian-sets.json")
	if err == nil {
		err = json.Unmarshal(text, &file)
	}
	if err != nil || len(file.Cases) == 0 {
		t.Fatalf("no cases: %v", err)
	}
	for _, c := range file.Cases {
		system := realize(t, control.Optimizer{Kind: c.Optimizer, LR: c.LR, Momentum: c.Momentum})
		p := problem{New(c.Eigenvalues, c.Counts, 0, c.Samples), model.Case{Batch: c.Batch, Delta1: c.Delta1, Delta2: c.Delta2}.With(system)}
		at := p.locate(t, 1e-8)
		t.Logf("%.4f of the floor, %.4f of the ceiling", at.Gap/c.Floor, at.Gap/c.Ceiling)
		if _, err := p.prove(t, at, 1-2e-7); err != nil || at.Gap < 0.998*c.Floor || at.Gap > c.Ceiling*(1+1e-9) {
			t.Errorf("%v: gap %v, want %v to %v: %v", p, at.Gap, c.Floor, c.Ceiling, err)
		}
	}
}
