package safefile

import "github.com/moby/sys/atomicwriter"

// replace uses another library than elsewhere, because renameio leaves Windows
// out and atomicwriter ignores the umask.
func replace(path string, data []byte) error {
	return atomicwriter.WriteFile(path, data, 0o666)
}
