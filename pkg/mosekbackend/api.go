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
	// ErrVersion means that the library is not MOSEK 10 or 11.
	ErrVersion = errors.New("MOSEK's library is the wrong version")
	// ErrNoLicense means that MOSEK found no licence.
	ErrNoLicense = errors.New("MOSEK's licence is missing")
	// ErrLicenseExpired means that the licence has expired.
	ErrLicenseExpired = errors.New("MOSEK's licence has expired")
	// ErrLicenseRefused is any other trouble with the licence: its version, features, tokens or server.
	ErrLicenseRefused = errors.New("MOSEK's licence was refused")
)

// Constants of mosek.h that versions 10 and 11 share. Parameters and
// information items are renumbered between versions, so they go by name.
const (
	boundLower, boundFixed = 0, 2
	interiorSolution       = 0
	senseMinimize          = 0
	featureBase            = 0
	streamLog              = 0

	primalInfeasible, dualInfeasible = 5, 6

	firstError, lastLicenseError = 1000, 1028 // Codes below the first error are warnings.
	errExpired, errNoLicenseFile = 1001, 1008
	errNoSolution                = 22000

	infinity     = 1e30
	maxStringLen = 1024
)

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
	// iterationItem is the place of the iteration count in a callback's integers, or −1.
	iterationItem int
}

type (
	vectorGetter func(task handle, solution int32, values []float64) int32
	blockGetter  func(task handle, solution, block int32, packed []float64) int32
)

func supported(major int) bool { return major == 10 || major == 11 }

// loadAPI binds the library at path. It stays loaded for the life of the
// process, because its worker threads may outlive any environment.
func loadAPI(path string) (*api, error) {
	bind, err := openLibrary(path)
	if err != nil {
		return nil, fmt.Errorf("%w: cannot load %s: %w", ErrNoLibrary, path, err)
	}
	a := &api{iterationItem: -1}
	var major, minor, revision, spare int32
	var getversion func(major, minor, revision, spare *int32) int32 // Versions before 9 write four numbers.
	if !bind(&getversion, "MSK_getversion") {
		return nil, fmt.Errorf("%w: %s is some other library", ErrNoLibrary, path)
	}
	getversion(&major, &minor, &revision, &spare)
	a.version = fmt.Sprintf("%d.%d.%d", major, minor, revision)
	if !supported(int(major)) {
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
	// Only progress reports need this one. It returns a truth value, not a response code.
	var valueOf func(name string, value []byte) int32
	if value := make([]byte, maxStringLen); bind(&valueOf, "MSK_symnamtovalue") && valueOf(iterationsName, value) != 0 {
		_, _ = fmt.Sscan(text(value), &a.iterationItem) // It stays −1 on failure.
	}
	return a, nil
}

const iterationsName = "MSK_IINF_INTPNT_ITER"

func wrongVersion(path, version string) error {
	return fmt.Errorf("%w: %s is %s; install MOSEK 10 or 11", ErrVersion, path, version)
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
	case code == errExpired:
		return fmt.Errorf("%w: %s", ErrLicenseExpired, a.describe(code))
	case code == errNoLicenseFile:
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
