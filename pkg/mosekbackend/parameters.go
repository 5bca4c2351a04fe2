package mosekbackend

import (
	"fmt"
	"maps"
	"math"
	"slices"
	"strconv"
	"strings"

	"github.com/optcert/optcert/internal/fault"
	"github.com/optcert/optcert/pkg/sdp"
)

// Preset names a set of MOSEK's parameters. The zero value is none.
type Preset string

// Paper is Table 2 of Bao, Simpson-Porco and Grosse, "A Robust Control Framework
// for Stochastic Neural Network Training".
const Paper Preset = "paper"

// Parameters returns the preset's values by name.
func (p Preset) Parameters() (map[string]string, error) {
	switch p {
	case "":
		return map[string]string{}, nil
	case Paper:
		return map[string]string{
			"MSK_DPAR_BASIS_TOL_X":             "1e-9",
			"MSK_DPAR_BASIS_TOL_S":             "1e-9",
			"MSK_DPAR_BASIS_REL_TOL_S":         "1e-20",
			"MSK_IPAR_INTPNT_MAX_ITERATIONS":   "1000000",
			"MSK_DPAR_SEMIDEFINITE_TOL_APPROX": "1e-15",
			"MSK_DPAR_PRESOLVE_TOL_X":          "1e-12",
			"MSK_DPAR_INTPNT_CO_TOL_DFEAS":     "1e-11",
			"MSK_DPAR_INTPNT_CO_TOL_PFEAS":     "1e-13",
			"MSK_DPAR_INTPNT_CO_TOL_REL_GAP":   "1e-13",
		}, nil
	}
	return nil, fault.Input("MOSEK preset %q is unknown; the only one is %s", string(p), Paper)
}

// checkParameters makes the checks that need no library, and returns a copy with names in upper case.
func checkParameters(given map[string]string) (map[string]string, error) {
	checked := make(map[string]string, len(given))
	for _, key := range slices.Sorted(maps.Keys(given)) {
		name, value := strings.ToUpper(strings.TrimSpace(key)), strings.TrimSpace(given[key])
		kind := name[:min(len(name), len(doublePrefix))]
		number, err := strconv.ParseFloat(value, 64)
		_, repeated := checked[name]
		switch {
		case kind != doublePrefix && kind != "MSK_IPAR_" && kind != "MSK_SPAR_":
			return nil, fault.Input("MOSEK parameter %q is unknown; a name starts with MSK_DPAR_, MSK_IPAR_ or MSK_SPAR_", key)
		case repeated:
			return nil, fault.Input("MOSEK parameter %s is given twice; give it once", name)
		case strings.ContainsRune(name+value, 0):
			return nil, fault.Input("MOSEK parameter %q holds a NUL character; it must be plain text", key)
		case kind == doublePrefix && (err != nil || math.IsNaN(number)):
			return nil, fault.Input("MOSEK parameter %s is %q; it must be a number", name, value)
		case kind == "MSK_IPAR_" && err == nil: // MOSEK might read 1e6 as 1.
			if number != math.Trunc(number) || math.Abs(number) > math.MaxInt32 {
				return nil, fault.Input("MOSEK parameter %s is %q; it must be a whole number within 32 bits, or a name such as MSK_OFF", name, value)
			}
			value = strconv.Itoa(int(number))
		}
		checked[name] = value
	}
	return checked, nil
}

const doublePrefix = "MSK_DPAR_"

// tuning returns the parameters that suit a solve, unless the user sets them.
func tuning(s sdp.Settings) map[string]string {
	all := map[string]string{
		"MSK_IPAR_INTPNT_BASIS":     "0",     // Only the interior solution is read.
		"MSK_DPAR_DATA_SYM_MAT_TOL": "1e-16", // MOSEK drops smaller entries, and allows no less.
	}
	// MOSEK measures errors in other norms, so it aims lower than the tolerance.
	tol := fmt.Sprint(min(s.Tolerance()/100, 1e-8))
	for _, name := range []string{"CO_TOL_PFEAS", "CO_TOL_DFEAS", "CO_TOL_REL_GAP", "CO_TOL_MU_RED", "TOL_PFEAS", "TOL_DFEAS"} {
		all["MSK_DPAR_INTPNT_"+name] = tol
	}
	all["MSK_DPAR_INTPNT_TOL_REL_GAP"] = fmt.Sprint(min(max(s.Tolerance()/100, 1e-14), 1e-8)) // Its range is narrower.
	return all
}

// parametersFor merges, from weakest to strongest: a preset, the limits of a
// solve, and the parameters that the user named.
func parametersFor(s sdp.Settings, preset, named map[string]string) map[string]string {
	all := map[string]string{}
	maps.Copy(all, preset)
	if s.MaxIterations > 0 {
		all["MSK_IPAR_INTPNT_MAX_ITERATIONS"] = strconv.Itoa(min(s.MaxIterations, math.MaxInt32))
	}
	if s.Threads > 0 {
		all["MSK_IPAR_NUM_THREADS"] = strconv.Itoa(min(s.Threads, math.MaxInt32))
	}
	if s.TimeLimit > 0 {
		all["MSK_DPAR_OPTIMIZER_MAX_TIME"] = fmt.Sprint(s.TimeLimit.Seconds())
	}
	maps.Copy(all, named)
	return all
}

// set gives the task its parameters.
func (t *task) set(parameters map[string]string) error {
	for _, name := range slices.Sorted(maps.Keys(parameters)) {
		if code := t.setOne(name, parameters[name]); code != 0 { // A warning too means that the value was not taken.
			return fmt.Errorf("MOSEK %s refuses %s=%s: %s", t.version, name, parameters[name], t.describe(code))
		}
	}
	return nil
}

func (t *task) setOne(name, value string) (code int32) {
	if !strings.HasPrefix(name, doublePrefix) {
		return t.putparam(t.handle, name, value)
	}
	number, _ := strconv.ParseFloat(value, 64) // It has been checked.
	return t.putnadouparam(t.handle, name, number)
}
