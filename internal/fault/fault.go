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
	return marked{fmt.Errorf(format, args...), ErrInput}
}

// ErrSize is matched by the bad input that is only too large, so that a caller can name another way.
var ErrSize = fmt.Errorf("too large: %w", ErrInput)

// Size is [Input] for such input.
func Size(format string, args ...any) error { return marked{fmt.Errorf(format, args...), ErrSize} }

type marked struct {
	error
	mark error
}

func (e marked) Unwrap() []error { return []error{e.error, e.mark} }
