package nativesdp

import (
	"context"
	"errors"
	"math"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"gonum.org/v1/gonum/mat"

	"github.com/optcert/optcert/internal/fault"
	"github.com/optcert/optcert/pkg/sdp"
)

// parse reads an SDPA file whose lines are separated by semicolons.
func parse(t testing.TB, text string) *sdp.Problem {
	t.Helper()
	p, err := sdp.Read(strings.NewReader(strings.ReplaceAll(text, ";", "\n")))
	if err != nil {
		t.Fatal(err)
	}
	return p
}

// solve requires the given status, and checks its evidence against the problem as it was given.
func solve(t *testing.T, p *sdp.Problem, settings sdp.Settings, want sdp.Status) *sdp.Result {
	t.Helper()
	r, err := Backend{}.Solve(t.Context(), p, settings)
	if err != nil {
		t.Fatal(err)
	}
	if r.Status != want {
		t.Fatalf("status %v (%s) after %d iterations, errors %+v; want %v", r.Status, r.Reason, r.Iterations, r.Errors, want)
	}
	var rayError float64
	switch want {
	case sdp.PrimalInfeasible:
		rayError, err = p.PrimalInfeasibility(r.Y)
	case sdp.DualInfeasible:
		rayError, err = p.DualInfeasibility(r.X)
	default:
		again := *r
		if err = p.Assess(&again, settings); again.Status != want {
			t.Errorf("the errors are really %+v", again.Errors)
		}
	}
	if err != nil || rayError > sdp.RayTol {
		t.Errorf("ray error %g, %v", rayError, err)
	}
	return r
}

func checkOptimum(t *testing.T, r *sdp.Result, want, tol float64) {
	t.Helper()
	if max(math.Abs(r.PrimalObjective-want), math.Abs(r.DualObjective-want)) > tol*(1+math.Abs(want)) {
		t.Errorf("objectives %.10g and %.10g, want %.10g", r.PrimalObjective, r.DualObjective, want)
	}
}

func TestSmallCases(t *testing.T) {
	for _, c := range []struct {
		name, file string
		status     sdp.Status
		optimum    float64
	}{
		{"braces and a diagonal block", "1 =m;2 =blocks;{2,-1};{+1.0};0 1 1 2 -1;0 2 1 1 2;1 1 1 1 1;1 1 2 2 1;1 2 1 1 1", sdp.Optimal, 2},
		{"max t with X - tI psd", "4;1;2;0 0 0 -1;1 1 1 1 1;2 1 1 2 1;3 1 2 2 1;4 1 1 1 -1;4 1 2 2 -1", sdp.DualInfeasible, 0},
		{"constraint stated twice", "2;1;2;1 1;0 1 1 1 -1;0 1 2 2 -1;1 1 1 1 1;2 1 1 1 1", sdp.Optimal, -1},
		{"constraint contradicted", "2;1;2;1 2;0 1 1 1 -1;0 1 2 2 -1;1 1 1 1 1;2 1 1 1 1", sdp.DualInfeasible, 0},
		{"equality as inequalities, twice", "3;2;2 -4;1 0 1;1 1 1 1 1;2 1 1 2 1;3 1 2 2 1;0 2 1 1 1;1 2 1 1 1;0 2 2 2 -1;1 2 2 2 -1;0 2 3 3 1;1 2 3 3 1;0 2 4 4 -1;1 2 4 4 -1", sdp.Optimal, 1},
		{"equalities that clash", "3;2;2 -4;1 0 1;1 1 1 1 1;2 1 1 2 1;3 1 2 2 1;0 2 1 1 1;1 2 1 1 1;0 2 2 2 -1;1 2 2 2 -1;0 2 3 3 2;1 2 3 3 1;0 2 4 4 -2;1 2 4 4 -1", sdp.PrimalInfeasible, 0},
		{"unused variable", "2;1;1;1 0;0 1 1 1 3;1 1 1 1 1", sdp.Optimal, 3},
		{"unused variable with a cost", "2;1;1;1 1e-3;0 1 1 1 3;1 1 1 1 1", sdp.DualInfeasible, 0},
		{"unused rows and blocks", "1;3;5 -4 2;1;0 1 2 4 1;1 1 2 2 1;1 1 4 4 1", sdp.Optimal, 1},
		{"no entries", "1;1;3;0;0 1 1 1 0", sdp.Optimal, 0},
		{"no entries, but a cost", "1;1;3;1;0 1 1 1 0", sdp.DualInfeasible, 0},
		{"no variables", "0;1;2;0 1 1 1 -2;0 1 1 2 1;0 1 2 2 -2", sdp.Optimal, 0},
		{"no variables, infeasible", "0;1;2;0 1 1 1 -2;0 1 1 2 3;0 1 2 2 -2", sdp.PrimalInfeasible, 0},
		{"no cost", "1;1;2;0;0 1 1 2 1;1 1 1 1 1;1 1 2 2 1", sdp.Optimal, 0},
		{"homogeneous", "2;1;2;1 1;1 1 1 1 1;1 1 2 2 1;2 1 1 2 0.5;2 1 1 1 1", sdp.Optimal, 0},
		{"large optimum", "1;1;1;1;0 1 1 1 1e15;1 1 1 1 1", sdp.Optimal, 1e15},
		{"large cost", "1;1;1;-1e15;0 1 1 1 -1;1 1 1 1 -1", sdp.Optimal, -1e15},
		{"small row", "1;1;-2;1;0 1 1 1 1;1 1 1 1 1e-14;1 1 2 2 1", sdp.Optimal, 1e14},
		{"large solution", "1;1;2;1;0 1 1 2 -1;0 1 2 2 -1e-9;1 1 1 1 1", sdp.Optimal, 1e9},
		{"bounds that cannot bind", "2;2;2 -2;1 1;0 1 1 2 -1;1 1 1 1 1;2 1 2 2 1;0 2 1 1 -1;1 2 1 1 -1e-21;2 2 1 1 2e-21;0 2 2 2 -1;2 2 2 2 -1e-30", sdp.Optimal, 2},
		{"a far bound that binds", "1;2;2 -1;-1;0 1 1 2 -1;1 1 1 1 1;1 1 2 2 1;0 2 1 1 -1e12;1 2 1 1 -1", sdp.Optimal, -1e12},
		{"barely infeasible", "1;1;-2;1;0 1 1 1 1.0001;1 1 1 1 1;0 1 2 2 -1;1 1 2 2 -1", sdp.PrimalInfeasible, 0},
	} {
		t.Run(c.name, func(t *testing.T) {
			if r := solve(t, parse(t, c.file), sdp.Settings{}, c.status); c.status == sdp.Optimal {
				checkOptimum(t, r, c.optimum, 1e-6)
			}
		})
	}
}

func TestScalingChangesNoAnswer(t *testing.T) {
	for seed := range uint64(10) {
		p, optimum := planted(seed, 8, []int{6, 4, -5}, denseShape)
		rng := rand.New(rand.NewPCG(seed, 3))
		units := make([]float64, len(p.C))
		for i := range units {
			units[i] = math.Pow(10, 12*rng.Float64()-6)
			p.C[i] *= units[i]
		}
		for _, b := range p.Blocks {
			d := make([]float64, b.Size)
			for i := range d {
				d[i] = math.Pow(10, 6*rng.Float64()-3)
			}
			scale := func(entries []sdp.Entry, unit float64) {
				for i, e := range entries {
					entries[i].Value *= unit * d[e.Row] * d[e.Col]
				}
			}
			scale(b.Constant, 1)
			for _, term := range b.Terms {
				scale(term.Entries, units[term.Var])
			}
		}
		checkOptimum(t, solve(t, p, sdp.Settings{}, sdp.Optimal), optimum, 1e-6)
	}
}

func TestDependentVariables(t *testing.T) {
	for seed := range uint64(10) {
		p, optimum := planted(seed, 12, []int{7, 20, -3}, mixedShape)
		for k := range p.Blocks {
			b := &p.Blocks[k]
			for _, term := range b.Terms[1:4] { // Terms of one variable add up.
				b.Terms = append(b.Terms, sdp.Term{Var: len(p.C), Entries: term.Entries})
			}
		}
		p.C = append(p.C, p.C[0]+p.C[1]+p.C[2])
		checkOptimum(t, solve(t, p, sdp.Settings{}, sdp.Optimal), optimum, 1e-6)
		p.C[len(p.C)-1] += 0.01
		solve(t, p, sdp.Settings{}, sdp.DualInfeasible)
	}
}

func TestInfeasibleProblems(t *testing.T) {
	for seed := range uint64(10) {
		// Every Fᵢ has trace 0 and F₀ a positive trace, so Y = I is a ray.
		rng := rand.New(rand.NewPCG(seed, 4))
		n := 3 + 3*int(seed)
		p := &sdp.Problem{Blocks: []sdp.Block{{Size: n, Constant: randomSymmetric(rng, n, 1, 0.1)}}}
		for v := range 4 {
			p.C = append(p.C, rng.NormFloat64())
			p.Blocks[0].Terms = append(p.Blocks[0].Terms, sdp.Term{Var: v, Entries: randomSymmetric(rng, n, 1, 0)})
		}
		solve(t, p, sdp.Settings{}, sdp.PrimalInfeasible)

		p, _ = planted(seed, 4, []int{n, -2}, denseShape)
		p.C[4] = -1 // The variable whose F is I.
		solve(t, p, sdp.Settings{}, sdp.DualInfeasible)
	}
}

func newTestSolver(t *testing.T, p *sdp.Problem, threads int) *solver {
	t.Helper()
	s, err := newSolver(p, sdp.Settings{Threads: threads})
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(s.engine.Close)
	return s
}

func TestLargeBlockWithFewVariablesHasASmallSchurMatrix(t *testing.T) {
	p, optimum := planted(1, 63, []int{200}, rowShape)
	if size := len(newTestSolver(t, p, 1).schur.data); size != 64*64 {
		t.Errorf("the Schur matrix holds %d numbers, want 64 × 64", size)
	}
	checkOptimum(t, solve(t, p, sdp.Settings{}, sdp.Optimal), optimum, 1e-6)
}

// takeSteps starts a solver, and returns a function that does one iteration and factors the next.
func takeSteps(t *testing.T, s *solver) func() {
	inside := s.startAt(s.firstStart())
	centre := s.cones.invert(s.buffers.centre)
	if !inside || !s.factorSchur() {
		t.Fatal("the start failed")
	}
	return func() {
		moved := s.step(centre)
		if centre = s.cones.invert(centre); !moved || !s.factorSchur() {
			t.Fatal("an iteration failed")
		}
	}
}

// The closures of parallel loops are all that an iteration allocates.
func TestIterationsAllocateLittle(t *testing.T) {
	for name, p := range variedProblems() {
		if n := testing.AllocsPerRun(6, takeSteps(t, newTestSolver(t, p, 1))); n > 100 {
			t.Errorf("%s: %v allocations per iteration", name, n)
		}
	}
}

func TestThreadsChangeNoBit(t *testing.T) {
	for name, p := range variedProblems() {
		one := solve(t, p, sdp.Settings{Threads: 1}, sdp.Optimal)
		three := solve(t, p, sdp.Settings{Threads: 3}, sdp.Optimal)
		if !slices.Equal(one.X, three.X) || !mat.Equal(one.Y[0], three.Y[0]) {
			t.Errorf("%s: the results differ", name)
		}
	}
}

func TestLimitsGiveHonestStatuses(t *testing.T) {
	p := arrowProblem(1, 10, 5, 3)
	var log strings.Builder
	r := solve(t, p, sdp.Settings{MaxIterations: 2, Log: &log}, sdp.Undecided)
	if r.Iterations != 2 || !strings.Contains(r.Reason, "2 iterations") || strings.Count(log.String(), "\n") != 4 {
		t.Errorf("%d iterations, reason %q, log\n%s", r.Iterations, r.Reason, &log)
	}
	if r := solve(t, p, sdp.Settings{TimeLimit: time.Nanosecond, Progress: func(int, int) { time.Sleep(20 * time.Millisecond) }}, sdp.Undecided); !strings.Contains(r.Reason, "time limit") {
		t.Errorf("reason %q", r.Reason)
	}
	for _, p := range []*sdp.Problem{p, cycle(61, false)} {
		if r := solve(t, p, sdp.Settings{Tol: 1e-30}, sdp.Inaccurate); r.Errors.Max() > 1e-9 {
			t.Errorf("an unreachable tolerance should give the best iterate, got errors %+v", r.Errors)
		}
	}
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	if _, err := (Backend{}).Solve(ctx, p, sdp.Settings{Progress: func(int, int) { cancel() }}); !errors.Is(err, context.Canceled) {
		t.Errorf("cancelling gave %v", err)
	}
}

func TestOverflowIsNoFalseAnswer(t *testing.T) {
	solve(t, parse(t, "1;1;2;1e300;0 1 1 2 1e300;1 1 1 1 1e-300;1 1 2 2 1e-300"), sdp.Settings{}, sdp.Undecided)
}

func TestOversizedProblemsAreRefused(t *testing.T) {
	wide, _ := planted(1, 2000, []int{3}, sparseShape)
	for name, c := range map[string]struct {
		p     *sdp.Problem
		limit int64
	}{
		"declared order": {parse(t, "1;1;2000000000;1;1 1 1 1 1"), 0},
		"Schur matrix":   {wide, 1 << 20},
	} {
		_, err := Backend{}.Solve(t.Context(), c.p, sdp.Settings{MaxMemory: c.limit})
		if !errors.Is(err, fault.ErrInput) || !strings.Contains(err.Error(), "GB of memory") {
			t.Errorf("%s: got %v", name, err)
		}
	}
	// A declared order that fits costs only what its entries touch.
	r, err := Backend{}.Solve(t.Context(), parse(t, "1;1;10000000;1;0 1 7 9999999 2;1 1 7 7 1;1 1 9999999 9999999 1"), sdp.Settings{MaxMemory: 1 << 60})
	if err != nil || math.Abs(r.X[0]-2) > 1e-6 || math.Abs(r.Y[0].At(6, 9999998)-0.5) > 1e-6 || r.Y[0].At(6, 7) != 0 {
		t.Errorf("got %v, %v", r, err)
	}
}

// TestSDPLIB compares with the optima published in SDPLIB 1.2 (B. Borchers).
func TestSDPLIB(t *testing.T) {
	dir := os.Getenv("SDPLIB_DIR")
	if dir == "" {
		t.Skip("set SDPLIB_DIR to a folder of SDPLIB's files")
	}
	for name, optimum := range map[string]float64{
		"control1": 17.78463, "control3": 13.63327, "truss1": -8.999996, "truss5": -132.6357, "theta1": 23,
		"mcp100": 226.1574, "mcp250-1": 317.2643, "arch0": 0.566517, "qap5": -436, "qap8": -756.955, "gpp100": -44.94355, "infp1": math.Inf(1), "infd1": math.Inf(-1),
	} {
		t.Run(name, func(t *testing.T) {
			p, err := sdp.ReadFile(filepath.Join(dir, name+".dat-s"))
			switch {
			case err != nil:
				t.Fatal(err)
			case math.IsInf(optimum, 1):
				solve(t, p, sdp.Settings{}, sdp.PrimalInfeasible)
			case math.IsInf(optimum, -1):
				solve(t, p, sdp.Settings{}, sdp.DualInfeasible)
			default:
				checkOptimum(t, solve(t, p, sdp.Settings{}, sdp.Optimal), optimum, 1e-6)
			}
		})
	}
}

func FuzzSolve(f *testing.F) {
	f.Add("1\n2\n2 -1\n1\n0 1 1 2 -1\n0 2 1 1 2\n1 1 1 1 1\n1 1 2 2 1\n1 2 1 1 1")
	f.Add("3\n1\n30\n1 2 0\n0 1 1 2 -1\n1 1 1 1 1\n2 1 2 2 1\n3 1 2 9 1e9\n1 1 9 9 1")
	f.Add("2\n1\n3\n0 1\n0 1 1 2 1\n1 1 1 1 1\n2 1 2 3 1\n1 1 3 3 1") // Only weakly infeasible.
	f.Fuzz(func(t *testing.T, text string) {
		p, err := sdp.Read(strings.NewReader(text))
		if err != nil {
			return
		}
		settings := sdp.Settings{MaxMemory: 1 << 20, Threads: 1}
		if r, err := (Backend{}).Solve(t.Context(), p, settings); err == nil {
			solve(t, p, settings, r.Status)
		} else if !errors.Is(err, fault.ErrInput) {
			t.Error(err)
		}
	})
}
