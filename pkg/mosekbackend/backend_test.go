package mosekbackend

import (
	"cmp"
	"context"
	"errors"
	"math"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"gonum.org/v1/gonum/mat"

	"github.com/optcert/optcert/internal/fault"
	"github.com/optcert/optcert/internal/testkit/mosektest"
	"github.com/optcert/optcert/pkg/certificate"
	"github.com/optcert/optcert/pkg/certify"
	"github.com/optcert/optcert/pkg/control"
	"github.com/optcert/optcert/pkg/sdp"
	"github.com/optcert/optcert/pkg/sdp/sdptest"
)

// standIn installs a licensed stand-in, and fails the test if it leaves a task or an environment behind.
func standIn(t *testing.T, major int) (o Options, live func() int32) {
	t.Helper()
	home := mosektest.Home(t)
	o = Options{Library: mosektest.Install(t, home, major), License: mosektest.License(t, home, mosektest.Valid)}
	bind, err := openLibrary(o.Library)
	if err != nil || !bind(&live, "stand_in_live") {
		t.Fatal("cannot load the stand-in:", err)
	}
	t.Cleanup(func() {
		if n := live(); n != 0 {
			t.Errorf("%d tasks and environments were never deleted", n)
		}
	})
	return o, live
}

func open(t *testing.T, o Options) *Backend {
	t.Helper()
	b, err := Open(o)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() {
		if err := b.Close(); err != nil {
			t.Error(err)
		}
	})
	return b
}

// threshold is the least x with [x v; v x] ⪰ 0.
func threshold(v float64) *sdp.Problem {
	return &sdp.Problem{C: []float64{1}, Blocks: []sdp.Block{{
		Size: 2, Constant: []sdp.Entry{{Col: 1, Value: v}},
		Terms: []sdp.Term{{Entries: []sdp.Entry{{Value: 1}, {Row: 1, Col: 1, Value: 1}}}},
	}}}
}

func TestInstalledMosekConforms(t *testing.T) {
	b, err := Open(Options{})
	for _, absent := range []error{ErrNoLibrary, ErrVersion, ErrNoLicense, ErrLicenseExpired, ErrLicenseRefused} {
		if errors.Is(err, absent) {
			t.Skip(err)
		}
	}
	if err != nil {
		t.Fatal(err)
	}
	defer b.Close()
	if err := sdptest.Check(t.Context(), b); err != nil {
		t.Error(err)
	}
	checkCertificates(t, b)
}

func TestStandInConforms(t *testing.T) {
	for _, major := range []int{10, 11, 12} {
		o, _ := standIn(t, major)
		if err := sdptest.Check(t.Context(), open(t, o)); err != nil {
			t.Errorf("version %d:\n%v", major, err)
		}
	}
}

func TestCertificatesPassTheChecker(t *testing.T) {
	o, _ := standIn(t, 11)
	checkCertificates(t, open(t, o))
	o.Preset = Paper
	checkCertificates(t, open(t, o))
}

func checkCertificates(t *testing.T, b *Backend) {
	t.Helper()
	rows, err := certify.Data(t.Context(), mat.NewDense(4, 2, []float64{1, 0, 0.5, 1, -1, 0.3, 0.2, -0.8}))
	if err != nil {
		t.Fatal(err)
	}
	for _, p := range []certify.Problem{
		{Optimizer: control.Nesterov(0.01, 0.999), Loss: certify.PaperModel(), Batch: 100, Delta1: 0.005, Delta2: 1e-5},
		{Optimizer: control.HeavyBall(0.1, 0.9), Loss: certify.PaperModel(), Batch: 100},
		{Optimizer: control.HeavyBall(0.1, 0.5), Loss: rows, Batch: 2, Delta1: 0.05},
	} {
		want, err := certify.Rate(t.Context(), p, certify.Settings{})
		if err != nil {
			t.Fatal(err)
		}
		got, err := certify.Rate(t.Context(), p, certify.Settings{Backend: b, Method: certify.MethodSDP})
		if err != nil || got.Status != certify.Certified || got.Backend != "mosek" || math.Abs(got.Gap/want.Gap-1) > 1e-6 {
			t.Fatalf("got %v, %v\nwant %v", got, err, want)
		}
		if err := certificate.Check(t.Context(), got.Certificate); err != nil {
			t.Error(err)
		}
	}
}

func TestFalseClaimsAreNotRepeated(t *testing.T) {
	o, _ := standIn(t, 11)
	p := certify.Problem{Optimizer: control.HeavyBall(0.1, 0.9), Loss: certify.PaperModel(), Delta1: 0.01}
	for claim, reason := range map[string]string{"1": "recomputed", "5": "evidence", "6": "evidence", "7": "recomputed", "-1": "no interior"} {
		o.Parameters = map[string]string{"MSK_IPAR_STAND_IN_CLAIM": claim}
		b := open(t, o)
		r, err := b.Solve(t.Context(), threshold(3), sdp.Settings{})
		if err != nil || r.Status != sdp.Undecided || !strings.Contains(r.Reason, reason) {
			t.Errorf("claim %s: got %+v, %v", claim, r, err)
		}
		if rate, err := certify.Rate(t.Context(), p, certify.Settings{Backend: b}); err != nil || rate.Status != certify.Undecided {
			t.Errorf("claim %s: got %v, %v", claim, rate, err)
		}
	}
}

func TestCausesAreToldApart(t *testing.T) {
	home := mosektest.Home(t)
	root := filepath.Join(home, "mosek")
	t.Setenv("MOSEKBINDIR", root) // A real MOSEK elsewhere stays out of it.
	expect := func(o Options, want error, badInput bool) {
		t.Helper()
		_, err := Open(o)
		if errors.Is(err, fault.ErrInput) != badInput {
			t.Errorf("%v: bad input should be %v", err, badInput)
		}
		for _, cause := range []error{ErrNoLibrary, ErrVersion, ErrNoLicense, ErrLicenseExpired, ErrLicenseRefused} {
			if errors.Is(err, cause) != errors.Is(want, cause) {
				t.Errorf("got %v, want %v", err, want)
			}
		}
	}
	expect(Options{}, ErrNoLibrary, false)
	old := mosektest.Install(t, home, 9)
	expect(Options{}, ErrVersion, false)
	expect(Options{Library: old}, ErrVersion, false)
	expect(Options{Library: filepath.Join(home, "nowhere")}, ErrNoLibrary, true)
	expect(Options{Library: mosektest.Install(t, t.TempDir(), 99)}, ErrVersion, false)
	mosektest.Install(t, home, 11)
	expect(Options{}, ErrNoLicense, false)
	expect(Options{License: filepath.Join(home, "none.lic")}, ErrNoLicense, true)
	expect(Options{Library: mosektest.License(t, home, "PTS PTON expired")}, ErrNoLibrary, false)
	expect(Options{}, ErrLicenseExpired, false)
	mosektest.License(t, home, "PTS")
	expect(Options{}, ErrLicenseRefused, false)
}

func TestTheNewestLicensedVersionIsFound(t *testing.T) {
	home := filepath.Join(mosektest.Home(t), "a [b] ü")
	t.Setenv("HOME", home)
	ten, eleven := mosektest.Install(t, home, 10), mosektest.Install(t, home, 11)
	if err := os.WriteFile(filepath.Join(filepath.Dir(eleven), "libmosek64.so.12.0"), nil, 0o600); err != nil { // It does not load.
		t.Fatal(err)
	}
	if paths, err := newestFirst(usualFolders()[:6]); err != nil || len(paths) != 3 || paths[1] != eleven || paths[2] != ten {
		t.Errorf("the home folder holds %q, %v", paths, err)
	}
	root := filepath.Join(home, "mosek")
	for _, c := range []struct{ library, license, want string }{
		{root, mosektest.Valid, eleven},
		{root, mosektest.Valid + " version10", ten},
		{filepath.Join(root, "10.0"), mosektest.Valid, ten},
		{filepath.Dir(ten), mosektest.Valid, ten},
	} {
		t.Setenv("MOSEKLM_LICENSE_FILE", mosektest.License(t, t.TempDir(), c.license))
		if got := open(t, Options{Library: c.library}).String(); !strings.HasSuffix(got, c.want) {
			t.Errorf("%+v: got %s", c, got)
		}
	}
	t.Chdir(filepath.Dir(ten))
	t.Setenv("HOME", t.TempDir())
	t.Setenv("PATH", ".")
	if paths, _ := findLibraries(""); len(paths) > 0 && paths[len(paths)-1] == ten {
		t.Error("the working folder was searched")
	}
}

func TestPipAndCondaInstallationsAreFound(t *testing.T) {
	o, _ := standIn(t, 12)
	for variable, folder := range map[string]string{"VIRTUAL_ENV": "lib/python3.13/site-packages/mosek", "CONDA_PREFIX": "lib"} {
		prefix := t.TempDir()
		moved := filepath.Join(prefix, folder, filepath.Base(o.Library))
		if err := cmp.Or(os.MkdirAll(filepath.Dir(moved), 0o700), os.Rename(o.Library, moved)); err != nil {
			t.Fatal(err)
		}
		o.Library = moved
		if got := open(t, Options{Library: prefix}).String(); !strings.HasSuffix(got, moved) {
			t.Errorf("given %s, got %s", prefix, got)
		}
		t.Setenv(variable, prefix)
		if paths, err := findLibraries(""); !slices.Contains(paths, moved) {
			t.Errorf("with %s, found %q, %v", variable, paths, err)
		}
	}
}

func TestTuningIsInRange(t *testing.T) {
	o, _ := standIn(t, 11)
	b := open(t, o)
	for _, tol := range []float64{0, 0.5, 1e-30} {
		if err := b.env.withTask(func(t *task) error { return t.set(tuning(sdp.Settings{Tol: tol})) }); err != nil {
			t.Error(err)
		}
	}
}

func TestParametersReachMosekInOrder(t *testing.T) {
	o, _ := standIn(t, 10)
	o.Preset = Paper
	o.Parameters = map[string]string{"msk_dpar_intpnt_co_tol_pfeas": " 2.5e-10", "MSK_IPAR_NUM_THREADS": "3e0", "MSK_IPAR_INTPNT_BASIS": "MSK_BI_NEVER"}
	b := open(t, o)
	for iterations, want := range map[int]string{0: "1e+06", 77: "77"} {
		var log strings.Builder
		if _, err := b.Solve(t.Context(), threshold(1), sdp.Settings{Log: &log, Threads: 2, MaxIterations: iterations, TimeLimit: time.Hour}); err != nil {
			t.Fatal(err)
		}
		for _, line := range []string{
			"BASIS_TOL_X 1e-09", "BASIS_TOL_S 1e-09", "BASIS_REL_TOL_S 1e-20", "SEMIDEFINITE_TOL_APPROX 1e-15", "PRESOLVE_TOL_X 1e-12",
			"CO_TOL_DFEAS 1e-11", "CO_TOL_REL_GAP 1e-13", "CO_TOL_PFEAS 2.5e-10", "NUM_THREADS 3", "MAX_TIME 3600", "MAX_ITERATIONS " + want,
		} {
			if !strings.Contains(log.String(), line+"\n") {
				t.Errorf("no %q in\n%s", line, &log)
			}
		}
	}
	for _, bad := range []map[string]string{
		{"tolerance": "1"}, {"MSK_DPAR_NONSENSE": "1"}, {"MSK_DPAR_BASIS_TOL_X": "1e-10"}, {"MSK_DPAR_BASIS_TOL_X": "small"},
		{"MSK_IPAR_NUM_THREADS": "1.5"}, {"MSK_IPAR_NUM_THREADS": "many"}, {"MSK_IPAR_NUM_THREADS": "1", "msk_ipar_num_threads": "2"},
	} {
		o.Parameters = bad
		if _, err := Open(o); !errors.Is(err, fault.ErrInput) {
			t.Errorf("%v: got %v", bad, err)
		}
	}
}

func TestFailuresEndTheSolveCleanly(t *testing.T) {
	o, live := standIn(t, 11)
	b := open(t, o)
	if _, err := b.Solve(t.Context(), threshold(1e25), sdp.Settings{}); err == nil || !strings.Contains(err.Error(), "(MSK_RES_ERR_IN_ARGUMENT): Needed") {
		t.Errorf("data that MOSEK refuses: %v", err)
	}
	if _, err := b.Solve(t.Context(), &sdp.Problem{Blocks: []sdp.Block{{Size: 1 << 26}}}, sdp.Settings{}); !errors.Is(err, fault.ErrInput) {
		t.Errorf("a block too large: %v", err)
	}
	if _, err := b.Solve(t.Context(), threshold(1), sdp.Settings{Progress: func(int, int) { panic("oops") }}); err == nil || !strings.Contains(err.Error(), "oops") {
		t.Errorf("a panic in a callback: %v", err)
	}
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	last := 0
	if _, err := b.Solve(ctx, threshold(1), sdp.Settings{Progress: func(done, _ int) { last = done; cancel() }}); !errors.Is(err, context.Canceled) || last != 1 {
		t.Errorf("cancelled at iteration 1, it ran to %d: %v", last, err)
	}
	if err := os.WriteFile(o.License, []byte("expired"), 0o600); err != nil {
		t.Fatal(err)
	}
	if _, err := b.Solve(t.Context(), threshold(1), sdp.Settings{}); !errors.Is(err, ErrLicenseExpired) {
		t.Errorf("a licence that expires while open: %v", err)
	}
	if live() != 1 {
		t.Errorf("%d handles are live, want the environment alone", live())
	}
	if _, err := new(Backend).Solve(t.Context(), threshold(1), sdp.Settings{}); !errors.Is(err, errClosed) {
		t.Errorf("the zero backend: %v", err)
	}
}

// A process can make 2,000 callbacks, so more solves than that show that none is made for each.
func TestManyParallelSolvesThenClose(t *testing.T) {
	o, _ := standIn(t, 11)
	b := open(t, o)
	var enough, group sync.WaitGroup
	for worker := range 4 {
		enough.Add(1)
		group.Go(func() {
			done := sync.OnceFunc(enough.Done)
			defer done()
			for i := 0; ; i++ {
				want := float64(1 + worker + i%7)
				r, err := b.Solve(t.Context(), threshold(want), sdp.Settings{Threads: 1})
				if err != nil || math.Abs(r.X[0]-want) > 1e-6 {
					if !errors.Is(err, errClosed) {
						t.Errorf("got %v, %v; want %v", r, err, want)
					}
					return
				}
				if i == 520 {
					done()
				}
			}
		})
	}
	enough.Wait()
	if err := b.Close(); err != nil {
		t.Error(err)
	}
	group.Wait()
}

func TestDroppedBackendIsReleased(t *testing.T) {
	o, live := standIn(t, 11)
	if _, err := Open(o); err != nil {
		t.Fatal(err)
	}
	for i := 0; live() != 0 && i < 5000; i++ {
		runtime.GC()
		time.Sleep(time.Millisecond)
	}
	if live() != 0 {
		t.Error("the environment outlived its backend")
	}
}

// The stand-in is only evidence if it refuses what MOSEK refuses.
func TestStandInEnforcesConventions(t *testing.T) {
	o, _ := standIn(t, 11)
	b := open(t, o)
	zeros, ones := []int32{0, 0}, []float64{1, 1}
	for want, misuse := range map[int32]func(*task) int32{
		3942: func(k *task) int32 { return k.putbarc(k.handle, 1, zeros, zeros, []int32{1}, ones) },
		1200: func(k *task) int32 { return k.putbarc(k.handle, 1, zeros, []int32{2}, zeros, ones) },
		3944: func(k *task) int32 {
			k.putbarc(k.handle, 2, zeros, zeros, zeros, ones)
			return k.optimizetrm(k.handle, new(int32))
		},
		22000: func(k *task) int32 { return k.gety(k.handle, k.interiorSolution, ones) },
	} {
		err := b.env.withTask(func(k *task) error {
			k.check(k.appendbarvars(k.handle, 1, []int32{2}))
			if got := misuse(k); got != want {
				t.Errorf("got code %d, want %d", got, want)
			}
			return k.err
		})
		if err != nil {
			t.Error(err)
		}
	}
}
