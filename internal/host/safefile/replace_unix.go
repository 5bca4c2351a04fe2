//go:build !windows

package safefile

import (
	"path/filepath"

	"github.com/google/renameio/v2"
)

func replace(path string, data []byte) error {
	return renameio.WriteFile(path, data, 0o666, renameio.WithTempDir(filepath.Dir(path)))
}
