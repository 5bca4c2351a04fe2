package main

import (
	"errors"
	"math"
	"strconv"
	"strings"

	"github.com/spf13/pflag"
)

// numberValue lets a flag for a whole number take 1e4, and says in plain words what a number must look like.
type numberValue struct{ pflag.Value }

func explainNumbers(flags *pflag.FlagSet) {
	flags.VisitAll(func(f *pflag.Flag) {
		switch f.Value.Type() {
		case "int", "int64", "uint64", "float64":
			f.Value = numberValue{f.Value}
		}
	})
}

func (n numberValue) Set(text string) error {
	whole := n.Type() != "float64"
	if v, err := strconv.ParseFloat(text, 64); err == nil && whole && v == math.Trunc(v) && math.Abs(v) < 1<<53 {
		text = strconv.FormatInt(int64(v), 10)
	}
	err := n.Value.Set(text)
	switch {
	case err == nil:
		return nil
	case errors.Is(err, strconv.ErrRange):
		return errors.New("it is too large")
	case n.Type() == "uint64" && strings.HasPrefix(text, "-"):
		return errors.New("it must not be negative")
	case whole:
		return errors.New("it must be one whole number, such as 200 or 1e4")
	}
	return errors.New("it must be one number, such as 0.5 or 1e-3")
}
