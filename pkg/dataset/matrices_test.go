package dataset

import (
	"slices"
	"strings"
	"testing"

	"gonum.org/v1/gonum/mat"

	"github.com/optcert/optcert/internal/numeric/valid"
)

const matricesText = "\ufeff" + `{"about": "a plant", "A": [[1, 2], [3, 4e0]], "b": [5, 6], "R": 7}`

func TestMatrices(t *testing.T) {
	got, err := ReadMatrices(file(t, matricesText), "A", "B", "Q", "R")
	if err != nil || len(got) != 3 {
		t.Fatalf("got %v, %v", got, err)
	}
	for name, want := range map[string]*mat.Dense{
		"A": mat.NewDense(2, 2, []float64{1, 2, 3, 4}),
		"B": mat.NewDense(2, 1, []float64{5, 6}),
		"R": mat.NewDense(1, 1, []float64{7}),
	} {
		if !mat.Equal(got[name], want) {
			t.Errorf("%s is %v, want %v", name, got[name], want)
		}
	}
}

func TestBadMatrices(t *testing.T) {
	for text, part := range map[string]string{
		``:                     "not valid JSON",
		`[1]`:                  "one JSON object",
		`{"A": 1} {}`:          "not valid JSON",
		"{\n\"A\": [NaN]}":     "line 2",
		`{"A": 1, "a": 2}`:     "given twice",
		`{"AA": 1}`:            `key "AA" is unknown`,
		`{"A": [[1, 2], [3]]}`: "row 2 has 1",
		`{"A": [[1, null]]}`:   "row 1, column 2 is null",
		`{"A": [["1"]]}`:       "without quotes",
		`{"A": [[1e999]]}`:     "finite",
		`{"A": [[]]}`:          "empty",
	} {
		_, err := ReadMatrices(file(t, text), "A")
		wantRefusal(t, text, err, part)
	}
}

func FuzzMatrices(f *testing.F) {
	f.Add(matricesText)
	f.Fuzz(func(t *testing.T, text string) {
		got, _ := decodeMatrices(strings.NewReader(text), []string{"A", "B", "R"})
		for name, m := range got {
			if m.IsEmpty() || slices.ContainsFunc(m.RawMatrix().Data, func(v float64) bool { return !valid.Finite(v) }) {
				t.Errorf("%s is %v", name, m)
			}
		}
	})
}

func TestMatricesWithoutNames(t *testing.T) {
	if got, err := ReadMatrices(file(t, matricesText)); err != nil || len(got) != 3 || got["b"].At(1, 0) != 6 {
		t.Errorf("got %v, %v", got, err)
	}
}

func TestPlantsFromMATLABAndR(t *testing.T) {
	for _, text := range []string{
		`{"A":-1,"B":[1,2],"Q":1,"R":[[1,0],[0,1]]}`,
		`{"name":["tank"],"A":[-1],"F":[[1,2]],"Q":[1],"R":[[1,0],[0,1]]}`,
	} {
		if p, err := ReadPlant(file(t, text)); err != nil || !mat.Equal(p.F, mat.NewDense(1, 2, []float64{1, 2})) {
			t.Errorf("%s: got %v, %v", text, p, err)
		}
	}
}

func TestSystemHasNoFeedthrough(t *testing.T) {
	if s, err := ReadSystem(file(t, `{"A":1,"B":-2,"C":1,"D":[[0]]}`)); err != nil || s.B.At(0, 0) != -2 {
		t.Errorf("got %v, %v", s, err)
	}
	for text, part := range map[string]string{`{"A":1,"B":-1,"C":1,"D":-0.5}`: "D must be zero", `{"A":1,"B":-1}`: "C is missing"} {
		_, err := ReadSystem(file(t, text))
		wantRefusal(t, text, err, part)
	}
}
