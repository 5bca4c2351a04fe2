package quadratic

import (
	"errors"
	"runtime"
	"runtime/debug"
	"strings"
	"testing"

	"gonum.org/v1/gonum/mat"

	"github.com/optcert/optcert/internal/fault"
	"github.com/optcert/optcert/internal/model"
	"github.com/optcert/optcert/pkg/control"
)

func TestPerturbedCopiesThatDoNotFitAreNamed(t *testing.T) {
	x := mat.NewDense(2_500_000, 1, nil)
	x.Apply(func(i, _ int, _ float64) float64 { return float64(1 + i%3) }, x)
	l, err := Data(t.Context(), x, nil, 1, Settings{})
	if err != nil {
		t.Fatal(err)
	}
	var held runtime.MemStats
	runtime.GC()
	runtime.ReadMemStats(&held)
	defer debug.SetMemoryLimit(debug.SetMemoryLimit(int64(held.HeapAlloc) + 70<<20)) // A perturbed copy asks for 80 MB.

	gd, _ := control.GD(0.01).Realize()
	c, o := model.Case{Batch: 8, Delta1: 0.05}.With(gd), model.Options{Tol: 1e-3}
	search, _ := l.Search(c)
	if _, err := search.Reaches(t.Context(), c, 0, o); !errors.Is(err, fault.ErrInput) {
		t.Errorf("the search's error is %v", err)
	}
	f, _ := l.Assess(t.Context(), c, o)
	if l.Challenge(t.Context(), c, o, &f); f.Verdict != model.Converges || !strings.Contains(strings.Join(f.Notes, ""), "was not tried") {
		t.Errorf("the verdict is %v, with the notes %q", f.Verdict, f.Notes)
	}
}
