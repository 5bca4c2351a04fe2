package mosekbackend

import (
	"bytes"
	"errors"
	"fmt"
	"strings"
)

// The reasons why MOSEK cannot run, for [errors.Is].
var (
	// ErrNoLibrary means that the library was not found or could not be loaded.
	ErrNoLibrary = errors.New("MOSEK's library is missing")
	// ErrVersion means that the library is older than MOSEK 10, or lacks a function that is used.
	ErrVersion = errors.New("MOSEK's library is the wrong version")
	// ErrNoLicense means that MOSEK found no licence.
	ErrNoLicense = errors.New("MOSEK's licence is missing")
	// ErrLicenseExpired means that the licence has expired.
	ErrLicenseExpired = errors.New("MOSEK's licence has expired")
	// ErrLicenseRefused is any other trouble with the licence: its version, features, tokens or server.
	ErrLicenseRefused = errors.New("MOSEK's licence was refused")
)

// Constants of mosek.h that have no name to look up.
const (
	firstError, lastLicenseError = 1000, 1028 // Codes below the first error are warnings.

	infinity     = 1e30
	maxStringLen = 1024
)

// enums are the named constants of mosek.h that are used.
type enums struct {
	boundLower, boundFixed, interiorSolution, senseMinimize, featureBase, streamLog int32
	primalInfeasible, dualInfeasible                                                int32
	errExpired, errNoLicenseFile, errNoSolution                                     int32
	// iterationItem is the place of the iteration count in a callback's integers, or −1.
	iterationItem int32
}

// lookUpEnums asks the library for each constant, since versions renumber some.
// One that it does not know keeps the value of versions 10 and 11.
func lookUpEnums(valueOf func(name string, value []byte) int32) (e enums) {
	for _, c := range []struct {
		name  string
		field *int32
		usual int32
	}{
		{"MSK_BK_LO", &e.boundLower, 0}, {"MSK_BK_FX", &e.boundFixed, 2}, {"MSK_SOL_ITR", &e.interiorSolution, 0},
		{"MSK_OBJECTIVE_SENSE_MINIMIZE", &e.senseMinimize, 0}, {"MSK_FEATURE_PTS", &e.featureBase, 0}, {"MSK_STREAM_LOG", &e.streamLog, 0},
		{"MSK_SOL_STA_PRIM_INFEAS_CER", &e.primalInfeasible, 5}, {"MSK_SOL_STA_DUAL_INFEAS_CER", &e.dualInfeasible, 6},
		{"MSK_RES_ERR_LICENSE_EXPIRED", &e.errExpired, 1001}, {"MSK_RES_ERR_MISSING_LICENSE_FILE", &e.errNoLicenseFile, 1008},
		{"MSK_RES_ERR_UNDEF_SOLUTION", &e.errNoSolution, 22000}, {iterationsName, &e.iterationItem, -1},
	} {
		*c.field = c.usual
		if value := make([]byte, maxStringLen); valueOf(c.name, value) != 0 { // A truth value, not a response code.
			_, _ = fmt.Sscan(text(value), c.field) // It keeps its value on failure.
		}
	}
	return e
}

// handle is an MSKenv_t or an MSKtask_t.
type handle = uintptr

// api is the part of MOSEK's C interface that is used. Each function returns a response code.
type api struct {
	getcodedesc      func(code int32, symbol, text []byte) int32
	makeenv          func(env *handle, debugFile *byte) int32
	deleteenv        func(env *handle) int32
	putlicensepath   func(env handle, path string) int32
	checkoutlicense  func(env handle, feature int32) int32
	checkinall       func(env handle) int32
	maketask         func(env handle, maxCons, maxVars int32, task *handle) int32
	deletetask       func(task *handle) int32
	getlasterror64   func(task handle, code *int32, size int64, length *int64, text []byte) int32
	putparam         func(task handle, name, value string) int32
	putnadouparam    func(task handle, name string, value float64) int32
	putcallbackfunc  func(task handle, callback uintptr, m *monitor) int32
	linkstream       func(task handle, stream int32, m *monitor, callback uintptr) int32
	appendcons       func(task handle, count int32) int32
	appendvars       func(task handle, count int32) int32
	appendbarvars    func(task handle, count int32, orders []int32) int32
	putconboundslice func(task handle, first, end int32, keys []int32, lower, upper []float64) int32
	putvarboundslice func(task handle, first, end int32, keys []int32, lower, upper []float64) int32
	putclist         func(task handle, count int32, vars []int32, values []float64) int32
	putaijlist64     func(task handle, count int64, cons, vars []int32, values []float64) int32
	putbarc          func(task handle, count int64, blocks, rows, cols []int32, values []float64) int32
	putbara          func(task handle, count int64, cons, blocks, rows, cols []int32, values []float64) int32
	putobjsense      func(task handle, sense int32) int32
	optimizetrm      func(task handle, termination *int32) int32
	getnaintinf      func(task handle, name string, value *int32) int32
	getsolsta        func(task handle, solution int32, status *int32) int32
	getxx            vectorGetter
	gety             vectorGetter
	getslx           vectorGetter
	getbarxj         blockGetter
	getbarsj         blockGetter

	version string
	enums
}

type (
	vectorGetter func(task handle, solution int32, values []float64) int32
	blockGetter  func(task handle, solution, block int32, packed []float64) int32
)

// Version 9 numbers its response codes differently. Later ones are judged by
// their symbols and by the probe.
const oldestMajor = 10

// loadAPI binds the library at path. It stays loaded for the life of the
// process, because its worker threads may outlive any environment.
func loadAPI(path string) (*api, error) {
	bind, err := openLibrary(path)
	if err != nil {
		return nil, fmt.Errorf("%w: cannot load %s: %w", ErrNoLibrary, path, err)
	}
	a := &api{}
	var major, minor, revision, spare int32
	var getversion func(major, minor, revision, spare *int32) int32 // Versions before 9 write four numbers.
	if !bind(&getversion, "MSK_getversion") {
		return nil, fmt.Errorf("%w: %s is some other library", ErrNoLibrary, path)
	}
	getversion(&major, &minor, &revision, &spare)
	a.version = fmt.Sprintf("%d.%d.%d", major, minor, revision)
	if major < oldestMajor {
		return nil, wrongVersion(path, a.version)
	}
	for name, function := range map[string]any{
		"getcodedesc": &a.getcodedesc, "makeenv": &a.makeenv, "deleteenv": &a.deleteenv,
		"putlicensepath": &a.putlicensepath, "checkoutlicense": &a.checkoutlicense, "checkinall": &a.checkinall,
		"maketask": &a.maketask, "deletetask": &a.deletetask, "getlasterror64": &a.getlasterror64,
		"putparam": &a.putparam, "putnadouparam": &a.putnadouparam,
		"putcallbackfunc": &a.putcallbackfunc, "linkfunctotaskstream": &a.linkstream,
		"appendcons": &a.appendcons, "appendvars": &a.appendvars, "appendbarvars": &a.appendbarvars,
		"putconboundslice": &a.putconboundslice, "putvarboundslice": &a.putvarboundslice,
		"putclist": &a.putclist, "putaijlist64": &a.putaijlist64,
		"putbarcblocktriplet": &a.putbarc, "putbarablocktriplet": &a.putbara,
		"putobjsense": &a.putobjsense, "optimizetrm": &a.optimizetrm,
		"getnaintinf": &a.getnaintinf, "getsolsta": &a.getsolsta,
		"getxx": &a.getxx, "gety": &a.gety, "getslx": &a.getslx, "getbarxj": &a.getbarxj, "getbarsj": &a.getbarsj,
	} {
		if !bind(function, "MSK_"+name) {
			return nil, fmt.Errorf("%w: %s says it is %s, but lacks MSK_%s", ErrVersion, path, a.version, name)
		}
	}
	valueOf := func(string, []byte) int32 { return 0 }
	bind(&valueOf, "MSK_symnamtovalue")
	a.enums = lookUpEnums(valueOf)
	return a, nil
}

const iterationsName = "MSK_IINF_INTPNT_ITER"

func wrongVersion(path, version string) error {
	return fmt.Errorf("%w: %s is %s; install MOSEK 10 or later", ErrVersion, path, version)
}

// describe returns MOSEK's words for a response code, and its symbol.
func (a *api) describe(code int32) string {
	symbol, words := make([]byte, maxStringLen), make([]byte, maxStringLen)
	if a.getcodedesc(code, symbol, words) != 0 {
		return fmt.Sprintf("response code %d", code)
	}
	return fmt.Sprintf("%s (%s)", text(words), text(symbol))
}

// failure turns a response code into an error. A warning is not one.
func (a *api) failure(code int32) error {
	switch {
	case code < firstError:
		return nil
	case code == a.errExpired:
		return fmt.Errorf("%w: %s", ErrLicenseExpired, a.describe(code))
	case code == a.errNoLicenseFile:
		return fmt.Errorf("%w: %s; save it as mosek/mosek.lic in your home folder, or set MOSEKLM_LICENSE_FILE", ErrNoLicense, a.describe(code))
	case code <= lastLicenseError:
		return fmt.Errorf("%w: %s", ErrLicenseRefused, a.describe(code))
	}
	return fmt.Errorf("MOSEK: %s", a.describe(code))
}

// text returns the C string in a buffer, fit to go inside a sentence.
func text(buffer []byte) string {
	s, _, _ := bytes.Cut(buffer, []byte{0})
	return strings.TrimRight(string(s), ". \r\n")
}
