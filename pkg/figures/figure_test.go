package figures

import (
	"bytes"
	"encoding/csv"
	"encoding/gob"
	"errors"
	"math"
	"os"
	"path/filepath"
	"slices"
	"testing"

	"github.com/optcert/optcert/pkg/chart"
)

// must returns a value whose making is not what the test is about.
func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func TestCSVKeepsTextAsTextAndNumbersWhole(t *testing.T) {
	table := Table{Columns: []string{"=name", "value"}}
	table.Add("=1+1", -0.30000000000000004)
	table.Add("\t@x", 2000000)
	table.Add("a,\"b\"\nc", math.NaN())
	table.Add("", 1e-300)
	var file bytes.Buffer
	if err := table.WriteCSV(&file); err != nil {
		t.Fatal(err)
	}
	got := slices.Concat(must(csv.NewReader(&file).ReadAll())...)
	want := []string{"'=name", "value", "'=1+1", "-0.30000000000000004", "'\t@x", "2000000", "a,\"b\"\nc", "", "", "1e-300"}
	if !slices.Equal(got, want) {
		t.Errorf("got %q, want %q", got, want)
	}
	if table.Add(1); table.WriteCSV(&file) == nil {
		t.Error("a short row was written")
	}
}

func TestFailedSaveLeavesTheFileWhole(t *testing.T) {
	path := filepath.Join(t.TempDir(), "a.png")
	if err := UncertaintyDiagram().Save(path); err != nil {
		t.Fatal(err)
	}
	before := must(os.ReadFile(path))
	if err := new(Figure).Save(path); err == nil || !bytes.Equal(must(os.ReadFile(path)), before) {
		t.Errorf("the error is %v, or the file changed", err)
	}
}

func TestFigureIsStoredWhole(t *testing.T) {
	f := must(RateCurves(t.Context(), smallStudy()))
	var store, before, after bytes.Buffer
	var restored Figure
	err := errors.Join(gob.NewEncoder(&store).Encode(f), gob.NewDecoder(&store).Decode(&restored), f.Table.WriteCSV(&before), restored.Table.WriteCSV(&after))
	if err != nil {
		t.Fatal(err)
	}
	if before.String() != after.String() || f.String() != restored.String() || !bytes.Equal(must(f.Render(chart.SVG)), must(restored.Render(chart.SVG))) {
		t.Error("the restored figure differs")
	}
}
