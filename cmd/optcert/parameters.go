package main

import (
	"errors"
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"

	"github.com/spf13/pflag"

	"github.com/optcert/optcert/internal/numeric/valid"
	"github.com/optcert/optcert/pkg/certify"
)

// parameters holds the numbers of a problem that were given, in the order of the command line.
type parameters struct{ given []certify.Axis }

// add adds a flag that takes a number, a list a,b,c or a log range from:to:count.
func (p *parameters) add(flags *pflag.FlagSet, name certify.Parameter, usage string) {
	flags.Var(parameterFlag{p, name}, string(name), usage)
}

// first returns a parameter's first value, or 0 if it was not given.
func (p *parameters) first(name certify.Parameter) float64 {
	for _, axis := range p.given {
		if axis.Parameter == name {
			return axis.Values[0]
		}
	}
	return 0
}

// axes returns the parameters that have several values.
func (p *parameters) axes() []certify.Axis {
	return slices.DeleteFunc(slices.Clone(p.given), func(a certify.Axis) bool { return len(a.Values) == 1 })
}

// parameterFlag is a [pflag.Value].
type parameterFlag struct {
	into *parameters
	name certify.Parameter
}

func (f parameterFlag) Type() string   { return "X" }
func (f parameterFlag) String() string { return "" }

func (f parameterFlag) Set(text string) error {
	if slices.ContainsFunc(f.into.given, func(a certify.Axis) bool { return a.Parameter == f.name }) {
		return errors.New("the flag is given twice")
	}
	axis := certify.Axis{Parameter: f.name}
	for item := range strings.SplitSeq(text, ",") {
		values, err := f.parse(item)
		if err != nil {
			return err
		}
		if axis.Values = append(axis.Values, values...); len(axis.Values) > certify.MaxSweepPoints {
			return fmt.Errorf("the limit is %d values", certify.MaxSweepPoints)
		}
	}
	f.into.given = append(f.into.given, axis)
	return nil
}

func (f parameterFlag) parse(item string) ([]float64, error) {
	var v []float64
	for part := range strings.SplitSeq(item, ":") {
		x, err := strconv.ParseFloat(strings.TrimSpace(part), 64)
		if err != nil || !valid.Finite(x) {
			return nil, fmt.Errorf("%q is not a finite number", part)
		}
		v = append(v, x)
	}
	if len(v) == 1 {
		return v, nil
	}
	if len(v) != 3 || v[0] <= 0 || v[1] <= 0 || v[2] < 2 || v[2] > certify.MaxSweepPoints || v[2] != math.Trunc(v[2]) {
		return nil, fmt.Errorf("a log range is from:to:count, with positive ends and 2 to %d values, such as 1e-4:1:20", certify.MaxSweepPoints)
	}
	return certify.LogAxis(f.name, v[0], v[1], int(v[2])).Values, nil
}
