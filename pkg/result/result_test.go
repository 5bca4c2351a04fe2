package result_test

import (
	"fmt"
	"math"
	"os"
	"strconv"
	"strings"
	"testing"

	"gonum.org/v1/gonum/mat"

	"github.com/optcert/optcert/pkg/result"
)

func ExampleDescription() {
	d := result.Description{Headline: "2 epochs suffice"}
	d.Say("loss", "%.2g", 0.125)
	d.Set("loss", 0.125)
	d.About(result.Source{File: "a.csv", Columns: []string{"x"}, Label: []string{"y"}})
	fmt.Println(d)
	_ = d.Values.WriteJSON(os.Stdout)
	// Output:
	// 2 epochs suffice
	//   loss        0.12
	//   columns     x of a.csv
	//   label       y
	// {
	//   "columns": [
	//     "x"
	//   ],
	//   "label": "y",
	//   "loss": 0.125
	// }
}

func TestJSONHoldsNoInfinity(t *testing.T) {
	var out strings.Builder
	inf := math.Inf(1)
	err := result.Values{"a": inf, "b": []result.Values{{"c": []float64{math.NaN(), 2}}}, "m": mat.NewDense(2, 1, []float64{1, -inf})}.WriteJSON(&out)
	want := `{"a":null,"b":[{"c":[null,2]}],"m":[[1],[null]]}`
	if got := strings.Join(strings.Fields(out.String()), ""); err != nil || got != want {
		t.Errorf("got %s, %v; want %s", got, err, want)
	}
}

func TestTablesRoundBoundsTowardSafety(t *testing.T) {
	const x = 0.12345651
	table := result.Table{Columns: []string{"gap", "risk", "lr", "other", "none"}}
	table.AddValues(result.Values{"gap": x, "risk": 0.12345601, "lr": x, "other": x, "none": math.Inf(1)})
	want := "gap risk lr other none 0.123456 0.123457 0.12345651 0.123457"
	if got := strings.Join(strings.Fields(table.String()), " "); got != want {
		t.Errorf("got %s, want %s", got, want)
	}
}

func TestALongListOfColumnsKeepsItsEnds(t *testing.T) {
	var s result.Source
	for j := range 784 {
		s.Columns = append(s.Columns, strconv.Itoa(j))
	}
	var d result.Description
	d.About(result.SourceOf(struct{ result.Source }{s}))
	if text := d.String(); len(text) > 100 || !strings.Contains(text, "0, 1") || !strings.Contains(text, "783 (784 in all)") || len(d.Values["columns"].([]string)) != 784 {
		t.Errorf("got %s", text)
	}
}
