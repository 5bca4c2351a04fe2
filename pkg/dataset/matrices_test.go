package dataset

import (
	"strings"
	"testing"

	"gonum.org/v1/gonum/mat"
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
			raw := m.RawMatrix()
			if values := (table{values: raw.Data, cols: raw.Cols, outputs: 1}); m.IsEmpty() || values.checkFinite() != nil {
				t.Errorf("%s is %v", name, m)
			}
		}
	})
}
