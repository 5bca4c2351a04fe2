// Package safefile writes files so that a failure leaves the old content whole.
package safefile

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
)

// Write is [WriteFile] with the content that produce writes. If produce fails,
// the file is not touched.
func Write(path string, produce func(io.Writer) error) error {
	var content bytes.Buffer
	if err := produce(&content); err != nil {
		return err
	}
	return WriteFile(path, content.Bytes())
}

// WriteFile replaces the file at path in one step. An existing file keeps its
// permissions, and a new one follows the umask. A symbolic link stays, and its
// target is written. Devices, pipes and /dev/stdout are written in place.
func WriteFile(path string, data []byte) error {
	err := write(path, data)
	if err == nil {
		return nil
	}
	return fmt.Errorf("cannot write %s: %w", path, cause(err))
}

// cause drops the path from an error, since it may be that of a temporary file.
func cause(err error) error {
	if failure, ok := errors.AsType[*fs.PathError](err); ok {
		return failure.Err
	}
	return err
}

func write(path string, data []byte) error {
	info, err := os.Stat(path)
	if errors.Is(err, fs.ErrNotExist) {
		return replace(resolve(path), data)
	}
	if err != nil {
		return err
	}
	if stream := ownStream(info); stream != nil {
		_, err = stream.Write(data)
		return err
	}
	if !info.Mode().IsRegular() {
		return os.WriteFile(path, data, 0o666)
	}
	if err := mayWrite(path); err != nil {
		return err
	}
	return replace(resolve(path), data)
}

// ownStream returns standard output or error if the shell redirected it to the
// file. Replacing that file would lose our other output.
func ownStream(file fs.FileInfo) *os.File {
	for _, stream := range []*os.File{os.Stdout, os.Stderr} {
		if open, err := stream.Stat(); err == nil && os.SameFile(file, open) {
			return stream
		}
	}
	return nil
}

// mayWrite asks for the right to write a file, which a rename over it would not need.
func mayWrite(path string) error {
	f, err := os.OpenFile(path, os.O_WRONLY, 0)
	if err != nil {
		return err
	}
	return f.Close()
}

// resolve follows symbolic links, to a target that need not exist yet.
func resolve(path string) string {
	const maxLinks = 255
	for range maxLinks {
		dir, name := filepath.Split(path)
		if resolved, err := filepath.EvalSymlinks(dir); err == nil {
			dir, path = resolved+string(filepath.Separator), filepath.Join(resolved, name)
		}
		target, err := os.Readlink(path)
		if err != nil {
			break
		}
		if path = target; !filepath.IsAbs(target) {
			path = dir + target
		}
	}
	return path
}
