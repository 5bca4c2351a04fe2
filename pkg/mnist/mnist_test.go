package mnist

import (
	"archive/zip"
	"bytes"
	"compress/gzip"
	"crypto/sha256"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"gonum.org/v1/gonum/mat"

	"github.com/optcert/optcert/internal/fault"
)

func check(t *testing.T, errs ...error) {
	t.Helper()
	if err := errors.Join(errs...); err != nil {
		t.Fatal(err)
	}
}

func write(t *testing.T, path string, content []byte) {
	t.Helper()
	check(t, os.MkdirAll(filepath.Dir(path), 0o777), os.WriteFile(path, content, 0o600))
}

func gzipped(t *testing.T, content []byte) []byte {
	t.Helper()
	var b bytes.Buffer
	w := gzip.NewWriter(&b)
	_, err := w.Write(content)
	check(t, err, w.Close())
	return b.Bytes()
}

// tiny is a source of three images. The second, a 7, has one white pixel, in row 3 and column 26.
func tiny() (s source, contents [2][]byte) {
	pixels := make([]byte, 3*Side*Side)
	pixels[Side*Side+3*Side+26] = 255
	contents[0] = append([]byte{0, 0, 8, 3, 0, 0, 0, 3, 0, 0, 0, Side, 0, 0, 0, Side}, pixels...)
	contents[1] = []byte{0, 0, 8, 1, 0, 0, 0, 3, 0, 7, 9}
	s = original()
	s.module = "example.test/digits@v1.0.0"
	for i, content := range contents {
		s.files[i].size, s.files[i].sum = len(content), fmt.Sprintf("%x", sha256.Sum256(content))
	}
	return s, contents
}

func checkTiny(t *testing.T, s source, dir string) {
	t.Helper()
	set, err := s.load(t.Context(), Options{Dir: dir})
	check(t, err)
	if set.X.At(1, 3*Side+26) != 1 || mat.Sum(set.X) != 1 || set.Y.At(1, 7) != 1 || mat.Sum(set.Y) != 3 {
		t.Errorf("got pixels that sum to %v, and the labels\n%v", mat.Sum(set.X), mat.Formatted(set.Y))
	}
}

func TestFolderAsPeopleHaveIt(t *testing.T) {
	s, contents := tiny()
	for _, form := range []struct {
		pattern string
		packed  bool
	}{{"%s-%s", false}, {"%s-%s.gz", true}, {"%s-%s.gz", false}, {"%s.%s", false}, {"MNIST/raw/%s-%s", false}} {
		dir := t.TempDir()
		for i, content := range contents {
			if form.packed {
				content = gzipped(t, content)
			}
			name := s.files[i].name
			write(t, filepath.Join(dir, fmt.Sprintf(form.pattern, name[:12], name[13:])), content)
		}
		checkTiny(t, s, dir)
		set, err := s.load(t.Context(), Options{Dir: dir, First: 2, Side: 14})
		check(t, err)
		if rows, cols := set.X.Dims(); rows != 2 || cols != 196 || set.X.At(1, 14+13) != 0.25 || mat.Sum(set.X) != 0.25 {
			t.Errorf("shrunk to %d×%d, with the sum %v", rows, cols, mat.Sum(set.X))
		}
	}
}

func TestWrongFilesAreRefused(t *testing.T) {
	s, contents := tiny()
	images, packed := contents[0], gzipped(t, contents[0])
	changed := slices.Clone(images)
	changed[100]++
	for want, content := range map[string][]byte{
		"SHA-256": changed, "ends after 100 bytes": images[:100], "ends after 0 bytes": {},
		"is longer": slices.Concat(images, []byte{0}), "damaged after": packed[:len(packed)-12], "has no MNIST file": nil,
	} {
		dir := t.TempDir()
		if content != nil {
			write(t, filepath.Join(dir, s.files[0].name), content)
		}
		if _, err := s.load(t.Context(), Options{Dir: dir}); !errors.Is(err, fault.ErrInput) || !strings.Contains(err.Error(), want) || !strings.Contains(err.Error(), dir) {
			t.Errorf("got %v, want bad input with %q and the path", err, want)
		}
	}
	for _, o := range []Options{{Side: 5}, {Side: -7}, {First: -1}, {First: Images + 1}} {
		if _, err := s.load(t.Context(), o); !errors.Is(err, fault.ErrInput) {
			t.Errorf("%+v: got %v", o, err)
		}
	}
}

// The real go command fetches the module from a proxy that is a folder.
func TestDownloadHappensOnce(t *testing.T) {
	if _, err := exec.LookPath("go"); err != nil {
		t.Skip("no go command")
	}
	s, contents := tiny()
	var archive bytes.Buffer
	w := zip.NewWriter(&archive)
	for i, content := range contents {
		f, err := w.Create(s.module + "/data/" + s.files[i].name + ".gz")
		check(t, err)
		_, err = f.Write(gzipped(t, content))
		check(t, err)
	}
	check(t, w.Close())
	proxy, home := t.TempDir(), t.TempDir()
	for extension, content := range map[string][]byte{"zip": archive.Bytes(), "mod": []byte("module example.test/digits\n"), "info": []byte(`{"Version":"v1.0.0"}`)} {
		write(t, filepath.Join(proxy, "example.test", "digits", "@v", "v1.0.0."+extension), content)
	}
	for name, value := range map[string]string{
		"XDG_CACHE_HOME": home, "HOME": home, "LocalAppData": home, "GOENV": "off", "GOPROXY": "off", "GONOPROXY": "none",
		"GOSUMDB": "off", "GOMODCACHE": t.TempDir(), "GOFLAGS": "-modcacherw", "GOTOOLCHAIN": "local", "TEST_TELEMETRY_DIR": os.DevNull,
	} {
		t.Setenv(name, value)
	}
	unavailable := func(cause string) {
		t.Helper()
		if _, err := s.load(t.Context(), Options{}); !errors.Is(err, errUnavailable) || !strings.Contains(err.Error(), "--mnist") || !strings.Contains(err.Error(), cause) {
			t.Errorf("got %v, want advice and %q", err, cause)
		}
	}
	path := os.Getenv("PATH")
	unavailable("GOPROXY=off")
	t.Setenv("PATH", "")
	unavailable("not found")

	t.Setenv("PATH", path)
	t.Setenv("GOPROXY", "file:///"+strings.TrimPrefix(filepath.ToSlash(proxy), "/"))
	checkTiny(t, s, "")
	cache, err := os.UserCacheDir()
	check(t, err)
	write(t, filepath.Join(cache, "optcert", "mnist", s.files[1].name), []byte("damaged"))
	checkTiny(t, s, "")
	t.Setenv("PATH", "")
	checkTiny(t, s, "")
}
