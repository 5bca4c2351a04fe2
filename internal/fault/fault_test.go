package fault

import (
	"errors"
	"fmt"
	"io"
	"testing"
)

func TestInput(t *testing.T) {
	err := fmt.Errorf("a.csv: %w", Input("line %d: %w", 3, io.EOF))
	if got, want := err.Error(), "a.csv: line 3: EOF"; got != want {
		t.Errorf("message is %q, want %q", got, want)
	}
	if !errors.Is(err, ErrInput) || !errors.Is(err, io.EOF) {
		t.Errorf("%v must match both ErrInput and its cause", err)
	}
}
