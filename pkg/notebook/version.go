package notebook

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"runtime/debug"
	"slices"
)

// cell is the folder of the Go module in which GoNB built this program.
type cell string

// listedPackage is what "go list" tells of a package.
type listedPackage struct {
	ImportPath, Dir                             string
	Standard                                    bool
	Module                                      *struct{ Version, Sum string }
	GoFiles, IgnoredGoFiles, SFiles, EmbedFiles []string
}

// version hashes the compiler, its flags, and the source of the packages with
// all that they import. The program itself will not do, since each cell is another one.
func (c cell) version(packages []string) (string, error) {
	build, ok := debug.ReadBuildInfo()
	if !ok {
		return "", errors.New("the program does not say how it was built")
	}
	// GoNB writes main.go just before it compiles.
	main, err := os.Stat(filepath.Join(string(c), "main.go"))
	if err != nil {
		return "", err
	}
	d := newDigester(true)
	d.text(fmt.Sprint(build.GoVersion, build.Settings))
	args := []string{"list", "-deps", "-json=ImportPath,Dir,Standard,Module,GoFiles,IgnoredGoFiles,SFiles,EmbedFiles"}
	for _, setting := range build.Settings {
		if setting.Key == "-tags" {
			args = append(args, "-tags="+setting.Value)
		}
	}
	var complaint bytes.Buffer
	list := exec.Command("go", append(args, slices.Compact(slices.Sorted(slices.Values(packages)))...)...)
	list.Dir, list.Stderr = string(c), &complaint
	listing, err := list.Output()
	if err != nil {
		return "", fmt.Errorf("go list: %w: %s", err, bytes.TrimSpace(complaint.Bytes()))
	}
	for decoder := json.NewDecoder(bytes.NewReader(listing)); decoder.More(); {
		var p listedPackage
		if err := decoder.Decode(&p); err != nil {
			return "", err
		}
		if p.Standard {
			continue
		}
		d.text(p.ImportPath)
		// A module with a checksum is a download that never changes.
		if p.Module != nil && p.Module.Sum != "" {
			d.text(p.Module.Sum)
			continue
		}
		for _, name := range slices.Concat(p.GoFiles, p.IgnoredGoFiles, p.SFiles, p.EmbedFiles) {
			path := filepath.Join(p.Dir, name)
			d.text(name)
			d.file(path)
			if info, err := os.Stat(path); err != nil || info.ModTime().After(main.ModTime()) {
				return "", fmt.Errorf("%s changed after this cell was compiled", filepath.Join(p.ImportPath, name))
			}
		}
	}
	return d.sum(), d.err
}
