package quadratic

import (
	"math"
	"math/rand/v2"
	"testing"

	"gonum.org/v1/gonum/mat"

	"github.com/optcert/optcert/internal/model"
	"github.com/optcert/optcert/internal/model/sampling"
	"github.com/optcert/optcert/pkg/control"
)

func TestShortcutIsNearTheWholeModel(t *testing.T) {
	x, rng := mat.NewDense(120, 60, nil), rand.New(rand.NewPCG(1, 1))
	x.Apply(func(_, j int, _ float64) float64 { return rng.NormFloat64() / math.Pow(float64(j+1), 1.2) }, x)
	l, err := Data(t.Context(), x, nil, 2, Settings{})
	if err != nil {
		t.Fatal(err)
	}
	short, o := shortcut{l.Rows, l.Rows.Leading(leadingShare, 1)}, model.Options{Tol: 1e-7}
	if kept := len(short.leading.Modes()); kept > 30 {
		t.Fatalf("%d of 60 modes are kept", kept)
	}
	unit, _ := control.HeavyBall(1, 0.9).Realize()
	c := model.Case{Batch: 2}.With(unit)
	edge, _ := l.Rows.MaxLR(t.Context(), c, o)
	if got, err := short.MaxLR(t.Context(), c, o); err != nil || !(got > edge && got < 1.006*edge) {
		t.Errorf("the edge is %v with error %v, want just above %v", got, err, edge)
	}
	for _, share := range []float64{0.01, 0.5, 0.9, 1.5} {
		scaled := c.Scaled(share * edge)
		want, _ := l.Rows.Locate(t.Context(), scaled, o)
		got, err := short.Locate(t.Context(), scaled, o)
		if err != nil || !(math.Abs(got.Gap/want.Gap-1) < 0.03) {
			t.Errorf("at %v of the edge the gap is %v with error %v, want %v", share, got.Gap, err, want.Gap)
		}
		if ok, _ := short.Reaches(t.Context(), scaled, 1.1*math.Abs(want.Gap), o); ok {
			t.Errorf("at %v of the edge a gap above %v is reached", share, want.Gap)
		}
	}
}

// Each of two orthogonal rows meets its own coordinate once an epoch.
func TestShuffledGapBelowRounding(t *testing.T) {
	l, err := Data(t.Context(), mat.NewDense(2, 2, []float64{1, 0, 0, 1e-11}), nil, 1, Settings{})
	if err != nil {
		t.Fatal(err)
	}
	for lr, want := range map[float64]float64{0.5: 0.25e-22, 3: 1 - math.Sqrt2} {
		system, _ := control.GD(lr).Realize()
		f, err := l.Assess(t.Context(), model.Case{Batch: 1, Sampling: sampling.Shuffled}.With(system), model.Options{Tol: 1e-7})
		if err != nil || (f.Verdict == model.Converges) != (want > 0) || !(math.Abs(f.Gap/want-1) < 1e-4) {
			t.Errorf("lr %v: verdict %v and gap %v with error %v, want the gap %v", lr, f.Verdict, f.Gap, err, want)
		}
	}
}
