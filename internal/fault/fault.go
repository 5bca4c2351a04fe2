// Package fault tells bad input, which the user can correct, from other errors.
package fault

import (
	"errors"
	"fmt"
)

// ErrInput is matched, with [errors.Is], by every error that bad input caused.
var ErrInput = errors.New("bad input")

// Input formats an error like [fmt.Errorf], %w included, and marks it as bad
// input. The message gets no prefix.
func Input(format string, args ...any) error {
	return inputError{fmt.Errorf(format, args...)}
}

type inputError struct{ error }

func (e inputError) Unwrap() []error { return []error{e.error, ErrInput} }
