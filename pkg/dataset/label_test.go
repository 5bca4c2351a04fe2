package dataset

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
)

func TestLabels(t *testing.T) {
	const plain, gapped = "a,b\n1.5,2\n3,4\n5,6\n", "a,b\n1.5,2\n,\n3,NA\n5,6\n7,8\n9,9\n"
	for _, c := range []struct {
		data, labels string
		o            Options
		want         string // X, Y and the label's name, or part of the refusal.
	}{
		{"u,a,v\n1,1.5,2\n3,4,5\n", "", Options{Label: []string{"v", "1"}}, "[1.5 4] [2 1 5 3] [v u]"},
		{"y,a,class\n1,1.5,2\n3,4,5\n", "", Options{Label: []string{"y"}}, "[1.5 2 4 5] [1 3] [y]"},
		{"a,y\n1,\n,2\n3,4.5\n5,6\n", "", Options{Label: []string{"y"}, SkipMissing: true}, "[3 5] [4.5 6] [y]"},
		{"a,kind\n1,cat\n2,Ant\n3,?\n4,bee\n5,ant\n", "", Options{Classes: true, SkipMissing: true}, "[1 2 4 5] [0 0 1 1 0 0 0 1 0 1 0 0] [kind]"},
		{plain, "price\n7\n8\n9\n", Options{}, "[1.5 2 3 4 5 6] [7 8 9] [price]"},
		{plain, ",price\n0,7\n1,8\n2,9\n", Options{First: 2}, "[1.5 2 3 4] [7 8] [price]"},
		{plain, "7\n8\n", Options{First: 2}, "[1.5 2 3 4] [7 8]"},
		{plain, "7\n8\nNA\n", Options{First: 2}, "[1.5 2 3 4] [7 8]"},
		{plain, "7,8,9\n", Options{}, "[7 8 9]"},
		{plain, "0\n7.5\n8.5\n", Options{}, "[0 7.5 8.5]"},
		{plain, "0\n7\n8\n9\n", Options{Header: HeaderYes}, "[7 8 9]"},
		{plain, "7\n8\n9\n", Options{Header: HeaderYes}, "[7 8 9]"},
		{plain, "id,price\n1,7\n2,8\n3,9\n", Options{Label: []string{"price"}}, "[7 8 9] [price]"},
		{plain, "kind\nno\nyes\nno\n", Options{Classes: true}, "[1 0 0 1 1 0] [kind]"},
		{plain, "no\nyes\nno\n", Options{Classes: true}, "[1 0 0 1 1 0]"},
		{gapped, "y\n1\n2\n3\n\n5\n6\n\n", Options{SkipMissing: true}, "[1.5 2 7 8 9 9] [1 5 6] [y]"},
		{gapped, "y\n1\n2\n3\n\"\"\n5\nnan\n", Options{SkipMissing: true}, "[1.5 2 7 8] [1 5] [y]"},
		{"0 1:2\n0 1:3\n", "", Options{}, "[2 3] [] []"},

		{plain, "7\n8\n", Options{}, "there are 3 samples, but"},
		{plain, "0\n7\n8\n9\n", Options{First: 2}, "--header yes"},
		{plain, "7\n\n9\n", Options{}, "line 2 is empty, which --skip-missing"},
		{"1.5,2\n,\n3,4\n5,6\n", "7\n8\n\n9\n", Options{}, "may not match"},
		{plain, "7\nNA\n9\n", Options{}, "the label in line 2"},
		{plain, plain, Options{Label: []string{"b"}}, `"b" is among the features`},
		{plain, "7\n7\n7.0\n", Options{}, "constant"},
		{plain, "id,price\n1,7\n2,8\n3,9\n", Options{}, "choose the columns with --label"},
		{plain, "no\nyes\nno\n", Options{}, "--classes"},
		{plain, "0.5\n1\n2\n", Options{Classes: true}, "whole number"},
		{plain, "", Options{Label: []string{"c"}}, `--label: there is no column "c"`},
		{plain, "", Options{Label: []string{"1-"}}, "at least one feature"},
		{plain, "", Options{Labels: "absent.csv"}, "--labels: absent.csv"},
		{"a,y\n1,no\n2,yes\n", "", Options{Label: []string{"y"}}, "--classes"},
		{"a,y\n1,5\n2,\n", "", Options{Label: []string{"y"}}, `("y") is empty`},
		{"a,y\n1,5\n2,5\nNA,6\n", "", Options{Label: []string{"y"}, SkipMissing: true}, "constant"},
		{"a,b\n1,NA\n2,NA\n", "", Options{SkipMissing: true}, "every row"},
		{npyFile("<f8", "False", "(2, 2, 1)", 1, 2, 3, 4), "5\n6\n7\n8\n", Options{}, "[1 2 3 4] [5 6 7 8]"},
		{npyFile("<f8", "False", "(2, 2, 1)", 1, 2, 3, 4), "5\n6\n", Options{}, "2 outputs, but labels for 1"},
	} {
		if c.labels != "" {
			c.o.Labels = file(t, c.labels)
		}
		m, err := ReadMatrix(t.Context(), file(t, c.data), c.o)
		if c.want[0] != '[' {
			wantRefusal(t, c.data+c.labels, err, c.want)
			continue
		}
		if err != nil {
			t.Errorf("%q with %q: %v", c.data, c.labels, err)
		} else if got := fmt.Sprint(m.RawMatrix().Data, (&Matrix{X: m.Y}).RawMatrix().Data, m.Label); !strings.Contains(got, c.want) {
			t.Errorf("%q with %q: got %s, want %s", c.data, c.labels, got, c.want)
		}
	}
}

// TestRowsStayWithTheirLabels gives sample i the features i and 2i and the label 3i, and blanks cells at random.
func TestRowsStayWithTheirLabels(t *testing.T) {
	r := rand.New(rand.NewPCG(3, 4))
	for range 200 {
		data, labels, whole := "a,b\n", "y\n", 0
		for i, n := 0, 3+r.IntN(300); i < n; i++ {
			cells := []string{fmt.Sprint(float64(i) + 0.5), fmt.Sprint(2*i + 1), fmt.Sprint(3*float64(i) + 1.5)}
			complete := true
			for j := range cells {
				if i > 0 && i < n-1 && r.IntN(4) == 0 {
					cells[j], complete = []string{"", "", "NA", "?", "#N/A"}[r.IntN(5)], false
				}
			}
			if data, labels = data+cells[0]+","+cells[1]+"\n", labels+cells[2]+"\n"; complete {
				whole++
			}
		}
		m, err := ReadMatrix(t.Context(), file(t, data), Options{Labels: file(t, labels), SkipMissing: true})
		if rows, _ := m.Dims(); rows != whole {
			t.Fatalf("%q: got %d rows of %d, %v", data, rows, whole, err)
		}
		for i := range whole {
			if a := m.At(i, 0); m.At(i, 1) != 2*a || m.Y.At(i, 0) != 3*a {
				t.Fatalf("%q with %q: row %d is mixed", data, labels, i)
			}
		}
	}
}

func TestClassColumn(t *testing.T) {
	for want, o := range map[string]Options{"[a b sex] [outcome]": {}, "[outcome a b intercept] [sex]": {Label: []string{"sex"}, Intercept: true}} {
		if l, err := ReadLabelled(t.Context(), "testdata/cases/label-first.csv", o); err != nil || fmt.Sprint(l.Columns, l.Label) != want {
			t.Errorf("got %+v, %v; want %s", l.Origin(), err, want)
		}
	}
	if l, err := ReadLabelled(t.Context(), "testdata/cases/libsvm.txt", Options{}); err != nil || !slices.Equal(l.Y, []float64{0, 1, 1, 1, 1, 0}) || l.At(1, 2) != 3.2 {
		t.Errorf("got %+v, %v", l, err)
	}
}
