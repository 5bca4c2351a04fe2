// Package mosektest builds a stand-in for MOSEK's library, for tests.
//
// The stand-in enforces the documented calling conventions, and solves what it is
// given with an interior-point method of its own. It opens no connection.
package mosektest

import (
	"cmp"
	"embed"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"testing"
)

//go:embed testdata
var sources embed.FS

// Valid is the text of a licence that covers semidefinite programs.
const Valid = "PTS PTON"

// Home gives the test a new home folder, and hides the variables that lead to a real MOSEK.
func Home(t *testing.T) string {
	t.Helper()
	home := t.TempDir()
	for _, name := range []string{"MOSEKBINDIR", "MOSEK_INST_BASE", "MOSEKLM_LICENSE_FILE", "VIRTUAL_ENV", "CONDA_PREFIX", "LD_LIBRARY_PATH", "DYLD_LIBRARY_PATH"} {
		t.Setenv(name, "")
	}
	t.Setenv("HOME", home)
	return home
}

// Install builds the stand-in for a major version where MOSEK would be in the
// home folder, and returns the library's path. It skips the test where it cannot.
func Install(t *testing.T, home string, major int) string {
	t.Helper()
	compiler, err := exec.LookPath(cmp.Or(os.Getenv("CC"), "cc"))
	if err != nil {
		t.Skipf("the stand-in for MOSEK needs a C compiler: %v", err)
	}
	layout := map[string]string{
		"linux/amd64": "linux64x86/bin/libmosek64.so.%d.0", "linux/arm64": "linuxaarch64/bin/libmosek64.so.%d.0",
		"darwin/amd64": "osx64x86/bin/libmosek64.%d.0.dylib", "darwin/arm64": "osxaarch64/bin/libmosek64.%d.0.dylib",
	}[runtime.GOOS+"/"+runtime.GOARCH]
	if layout == "" || !canLoad {
		t.Skip("the stand-in for MOSEK needs Linux or macOS, and a build without the tag nomosek")
	}
	path := filepath.Join(home, fmt.Sprintf("mosek/%d.0/tools/platform", major), fmt.Sprintf(layout, major))
	build := t.TempDir()
	if err := cmp.Or(os.CopyFS(build, sources), os.MkdirAll(filepath.Dir(path), 0o700)); err != nil {
		t.Fatal(err)
	}
	cmd := exec.CommandContext(t.Context(), compiler, "-shared", "-fPIC", "-pthread", "-Wall", fmt.Sprint("-DMAJOR=", major),
		"-o", path, filepath.Join(build, "testdata", "library.c"), "-lm")
	if out, err := cmd.CombinedOutput(); err != nil {
		t.Fatalf("building the stand-in for MOSEK: %v\n%s", err, out)
	}
	return path
}

// License writes the licence where MOSEK looks for it in the home folder, and returns its path.
func License(t *testing.T, home, text string) string {
	t.Helper()
	path := filepath.Join(home, "mosek", "mosek.lic")
	if err := cmp.Or(os.MkdirAll(filepath.Dir(path), 0o700), os.WriteFile(path, []byte(text), 0o600)); err != nil {
		t.Fatal(err)
	}
	return path
}
