package search

import (
	"context"
	"errors"
	"math"
	"math/rand/v2"
	"slices"
	"testing"
)

func TestGapIsFoundFromBelow(t *testing.T) {
	for _, want := range []float64{0.999, 0.3, 1e-7, 1e-35, 0, -1e-20, -0.5, -1e12} {
		got, err := Gap(t.Context(), 1e-9, func(gap float64) bool { return gap < want })
		if err != nil || got > want || want-got > 2e-9*math.Abs(want) {
			t.Errorf("got %v, %v, want %v", got, err, want)
		}
	}
}

func TestBisectEndsAtAdjacentFloatsOrWhenCancelled(t *testing.T) {
	below := func(x float64) bool { return x < math.Pi }
	if lo, hi, err := Bisect(t.Context(), 1e-30, 1e30, 0, below); err != nil || hi != math.Pi || lo != math.Nextafter(hi, 0) {
		t.Errorf("got %v, %v, %v", lo, hi, err)
	}
	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	if _, _, err := Bisect(ctx, 1, 4, 0, below); !errors.Is(err, context.Canceled) {
		t.Errorf("got %v", err)
	}
}

func TestBoundaryIsExact(t *testing.T) {
	for _, want := range []float64{math.SmallestNonzeroFloat64, 1e-200, 1, math.MaxFloat64, math.Inf(1)} {
		calls := 0
		below, above := Boundary(0, func(x float64) bool { calls++; return x >= want })
		if above != want || below != math.Nextafter(want, 0) || calls > 63 {
			t.Errorf("got %v and %v in %d calls, want %v", below, above, calls, want)
		}
	}
}

func TestBracketIsFastOnSmoothFunctionsAndSafeOnOthers(t *testing.T) {
	const root = 0.7
	for name, c := range map[string]struct {
		f     func(float64) float64
		steps int
	}{
		"convex":    {func(x float64) float64 { return math.Exp(-3*x) - math.Exp(-3*root) }, 20},
		"flat":      {func(x float64) float64 { return math.Pow(root-x, 9) }, 130},
		"jump":      {func(x float64) float64 { return max(math.Copysign(1e-12, root-x), 1e9*(root-x)) }, 130},
		"undefined": {func(x float64) float64 { return math.Sqrt(root - x) }, 45},
	} {
		b := NewBracket(0, 2, c.f(0), c.f(2))
		for step := 0; b.Hi-b.Lo > 1e-12 && b.AtHi != 0; step++ {
			x := b.Next()
			if b.Narrow(x, c.f(x)); step == c.steps {
				t.Fatalf("%s: still %+v", name, b)
			}
		}
		if math.Abs(b.Hi-root) > 1e-12 {
			t.Errorf("%s: got %+v", name, b)
		}
	}
}

func TestEvolutionClimbsACuspAtAnyThreadCount(t *testing.T) {
	score := func(at Point) float64 { return 1 / (1 + math.Abs(at[0]-1) + 10*math.Abs(at[1]-at[0]*at[0])) }
	run := func(threads int, failure error) ([]Member, error) {
		rng, members := rand.New(rand.NewPCG(1, 1)), make([]Member, 28)
		for i := range members {
			at := Point{2 * rng.NormFloat64(), 2 * rng.NormFloat64()}
			members[i] = Member{at, score(at)}
		}
		above := func(at Point, _, _ float64) (float64, error) { return score(at), failure }
		return members, Evolution{Above: above, Tol: 1e-9, Threads: threads, Progress: func(float64) {}}.Run(t.Context(), rng, members)
	}
	one, err := run(1, nil)
	if err != nil || one[0].Score < 1-1e-6 {
		t.Errorf("got %v, %v", one[0], err)
	}
	if three, _ := run(3, nil); !slices.Equal(one, three) {
		t.Error("the outcome depends on the threads")
	}
	if _, err := run(3, errors.ErrUnsupported); !errors.Is(err, errors.ErrUnsupported) {
		t.Errorf("got %v", err)
	}
}

func TestGapAbove(t *testing.T) {
	for _, gap := range []float64{1e-30, 1e-3, 0.999} {
		for _, share := range []float64{0, 1e-9, 0.5, 1 - 1e-7, 1.0001} {
			calls := 0
			got, err := GapAbove(t.Context(), share*gap, 1e-8, func(x float64) bool { calls++; return x < gap })
			if share > 1 && got != 0 || share < 1 && !(got < gap && got > gap*(1-1e-8)) || err != nil || share > 0.9 && calls > 8 {
				t.Errorf("above %v of the gap %v, found %v in %d calls (%v)", share, gap, got, calls, err)
			}
		}
	}
}
