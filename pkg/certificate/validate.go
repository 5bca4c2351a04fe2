package certificate

import (
	"cmp"
	"fmt"
	"math"
	"reflect"
	"slices"
	"strings"
)

// MaxStates is the most states per coordinate that an optimizer may have.
const MaxStates = 8

// maxWhole is the largest count. Up to it, float64 holds every whole number and its successor.
const maxWhole = 1<<53 - 1

func checkHeader(format string, version float64) error {
	if format != Format {
		return fmt.Errorf("format is %.40q; it must be %q", format, Format)
	}
	if version != 1 && version != Version {
		return fmt.Errorf("version is %v; only versions 1 and %d are known", version, Version)
	}
	return nil
}

// checkVersion1 refuses, in a certificate of version 1, what came later.
func (c *Certificate) checkVersion1() error {
	if c.Version != 1 {
		return nil
	}
	const proofKeys = "blocks multipliers weights"
	err := cmp.Or(takesOnly("version 1", &c.Proof, proofKeys), takesOnly("version 1", &c.Problem,
		"optimizer noise class eigenvalues counts data outputs subspace zero_modes range_only samples batch delta1 delta2"))
	if c.Risk != nil {
		err = cmp.Or(err, takesOnly("version 1", &c.Risk.Proof, proofKeys))
	}
	return err
}

// takesOnly refuses an object that gives a value to any key but the listed ones.
// So a kind of loss refuses whatever it does not implement, without naming it.
func takesOnly(who string, object any, keys string) error {
	v, allowed := reflect.ValueOf(object).Elem(), strings.Fields(keys)
	for i, k := range keysOf(v.Type()) {
		field := v.Field(i)
		if empty := field.IsZero() || field.Kind() == reflect.Slice && field.Len() == 0; !empty && !slices.Contains(allowed, k.name) {
			return reject("%s takes no %s", who, k.name)
		}
	}
	return nil
}

func (o Optimizer) validate() error {
	k := len(o.B)
	if k < 1 || k > MaxStates {
		return reject("the optimizer has %d states; it must have 1 to %d", k, MaxStates)
	}
	return cmp.Or(table("optimizer.A", o.A, k, k), list("optimizer.B", o.B, k), list("optimizer.C", o.C, k))
}

func (proof *Proof) validateBlocks(name string, blocks, order int) error {
	if len(proof.Blocks) != blocks {
		return reject("%s has %d blocks; it must have %d", name, len(proof.Blocks), blocks)
	}
	for i, b := range proof.Blocks {
		err := cmp.Or(list("basis", b.Basis, order*order), symmetric("P", b.P, order))
		if len(b.PLow) > 0 {
			err = cmp.Or(err, symmetric("P_low", b.PLow, order))
		}
		if err != nil {
			return fmt.Errorf("%w (in block %d of %s)", err, i+1, name)
		}
	}
	return nil
}

func finite(x float64) bool { return math.Abs(x) <= math.MaxFloat64 }

func nonNegative(name string, x float64) error {
	if !(x >= 0 && finite(x)) {
		return reject("%s is %v; it must be finite and at least 0", name, x)
	}
	return nil
}

func whole(name string, x, least, most float64) error {
	if !(least <= x && x <= most && x == math.Trunc(x)) {
		return reject("%s is %v; it must be a whole number from %.0f to %.0f", name, x, least, most)
	}
	return nil
}

func list(name string, values []float64, n int) error {
	if len(values) != n {
		return reject("%s holds %d numbers; it must hold %d", name, len(values), n)
	}
	for _, x := range values {
		if !finite(x) {
			return reject("%s holds %v; every number must be finite", name, x)
		}
	}
	return nil
}

func table(name string, values [][]float64, rows, cols int) error {
	if len(values) != rows {
		return reject("%s has %d rows; it must have %d", name, len(values), rows)
	}
	for i, row := range values {
		if err := list(name, row, cols); err != nil {
			return fmt.Errorf("%w (in row %d)", err, i+1)
		}
	}
	return nil
}

func symmetric(name string, values []float64, order int) error {
	if err := list(name, values, order*order); err != nil {
		return err
	}
	for i := range order {
		for j := range i {
			if values[i*order+j] != values[j*order+i] {
				return reject("%s is not symmetric at row %d, column %d", name, i+1, j+1)
			}
		}
	}
	return nil
}
