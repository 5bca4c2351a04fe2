// Package store keeps whole values on disk under keys, so that work survives an
// interrupt, a kill or a full disk.
//
// Each value is one file, named by the SHA-256 of its key and put in place by a
// rename. Any number of processes may therefore share a folder without locks,
// and folders merge by copying. A file holds a line with the format's version,
// the SHA-256 of the key and value together, and the value in encoding/gob.
package store

import (
	"bytes"
	"crypto/sha256"
	"encoding/gob"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"

	"github.com/optcert/optcert/internal/host/safefile"
)

const header = "optcert store 1\n"

// Errors of [Get]. After either, compute the value again and put it.
var (
	ErrMissing = errors.New("no saved value")
	ErrDamaged = errors.New("the saved value is damaged, or in another format")
)

// A Store is the path of a folder of values. [Store.Put] makes the folder.
type Store string

// UserCache returns the path of a folder in the user's cache, which it does not make.
func UserCache(name string) (string, error) {
	dir, err := os.UserCacheDir()
	if err != nil {
		return "", fmt.Errorf("cannot find the user's cache: %w", err)
	}
	return filepath.Join(dir, "optcert", name), nil
}

func (s Store) path(key string) string {
	return filepath.Join(string(s), fmt.Sprintf("%x.gob", sha256.Sum256([]byte(key))))
}

func checksum(key string, value []byte) []byte {
	h := sha256.New()
	fmt.Fprintf(h, "%d:%s", len(key), key)
	h.Write(value)
	return h.Sum(nil)
}

// Put saves a value that encoding/gob takes. A failure leaves the key's old value whole.
func (s Store) Put(key string, value any) error {
	var encoded bytes.Buffer
	if err := gob.NewEncoder(&encoded).Encode(value); err != nil {
		return fmt.Errorf("cannot save a value of type %T: %w", value, err)
	}
	if err := os.MkdirAll(string(s), 0o777); err != nil {
		return err
	}
	return safefile.WriteFile(s.path(key), slices.Concat([]byte(header), checksum(key, encoded.Bytes()), encoded.Bytes()))
}

// Get returns the value that s holds under key.
func Get[T any](s Store, key string) (T, error) {
	var value, none T
	file, err := os.ReadFile(s.path(key))
	if errors.Is(err, fs.ErrNotExist) {
		return none, ErrMissing
	}
	if err != nil {
		return none, err
	}
	rest, ok := bytes.CutPrefix(file, []byte(header))
	if !ok || len(rest) < sha256.Size || !bytes.Equal(rest[:sha256.Size], checksum(key, rest[sha256.Size:])) {
		return none, fmt.Errorf("%s: %w", s.path(key), ErrDamaged)
	}
	if err := gob.NewDecoder(bytes.NewReader(rest[sha256.Size:])).Decode(&value); err != nil {
		return none, fmt.Errorf("%s: %w: %w", s.path(key), ErrDamaged, err)
	}
	return value, nil
}
