package paper

import (
	"bytes"
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"slices"

	"github.com/optcert/optcert/internal/fault"
	"github.com/optcert/optcert/internal/host/safefile"
)

const (
	pageName, indexName = "index.html", "index.json"

	indexFormat = "optcert-report"
	// indexVersion 2 adds Written, and the source of each claim.
	indexVersion = 2
)

// index is the content of index.json.
type index struct {
	Format   string    `json:"format"`
	Version  int       `json:"version"`
	Sections []section `json:"figures"`
	// Written has the digests that a file of ours may have: that of its last content
	// and, because it is recorded first and the write may never come, of the one before.
	Written map[string][]string `json:"written"`
}

// A folder is the path of a report. It may hold the user's files too, which are never replaced.
type folder string

func (f folder) path(name string) string { return filepath.Join(string(f), name) }

func digest(content []byte) string { return fmt.Sprintf("%x", sha256.Sum256(content)) }

// index returns the folder's index, or an empty one if it has none.
func (f folder) index() (*index, error) {
	x := &index{Format: indexFormat, Version: indexVersion}
	content, err := f.read(indexName)
	if err != nil {
		return nil, err
	}
	if len(content) > 0 {
		if *x = (index{}); json.Unmarshal(content, x) != nil || x.Format != indexFormat {
			return nil, f.foreign(indexName)
		}
	}
	if x.Written == nil {
		x.Written = map[string][]string{}
	}
	switch x.Version {
	case 1:
		f.upgrade(x)
	case indexVersion:
	default:
		return nil, fault.Input("%s has version %d, but this optcert knows up to %d; write to another folder", f.path(indexName), x.Version, indexVersion)
	}
	return x, nil
}

// upgrade takes as ours the files that an index of version 1 names, and a page with our title.
func (f folder) upgrade(x *index) {
	x.Version = indexVersion
	names := []string{pageName}
	for _, s := range x.Sections {
		names = append(names, s.Files...)
	}
	for _, name := range names {
		content, _ := f.read(name) // A file that cannot be read is refused later.
		if name != pageName || bytes.Contains(content, []byte("<title>optcert: figures and claims</title>")) {
			x.Written[name] = []string{digest(content)}
		}
	}
}

// read returns nothing for a name that holds nothing to lose.
func (f folder) read(name string) ([]byte, error) {
	if info, err := os.Stat(f.path(name)); err != nil || !info.Mode().IsRegular() {
		return nil, nil //nolint:nilerr // Writing it will name the cause.
	}
	content, err := os.ReadFile(f.path(name))
	if err != nil {
		return nil, fault.Input("cannot tell whether optcert wrote a file: %w", err)
	}
	return content, nil
}

// own returns a file's content, or refuses if that is not what we wrote.
func (f folder) own(x *index, name string) ([]byte, error) {
	content, err := f.read(name)
	if len(content) > 0 && !slices.Contains(x.Written[name], digest(content)) {
		return nil, f.foreign(name)
	}
	return content, err
}

func (f folder) foreign(name string) error {
	return fault.Input("the report would replace %s, which optcert did not write, or which has been changed since; move that file, or write to another folder", f.path(name))
}

// prepare makes the folder, and refuses unless the page and the named files may be written.
func (f folder) prepare(names []string) error {
	if err := os.MkdirAll(string(f), 0o777); err != nil {
		return fault.Input("cannot make the folder %q: %w", f, err)
	}
	x, err := f.index()
	if err != nil {
		return err
	}
	outputs := []safefile.Output{{Path: f.path(indexName), For: indexName}}
	for _, name := range append([]string{pageName}, names...) {
		if _, err := f.own(x, name); err != nil {
			return err
		}
		outputs = append(outputs, safefile.Output{Path: f.path(name), For: name})
	}
	return safefile.Check(outputs, nil)
}

// write saves a file and the index x, which must be fresh from the folder.
func (f folder) write(x *index, name string, content []byte) error {
	before, err := f.own(x, name) // The user may have put one there during the work.
	if err != nil {
		return err
	}
	if x.Written[name] = []string{digest(content)}; len(before) > 0 && !bytes.Equal(before, content) {
		x.Written[name] = append(x.Written[name], digest(before))
	}
	listing, err := json.MarshalIndent(x, "", "  ")
	if err != nil {
		return err
	}
	if err := safefile.WriteFile(f.path(indexName), append(listing, '\n')); err != nil {
		return err
	}
	return safefile.WriteFile(f.path(name), content)
}
