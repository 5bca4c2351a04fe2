package textline

import (
	"bufio"
	"errors"
	"slices"
	"strings"
	"testing"
	"testing/iotest"
)

func TestLineEnds(t *testing.T) {
	s := NewScanner(iotest.OneByteReader(strings.NewReader("\ufeffa\r\nb\rc\n\nd")), 1<<20)
	var got []string
	for s.Scan() {
		got = append(got, s.Text())
	}
	if want := []string{"a", "b", "c", "", "d"}; s.Err() != nil || !slices.Equal(got, want) {
		t.Errorf("got %q, %v; want %q", got, s.Err(), want)
	}
}

func TestLongLineIsRefused(t *testing.T) {
	s := NewScanner(strings.NewReader(strings.Repeat("1", 1<<20+1)), 1<<20)
	if s.Scan() || !errors.Is(s.Err(), bufio.ErrTooLong) {
		t.Errorf("got the error %v", s.Err())
	}
}
