package safefile

import (
	"cmp"
	"errors"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/optcert/optcert/internal/fault"
)

// Output is a file that some work will write.
type Output struct {
	Path string
	// For says what asked for it, such as a flag.
	For string
}

// Check refuses, before the work, an output that cannot be written, or that is
// the same file as an input or another output under any name.
func Check(outputs []Output, inputs []string) error {
	for i, out := range outputs {
		if out.Path == "" {
			return fault.Input("%s is empty; give it a file name or leave it out", out.For)
		}
		info, err := os.Stat(out.Path)
		switch {
		case err == nil && info.IsDir():
			return fault.Input("cannot write %s: it is a folder", out.Path)
		case err == nil && !info.Mode().IsRegular(): // A device or a pipe holds nothing to lose.
			continue
		}
		for _, input := range inputs {
			if read, err := os.Stat(input); err == nil && os.SameFile(read, info) {
				return fault.Input("%s is also an input; write the result to another file", out.Path)
			}
		}
		for _, other := range outputs[:i] {
			if samePlace(other.Path, out.Path) {
				return fault.Input("%s and %s both name %s; give each its own file", other.For, out.For, out.Path)
			}
		}
		if err := writable(out.Path, info); err != nil {
			return fault.Input("cannot write %s: %w", out.Path, cause(err))
		}
	}
	return nil
}

// samePlace reports whether two paths, which need not exist, lead to one file.
func samePlace(a, b string) bool {
	a, b = resolve(a), resolve(b)
	if filepath.Base(a) == filepath.Base(b) {
		a, b = filepath.Dir(a), filepath.Dir(b)
	}
	x, errX := os.Stat(a)
	y, errY := os.Stat(b)
	return errX == nil && errY == nil && os.SameFile(x, y)
}

// writable tries the rights that [WriteFile] needs. Existing is nil for a new file.
func writable(path string, existing fs.FileInfo) error {
	if existing != nil {
		if ownStream(existing) != nil {
			return nil
		}
		if err := mayWrite(path); err != nil {
			return err
		}
	}
	folder := filepath.Dir(resolve(path))
	probe, err := os.CreateTemp(folder, ".optcert")
	if errors.Is(err, fs.ErrNotExist) {
		return errors.New("there is no folder " + folder)
	} else if err != nil {
		return err
	}
	return cmp.Or(probe.Close(), os.Remove(probe.Name()))
}
