package store

import (
	"bytes"
	"errors"
	"math"
	"os"
	"path/filepath"
	"slices"
	"sync"
	"testing"
)

func put(t testing.TB, s Store, key string, value any) {
	t.Helper()
	if err := s.Put(key, value); err != nil {
		t.Error(err)
	}
}

func TestValuesComeBackWhole(t *testing.T) {
	s, want := Store(filepath.Join(t.TempDir(), "a", "b")), []float64{0, math.Inf(1), 0.1}
	for _, key := range []string{"", "../a/key\n", "Key", "key"} {
		if _, err := Get[[]float64](s, key); !errors.Is(err, ErrMissing) {
			t.Errorf("%q before Put: %v", key, err)
		}
		put(t, s, key, want)
		if err := s.Put(key, func() {}); err == nil {
			t.Error("a function was saved")
		}
		if got, err := Get[[]float64](s, key); err != nil || !slices.Equal(got, want) {
			t.Errorf("%q: got %v, %v", key, got, err)
		}
	}
	if _, err := Get[string](s, "key"); !errors.Is(err, ErrDamaged) {
		t.Errorf("another type: %v", err)
	}
}

func TestReadersNeverSeeHalfAValue(t *testing.T) {
	s := Store(t.TempDir())
	var group sync.WaitGroup
	for writer := range byte(4) {
		group.Go(func() {
			for range 10 {
				_ = s.Put("key", bytes.Repeat([]byte{writer}, 1<<16)) // Windows refuses to replace an open file.
				if _, err := Get[[]byte](s, "key"); errors.Is(err, ErrDamaged) {
					t.Error(err)
				}
			}
		})
	}
	group.Wait()
	if got, err := Get[[]byte](s, "key"); err != nil || bytes.Count(got, got[:1]) != 1<<16 {
		t.Errorf("got %d bytes and %v", len(got), err)
	}
}

func FuzzAnyChangeIsDamage(f *testing.F) {
	s := Store(f.TempDir())
	put(f, s, "key", 0.25)
	good, err := os.ReadFile(s.path("key"))
	if err != nil {
		f.Fatal(err)
	}
	for i := range good {
		flipped := slices.Clone(good)
		flipped[i] ^= 1
		f.Add(flipped)
		f.Add(good[:i])
	}
	f.Fuzz(func(t *testing.T, content []byte) {
		if err := os.WriteFile(s.path("key"), content, 0o600); err != nil {
			t.Fatal(err)
		}
		if _, err := Get[float64](s, "key"); errors.Is(err, ErrDamaged) == bytes.Equal(content, good) {
			t.Errorf("%q: %v", content, err)
		}
	})
}
