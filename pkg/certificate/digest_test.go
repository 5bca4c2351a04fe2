package certificate

import (
	"bytes"
	"encoding/json"
	"fmt"
	"math"
	"slices"
	"strings"
	"testing"

	"gonum.org/v1/gonum/mat"
)

func dense(rows [][]float64) *mat.Dense {
	return mat.NewDense(len(rows), len(rows[0]), slices.Concat(rows...))
}

func TestRowsStayOutOfEveryDefaultEncoding(t *testing.T) {
	c := newGenerator(1, 53).rows(4, 2, 3, 2, 0, 0)
	var file bytes.Buffer
	if err := Write(&file, c); err != nil {
		t.Fatal(err)
	}
	nested, err := json.Marshal([]any{c, *c, c.Problem, &c.Problem})
	if err != nil {
		t.Fatal(err)
	}
	whole := written(t, c)
	for _, x := range slices.Concat(c.Problem.Data...) {
		if text := fmt.Sprint(x); strings.Contains(file.String()+string(nested), text) || !strings.Contains(whole, text) {
			t.Fatalf("%v must be in the file with data, and in no other", x)
		}
	}

	named, err := Read(&file)
	if err != nil {
		t.Fatal(err)
	}
	wantError(t, Check(t.Context(), named), ErrData, "without its data")
	wantError(t, WriteWithData(&file, named), ErrData, "without its data")
	x := dense(c.Problem.Data)
	wantError(t, named.SetData(x.T()), ErrData, "8 rows and 3 columns")
	x.Set(7, 2, math.Nextafter(x.At(7, 2), 9))
	wantError(t, named.SetData(x), ErrData, "other data")
	wantError(t, Check(t.Context(), named), ErrData, "without its data")
	if err := named.SetData(dense(c.Problem.Data)); err != nil || !accepts(t, named) {
		t.Errorf("its own data: %v", err)
	}

	// Neither setting the field nor regrouping the rows gets round the digest.
	named.Problem.Data[0][0] /= 2
	wantError(t, Check(t.Context(), named), ErrData, "other data")
	named.Problem.Data, named.Problem.Samples, named.Problem.Outputs = c.Problem.Data, 8, 1
	wantError(t, Check(t.Context(), named), ErrData, "other data")

	wantError(t, c.SetData(x), ErrData, "other data")
	wantError(t, descent(0.5, 0.1, 1).SetData(x), ErrData, "names none")
	wantError(t, c.SetData(nil), ErrData, "nil")
	wantError(t, c.SetData((*mat.Dense)(nil)), ErrData, "nil")
	wantError(t, (*Certificate)(nil).SetData(x), ErrData, "nil")
}

// The hash is Python's hashlib.sha256(struct.pack("<7d", 2, 2, 1, 1, 0, -0.1, 3)).
func TestDigestIsAsDocumented(t *testing.T) {
	want := Digest{2, 2, "dca3fc53b1cb3ca00f482f3438017c54ed78957fb7f03601cb245ed01adc6746"}
	if got := *digestOf([][]float64{{1, math.Copysign(0, -1)}, {-0.1, 3}}, 1); got != want {
		t.Errorf("got %v, want %v", got, want)
	}
}
