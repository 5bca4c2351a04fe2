package browser

import (
	"path/filepath"
	"strings"
	"testing"
)

// An edit is a change that a notebook's text invites.
type edit struct {
	notebook string
	// changes are pairs of old and new text.
	changes []string
	// cells maps a piece of each cell that is run to a piece of its answer.
	cells map[string]string
}

func invitedEdits() []edit {
	return []edit{
		{"1-first-certificate", []string{"Nesterov(0.05, 0.999)", "Nesterov(3, 0.999)"},
			map[string]string{"TuningPlot": "certified", "proof.Gap": "unstable"}},
		{"2-minibatch-noise", []string{"(0.04, 0.999)", "(3, 0.9)"},
			map[string]string{"measured gap": "unstable"}},
		{"3-jacobian-uncertainty", []string{"Delta2:    0.001", "Delta2: 0.5", "0.5, 10)", "0.5, 3)"},
			map[string]string{"var problem": "unstable", "func tuned": ""}},
		{"4-control-view", []string{"(0.5, 0.9)", "(5, 0)"},
			map[string]string{"Margins": "unstable", "RootLocusPlot": "", "NyquistPlot": ""}},
		{"5-mnist-and-your-data", []string{"regression.csv", "breast-cancer.csv", `{"y"}`, `{"malignant"}, Standardize: true`, "Steps: 500", "Steps: 50"},
			map[string]string{"ReadMatrix": "malignant", "TuneFile": "malignant"}},
		{"6-noise-in-lqr", []string{"Step: 0.01}", "Step: 10}", "OnePlusPower(3)", "OnePlusPower(1)"},
			map[string]string{"var growing": "class", "var cart": "step"}},
		{"7-noise-in-logistic-regression", []string{"Logistic(ctx, 30)", "Logistic(ctx, 3)"},
			map[string]string{"Logistic(ctx, 3)": "has a minimum"}},
		{"8-bring-your-own", []string{"0, 0, 0.9}", "0, 0, 1.1}"},
			map[string]string{"var twoMomenta": "unstable"}},
		{"9-past-the-papers", []string{"Nesterov(0.05, 0.9)", "Nesterov(3, 0.9)", "Delta1: 0.2", "Delta1: 0"},
			map[string]string{"var steps": "diverges", "risk.Cosine": "", "swing :=": "certified"}},
	}
}

// testEdits runs the cells that an edit bears on, each after the declarations before it.
func testEdits(t *testing.T, l *lab) {
	examples, err := filepath.Abs(filepath.Join(checkout, "examples"))
	check(t, err)
	for _, e := range invitedEdits() {
		t.Run(e.notebook, func(t *testing.T) {
			cells := codeCells(t, e.notebook)
			for i := 0; i < len(e.changes); i += 2 {
				if !strings.Contains(strings.Join(cells, ""), e.changes[i]) {
					t.Fatalf("the notebook has no %s", e.changes[i])
				}
			}
			var sources, answers []string
			declarations := ""
			for _, source := range cells {
				source = strings.NewReplacer(append(e.changes, "../examples", examples)...).Replace(source)
				declared, _, _ := strings.Cut(source, "%%")
				for piece, answer := range e.cells {
					if strings.Contains(source, piece) {
						sources, answers = append(sources, declarations+source), append(answers, answer)
						declarations, declared = "", ""
					}
				}
				declarations += declared + "\n"
			}
			if len(sources) != len(e.cells) {
				t.Fatalf("%d cells match %v", len(sources), e.cells)
			}
			p := l.open(t, sources...)
			for _, answer := range answers {
				p.passes(p.start(), answer)
			}
		})
	}
}
