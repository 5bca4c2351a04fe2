package dataset

import (
	"fmt"
	"slices"
	"strings"
	"testing"
)

// rowsAfter returns twelve rows of two features and a label, each after a first cell.
func rowsAfter(first func(i int) int) string {
	var text strings.Builder
	for i := range 12 {
		fmt.Fprintf(&text, "%d,0.%d,%d.5,%d\n", first(i), i+1, i%3, i%2)
	}
	return text.String()
}

func TestSuspectColumnsNeedAChoice(t *testing.T) {
	counted := rowsAfter(func(i int) int { return i + 1 })
	shuffled := rowsAfter(func(i int) int { return 5 * i % 12 })
	years := rowsAfter(func(i int) int { return 1990 + 2*i })
	for _, c := range []struct{ text, cause, column string }{
		{"k,a,b,c\n" + counted, "counts the rows", "1"},
		{shuffled, "counts the rows", "1"},
		{"id,a,b,c\n" + years, `named "id"`, "1"},
		{"row.names,a,b,c\n" + years, "may be an index", "1"},
		{"X,a,b,c\n" + years, "may be an index", "1"},
		{"PassengerId,a,b,c\n" + years, "may be an index", "1"},
		{"a,b,c\n" + years, "no name", "1"},
		{",a,b,c\n" + years, "no name", "1"},
		{"year,Unnamed: 0,b,c\n" + years, "may be an index", "2"},
		{"year,a,Target,c\n" + years, "may be the target", "3"},
		{"year,a,y,c\n" + years, "may be the target", "3"},
	} {
		path := file(t, c.text)
		// Dropping another column settles nothing about this one.
		for _, drop := range [][]string{nil, {"4"}} {
			_, err := ReadMatrix(t.Context(), path, Options{Drop: drop})
			wantRefusal(t, c.text, err, "line ", c.cause, "--drop "+c.column, "--columns 1-")
		}
		for want, o := range map[int]Options{3: {Drop: []string{c.column}}, 4: {Columns: []string{"1-"}}} {
			if m, err := ReadMatrix(t.Context(), path, o); err != nil || m.X.RawMatrix().Cols != want {
				t.Errorf("%.30q with %+v: got %v, want %d columns", c.text, o, err, want)
			}
		}
	}
	for text, want := range map[string]int{",a,b,c\n" + shuffled: 3, "t,x,y,z\n" + years: 4} {
		if m, err := ReadMatrix(t.Context(), file(t, text), Options{}); err != nil || m.X.RawMatrix().Cols != want {
			t.Errorf("%.30q: got %v, want %d columns", text, err, want)
		}
	}
}

func TestBlankLineInOneColumnIsReported(t *testing.T) {
	for text, want := range map[string]int{"1\r\n\r\n0.5\r\n": 1, "\n\nh\n\n1\n0.5\n\n": 0, "1 1\n\n0.5 1\n": 0} {
		s, err := ReadSpectrum(t.Context(), file(t, text), Options{})
		if err != nil || !slices.Equal(s.Eigenvalues, []float64{1, 0.5}) || len(s.Notes) != want || want > 0 && !strings.HasPrefix(s.Notes[0], "line 2 is empty") {
			t.Errorf("%q: got %+v, %v", text, s, err)
		}
	}
}

func TestTargets(t *testing.T) {
	_, err := ReadTargets(t.Context(), file(t, "2,5\n3,0\n"), Options{})
	wantRefusal(t, "decimal commas", err, "line 1", "--decimal comma")
	if m, err := ReadTargets(t.Context(), file(t, "target,label\n0.5,2\n"), Options{}); err != nil || m.X.At(0, 1) != 2 {
		t.Errorf("got %v, %v", m, err)
	}
}

func TestNamesFromSavetxt(t *testing.T) {
	m, err := ReadMatrix(t.Context(), file(t, "# age price size\n0.5 2 3\n"), Options{Drop: []string{"price"}})
	if err != nil || !slices.Equal(m.X.RawRowView(0), []float64{0.5, 3}) {
		t.Errorf("got %v, %v", m, err)
	}
}
