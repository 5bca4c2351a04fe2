package witness_test

import (
	"bytes"
	"cmp"
	"encoding/json"
	"math"
	"math/rand/v2"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/mat"

	"github.com/optcert/optcert/internal/model/sampling"
	"github.com/optcert/optcert/pkg/control"
	"github.com/optcert/optcert/pkg/witness"
)

func noisy(t testing.TB, o control.Optimizer, eigenvalues []float64, delta1, delta2 float64, n witness.Noise) *witness.Witness {
	t.Helper()
	system, err := o.Realize()
	if err != nil {
		t.Fatal(err)
	}
	return &witness.Witness{Format: witness.Format, Version: witness.Version, Optimizer: system, Eigenvalues: eigenvalues, Delta1: delta1, Delta2: delta2, Noise: &n}
}

func gaussian(rng *rand.Rand, n, d int) (x *mat.Dense, eigenvalues []float64) {
	x = mat.NewDense(n, d, nil)
	x.Apply(func(_, j int, _ float64) float64 { return rng.NormFloat64() / float64(j+1) }, x)
	var svd mat.SVD
	svd.Factorize(x, mat.SVDNone)
	for _, s := range svd.Values(nil) {
		eigenvalues = append(eigenvalues, s*s/float64(n))
	}
	return x, eigenvalues
}

// On one column, gradient descent has ρ² = (1 − lr·h)² + lr²·(N − b)/(bN)·mean x⁴.
func TestLoadingOneSampleHasItsClosedForm(t *testing.T) {
	const n, lr, mu = 400, 0.3, 0.05
	x := mat.NewDense(n, 1, nil)
	x.Apply(func(int, int, float64) float64 { return 1 }, x)
	x.Set(7, 0, 3)
	h := (n + 8.0) / n
	w := noisy(t, control.GD(lr), []float64{h}, 2*mu, 0, witness.Noise{Samples: n, Batch: 1, Outputs: 1, Focus: 1000})
	if err := cmp.Or(w.Attach(t.Context(), x), w.Measure(t.Context())); err != nil {
		t.Fatal(err)
	}
	loaded := 3 + mu*math.Sqrt(n*h)
	second, fourth := (n-1+loaded*loaded)/n, (n-1+math.Pow(loaded, 4))/n
	if want := 1 - math.Sqrt((1-lr*second)*(1-lr*second)+lr*lr*(n-1)/n*fourth); math.Abs(w.Gap/want-1) > 1e-4 {
		t.Errorf("%s has gap %v, want %v", w, w.Gap, want)
	}
}

func TestSecondMomentsShowTheNoisyGap(t *testing.T) {
	rng := rand.New(rand.NewPCG(3, 4))
	for trial := range 24 {
		x, h := gaussian(rng, 24, 3)
		n := witness.Noise{Samples: 24, Batch: 1 + rng.IntN(4), Weaken: trial%4 < 2, Counts: []float64{1, 2, 5}}
		if trial%2 == 0 {
			n.Counts, n.Outputs, n.Focus = nil, 1+trial/2%2, float64(trial%3)
			n.Samples /= n.Outputs
			floats.Scale(float64(n.Outputs), h)
		}
		if trial >= 12 {
			n.Sampling = sampling.Fixed
		}
		w := noisy(t, control.Nesterov(0.05+0.3*rng.Float64(), 0.7*rng.Float64()), h, 0.2*rng.Float64(), 0.1*rng.Float64(), n)
		if n.Outputs > 0 {
			if err := w.Attach(t.Context(), x); err != nil {
				t.Fatal(err)
			}
		}
		if err := cmp.Or(w.Measure(t.Context()), w.Check()); err != nil {
			t.Fatal(err)
		}
		run, err := w.Replay(t.Context(), 4000)
		if err != nil || math.Abs(run.Gap/w.Gap-1) > 1e-3 {
			t.Fatalf("trial %d: %s claims gap %v, but its replay has %v (%v)", trial, w, w.Gap, run.Gap, err)
		}
		if w.Gap -= 1e-4 * math.Abs(w.Gap); w.Check() == nil {
			t.Errorf("trial %d: a lower gap was accepted", trial)
		}
	}
}

func TestAFileHoldsNoRowsAndTakesOnlyItsOwn(t *testing.T) {
	rng := rand.New(rand.NewPCG(5, 6))
	x, h := gaussian(rng, 200, 2)
	other, _ := gaussian(rng, 200, 2)
	w := noisy(t, control.GD(0.2), h, 0.1, 0.01, witness.Noise{Samples: 200, Batch: 2, Outputs: 1, Focus: 4})
	if err := cmp.Or(w.Attach(t.Context(), x), w.Measure(t.Context())); err != nil {
		t.Fatal(err)
	}
	text, _ := json.Marshal(w)
	read, err := witness.Read(bytes.NewReader(text))
	if err != nil || len(text) > 500 || !read.NeedsData() || read.Check() == nil || read.Attach(t.Context(), other) == nil {
		t.Fatalf("%s was read with %v, or passes without its data", text, err)
	}
	if err := cmp.Or(read.Attach(t.Context(), x), read.Check()); err != nil {
		t.Error(err)
	}
}

func TestVersion1IsOfFirstOrder(t *testing.T) {
	files, _ := filepath.Glob("testdata/version1*.json")
	if len(files) != 3 {
		t.Fatalf("found %v", files)
	}
	for _, name := range files {
		text, _ := os.ReadFile(name)
		w, err := witness.Read(bytes.NewReader(text))
		if err != nil || w.Check() != nil || !w.Diverges() {
			t.Fatalf("%s: %v, %v", name, err, w.Check())
		}
		// No real Jacobian makes gradient descent diverge at lr 1 with δ₂ = 0.04.
		if w.Version = 2; strings.Contains(name, "coupled") && w.Check() == nil {
			t.Errorf("%s passes for a real Jacobian", name)
		}
	}
}

func TestZeroValuesDoNotPanic(t *testing.T) {
	for _, w := range []*witness.Witness{nil, {}} {
		_, err := w.Replay(t.Context(), 1)
		if err == nil || w.Check() == nil || w.Measure(t.Context()) == nil || w.Attach(t.Context(), nil) == nil || w.Diverges() || w.Steps() != 0 {
			t.Errorf("%v passes for a witness", w)
		}
	}
}
