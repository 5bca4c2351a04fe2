package dataset

import (
	"math/rand/v2"
	"strconv"
	"strings"
	"testing"
)

func TestHeaderOfNumbersNeedsAChoice(t *testing.T) {
	const floats, counts = "0.16,0.85,0.78\n0.72,0.66,0.64\n0.13,0.15,0.34\n", "5200,17,80\n3,9000,41\n700,12,6500\n"
	for _, text := range []string{
		"900,925,950\n" + floats, "400.5,410.7,433.1\n" + floats, "7157,672,5290\n" + floats, "1,2,3\n" + floats,
		"2001,2002,2003\n" + counts, "id,900,925\n" + counts, "900,925,class\n" + counts,
		"900 925\n1 0.16 0.85\n2 0.72 0.66\n3 0.13 0.15\n",
	} {
		path := file(t, text)
		_, err := ReadMatrix(t.Context(), path, Options{Columns: []string{"1-"}})
		wantRefusal(t, text, err, "line 1", "--header yes")
		if m, err := ReadMatrix(t.Context(), path, Options{Columns: []string{"1-"}, Header: HeaderYes}); err != nil || m.RawMatrix().Rows != 3 {
			t.Errorf("%q: got %+v, %v", text, m, err)
		}
	}
}

// Measured data must almost never be taken for a header, however small and coarse it is.
func TestFirstRowOfDataIsRarelyDoubted(t *testing.T) {
	r := rand.New(rand.NewPCG(5, 6))
	const files = 1000
	doubted := 0
	for range files {
		rows, cols, digits, mean := 4+r.IntN(20), 2+r.IntN(5), 1+r.IntN(4), float64(r.IntN(3))
		var text strings.Builder
		for i := range rows * cols {
			text.WriteString(strconv.FormatFloat(mean+r.NormFloat64(), 'f', digits, 64) + map[bool]string{false: ",", true: "\n"}[(i+1)%cols == 0])
		}
		if m, err := DecodeMatrix(t.Context(), strings.NewReader(text.String()), Options{}); err != nil {
			doubted++
		} else if m.RawMatrix().Rows != rows {
			t.Fatalf("%q lost a row", text.String())
		}
	}
	if doubted > 1 {
		t.Errorf("%d of %d files were refused", doubted, files)
	}
}

func TestSparselyFilledLastColumn(t *testing.T) {
	const text = "a,b,remark\n1.5,2,\n3,4,odd\n5,6,\n7,8,late\n9,1,\n"
	_, err := ReadMatrix(t.Context(), file(t, text), Options{})
	wantRefusal(t, text, err, "--drop remark")
	if m, err := ReadMatrix(t.Context(), file(t, text), Options{Drop: []string{"remark"}}); err != nil || m.RawMatrix().Rows != 5 {
		t.Errorf("got %+v, %v", m, err)
	}
}

func TestNamesThatAreNumbers(t *testing.T) {
	const body = "0.8019,-1.324,0.2484\n1.136,0.1097,-0.5526\n-0.7487,1.634,0.2728\n0.9583,1.6,0.2029\n0.0837,-1.163,0.6293\n"
	for _, names := range []string{"0.5,1.5,1.0", "-10,0,10", "2,0,1", "5,3,0.25"} {
		_, err := ReadMatrix(t.Context(), file(t, names+"\n"+body), Options{})
		wantRefusal(t, names, err, "line 1", "--header")
	}
	_, err := ReadMatrix(t.Context(), file(t, strings.Repeat("0,1,2\n"+body, 2)), Options{})
	wantRefusal(t, "two files joined", err, "line 7 repeats")
	for text, rows := range map[string]int{"0,0,0\n" + body: 6, "1,0,0\n" + body: 6, `"7","3","9"` + "\n1,5,2\n8,8,4\n": 2} {
		if m, err := ReadMatrix(t.Context(), file(t, text), Options{}); err != nil || m.RawMatrix().Rows != rows {
			t.Errorf("%q: want %d rows, got %d, %v", text, rows, m.RawMatrix().Rows, err)
		}
	}
}
