package mosekbackend

import (
	"cmp"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"runtime"
	"slices"
	"strconv"
	"strings"

	"github.com/optcert/optcert/internal/fault"
)

// findLibraries lists the libraries to try, best first. A place that the user
// names, here or in MOSEKBINDIR, is the only one searched.
func findLibraries(named string) ([]string, error) {
	place := cmp.Or(named, os.Getenv("MOSEKBINDIR"))
	if info, err := os.Stat(place); err == nil && !info.IsDir() {
		path, err := filepath.Abs(place)
		return []string{path}, err
	}
	folders := usualFolders()
	if place != "" {
		folders = append(installation(place), pythonEnvironment(place)...)
	}
	paths, err := newestFirst(folders)
	switch {
	case len(paths) > 0 || err != nil:
		return paths, err
	case named != "":
		return nil, fault.Input("%w: there is none at %s; name %s", ErrNoLibrary, named, places)
	case place != "":
		return nil, fmt.Errorf("%w: there is none at %s, which MOSEKBINDIR names; it should name %s", ErrNoLibrary, place, places)
	}
	return nil, fmt.Errorf("%w: install MOSEK 10 or later in the folder mosek of your home folder, or with pip or conda in the active environment; "+
		"otherwise set MOSEKBINDIR to %s", ErrNoLibrary, places)
}

const places = "the library, its folder, the folder that MOSEK is installed in, or the pip or conda environment that has it"

func usualFolders() []string {
	home, _ := os.UserHomeDir()
	var folders []string
	for _, base := range []string{os.Getenv("MOSEK_INST_BASE"), home, os.Getenv("ProgramFiles"), "/opt"} {
		if filepath.IsAbs(base) {
			folders = append(folders, installation(filepath.Join(base, "mosek"))...)
		}
	}
	for _, prefix := range []string{os.Getenv("VIRTUAL_ENV"), os.Getenv("CONDA_PREFIX"), filepath.Join(home, ".local")} {
		if filepath.IsAbs(prefix) {
			folders = append(folders, pythonEnvironment(prefix)...)
		}
	}
	for _, list := range []string{"PATH", "LD_LIBRARY_PATH", "DYLD_LIBRARY_PATH"} {
		folders = append(folders, filepath.SplitList(os.Getenv(list))...)
	}
	// Code is never loaded from the working folder unless the user asks for that.
	return slices.DeleteFunc(folders, func(folder string) bool { return !filepath.IsAbs(folder) })
}

// installation lists where the library can be, if root holds the library
// itself, one version of MOSEK, or several.
func installation(root string) []string {
	platform := map[string]string{
		"linux/amd64": "linux64x86", "linux/arm64": "linuxaarch64",
		"darwin/amd64": "osx64x86", "darwin/arm64": "osxaarch64", "windows/amd64": "win64x86",
	}[runtime.GOOS+"/"+runtime.GOARCH]
	bin := filepath.Join("tools", "platform", platform, "bin")
	folders := []string{root, filepath.Join(root, bin)}
	versions, _ := os.ReadDir(root) // Most places do not exist.
	for _, version := range versions {
		folders = append(folders, filepath.Join(root, version.Name(), bin))
	}
	return folders
}

// pythonEnvironment lists where the package mosek, or conda, can put the library.
func pythonEnvironment(prefix string) []string {
	lib, inPackage := filepath.Join(prefix, "lib"), filepath.Join("site-packages", "mosek")
	folders := []string{lib, filepath.Join(prefix, "Lib", inPackage), filepath.Join(prefix, "Library", "bin")}
	files, _ := os.ReadDir(lib)
	for _, file := range files {
		if strings.HasPrefix(file.Name(), "python") {
			folders = append(folders, filepath.Join(lib, file.Name(), inPackage))
		}
	}
	return folders
}

// newestFirst lists the supported libraries in folders, going by their names.
// It is an error if there are only others.
func newestFirst(folders []string) ([]string, error) {
	pattern := regexp.MustCompile(`^(?:lib)?mosek64(?:\.so\.|\.|_)(\d+)[._](\d+)(?:\.dylib|\.dll)?$`)
	var paths []string
	var other error
	rank := map[string]int{}
	for _, folder := range folders {
		files, _ := os.ReadDir(folder)
		for _, file := range files {
			if !strings.Contains(file.Name(), "mosek64") { // Folders on PATH hold thousands of files.
				continue
			}
			match := pattern.FindStringSubmatch(file.Name())
			if match == nil {
				continue
			}
			path, err := filepath.Abs(filepath.Join(folder, file.Name()))
			major, _ := strconv.Atoi(match[1])
			minor, _ := strconv.Atoi(match[2])
			if major < oldestMajor {
				other = wrongVersion(path, match[1]+"."+match[2])
			} else if err == nil && rank[path] == 0 {
				paths, rank[path] = append(paths, path), 1000*major+minor
			}
		}
	}
	if len(paths) == 0 {
		return nil, other
	}
	slices.SortStableFunc(paths, func(a, b string) int { return cmp.Compare(rank[b], rank[a]) })
	return paths, nil
}
