package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"syscall"
	"time"

	"github.com/optcert/optcert/internal/fault"
	"github.com/optcert/optcert/internal/host/safefile"
	"github.com/optcert/optcert/internal/host/store"
)

const (
	module = "github.com/optcert/optcert"

	jupyterLabVersion = "4.6.4"
	nbconvertVersion  = "7.17.2"
	pythonVersion     = "3.13"

	// marker shows that a folder is ours, so that nothing else is ever replaced.
	marker = "optcert-lab-1"
)

// lab is an installation of JupyterLab with the Go kernel.
type lab struct {
	stdout, stderr io.Writer
	// dir is the private folder, and checkout holds optcert's source.
	dir, checkout string
}

func (l *lab) path(parts ...string) string { return filepath.Join(l.dir, filepath.Join(parts...)) }

// install does whatever is not done yet.
func (l *lab) install(ctx context.Context) error {
	if err := l.locate(ctx); err != nil {
		return err
	}
	if err := l.claim(); err != nil {
		return err
	}
	// Both hold absolute paths, so a folder that was moved is installed again.
	if err := l.once(ctx, "python", fmt.Sprintln(l.dir, jupyterLabVersion, nbconvertVersion), "jupyter-lab", l.installJupyter); err != nil {
		return err
	}
	if err := l.once(ctx, "go", l.dir+runtime.Version()+toolsMod+toolsSum+kernelScript+goWrapper, "gonb", l.installKernel); err != nil {
		return err
	}
	return safefile.WriteFile(l.path("data", "kernels", "gonb", "kernel.json"), []byte(kernelSpec))
}

// locate finds the checkout and the private folder.
func (l *lab) locate(ctx context.Context) (err error) {
	if runtime.GOOS == "windows" {
		return errors.New("GoNB does not run on Windows itself; run this command in WSL, or use the Docker image (docs/notebooks.md)")
	}
	if _, err := exec.LookPath("go"); err != nil {
		return errors.New("the go command is not on PATH, and every cell is compiled by it; install Go, or add its bin folder to PATH")
	}
	dir, err := exec.CommandContext(ctx, "go", "list", "-m", "-f", "{{.Dir}}", module).Output()
	if l.checkout = strings.TrimSpace(string(dir)); err != nil || l.checkout == "" {
		return fault.Input("optcert's source was not found from this folder; run the command inside a checkout of optcert")
	}
	if l.dir == "" {
		if l.dir, err = store.UserCache("lab"); err != nil {
			return fault.Input("%w; name a folder with --dir", err)
		}
	}
	l.dir, err = filepath.Abs(l.dir)
	return err
}

// claim makes the private folder, and refuses one that holds other things.
func (l *lab) claim() error {
	if _, err := os.Stat(l.path(marker)); err == nil {
		return nil
	}
	entries, err := os.ReadDir(l.dir)
	if len(entries) > 0 {
		return fault.Input("%s holds other files; name a new or empty folder with --dir", l.dir)
	}
	if errors.Is(err, fs.ErrNotExist) {
		err = os.MkdirAll(l.dir, 0o755)
	}
	if err == nil {
		err = os.WriteFile(l.path(marker), nil, 0o644)
	}
	if err != nil {
		return fault.Input("cannot install into %s: %w; name another folder with --dir", l.dir, err)
	}
	return nil
}

// once fills the subfolder anew, unless it was completed with these very pins and still has the program.
func (l *lab) once(ctx context.Context, folder, pins, program string, fill func(context.Context) error) error {
	stamp := l.path(folder, "installed")
	_, err := os.Stat(l.path(folder, "bin", program))
	if done, _ := os.ReadFile(stamp); err == nil && string(done) == pins {
		return nil
	}
	if err := os.RemoveAll(l.path(folder)); err != nil {
		return err
	}
	if err := fill(ctx); err != nil {
		return err
	}
	return os.WriteFile(stamp, []byte(pins), 0o644)
}

func (l *lab) installJupyter(ctx context.Context) error {
	steps, err := jupyterSteps(l.path("python"), exec.LookPath)
	if err != nil {
		return err
	}
	fmt.Fprintf(l.stderr, "Installing JupyterLab %s into %s with %s\n", jupyterLabVersion, l.dir, filepath.Base(steps[0][0]))
	for _, step := range steps {
		if err := l.command(ctx, step[0], step[1:]...).Run(); err != nil {
			return fmt.Errorf("%s: %w\nSee its message above, then run this command again. It needs the network, and either micromamba, mamba or conda, or Python 3.11 or later with venv", strings.Join(step, " "), err)
		}
	}
	// This spares the reader a pop-up that offers Jupyter's news.
	settings := l.path("python", "share", "jupyter", "lab", "settings")
	return errors.Join(os.MkdirAll(settings, 0o755),
		os.WriteFile(filepath.Join(settings, "overrides.json"), []byte(`{"@jupyterlab/apputils-extension:notification": {"fetchNews": "false"}}`), 0o644))
}

// jupyterSteps returns the commands that install JupyterLab into prefix, with the first installer found.
func jupyterSteps(prefix string, find func(string) (string, error)) ([][]string, error) {
	// Where these are shell functions, their set-up names the program in a variable.
	for _, name := range []string{"micromamba", "mamba", os.Getenv("MAMBA_EXE"), "conda", os.Getenv("CONDA_EXE")} {
		if program, err := find(name); err == nil {
			return [][]string{{
				program, "create", "--yes", "--prefix", prefix, "--override-channels", "--channel", "conda-forge",
				"python=" + pythonVersion, "jupyterlab=" + jupyterLabVersion, "nbconvert-core=" + nbconvertVersion,
			}}, nil
		}
	}
	python, err := find("python3")
	if err != nil {
		return nil, errors.New("JupyterLab needs an installer, and none is on PATH; install micromamba, mamba or conda, or Python 3.11 or later, or use the Docker image (docs/notebooks.md)")
	}
	return [][]string{
		{python, "-m", "venv", prefix},
		{filepath.Join(prefix, "bin", "python"), "-m", "pip", "install", "--quiet", "jupyterlab==" + jupyterLabVersion, "nbconvert==" + nbconvertVersion},
	}, nil
}

// jupyter prepares one of Jupyter's programs. Each stops its kernels on one signal
// only, and leaves them running on any other. So it gets that one, and none from the terminal.
func (l *lab) jupyter(ctx context.Context, program string, stop os.Signal, args ...string) *exec.Cmd {
	cmd := l.command(ctx, l.path("python", "bin", program), args...)
	cmd.SysProcAttr = ownGroup()
	cmd.Cancel = func() error { return cmd.Process.Signal(stop) }
	return cmd
}

// command prepares a program that sees the private folder, and none of the user's own Jupyter.
func (l *lab) command(ctx context.Context, program string, args ...string) *exec.Cmd {
	cmd := exec.CommandContext(ctx, program, args...)
	cmd.Stdout, cmd.Stderr = l.stderr, l.stderr
	// A program can clean up when it is asked to end, but not when it is killed.
	cmd.Cancel = func() error { return cmd.Process.Signal(syscall.SIGTERM) }
	cmd.WaitDelay = 20 * time.Second
	cmd.Env = slices.DeleteFunc(os.Environ(), func(setting string) bool {
		name, _, _ := strings.Cut(setting, "=")
		return slices.Contains([]string{
			"PYTHONPATH", "PYTHONHOME", "JUPYTER_PATH", "JUPYTER_CONFIG_PATH", "JUPYTERLAB_DIR",
			"JUPYTERLAB_SETTINGS_DIR", "JUPYTERLAB_WORKSPACES_DIR", "JPY_SESSION_NAME", "GOWORK", "GOOS", "GOARCH",
		}, name)
	})
	cmd.Env = append(cmd.Env,
		"PATH="+strings.Join([]string{l.path("go", "bin"), l.path("python", "bin"), os.Getenv("PATH")}, string(os.PathListSeparator)),
		"JUPYTER_CONFIG_DIR="+l.path("config"),
		"JUPYTER_DATA_DIR="+l.path("data"),
		"JUPYTER_RUNTIME_DIR="+l.path("data", "runtime"),
		"IPYTHONDIR="+l.path("config", "ipython"),
		"PYTHONNOUSERSITE=1",
		"CONDA_REGISTER_ENVS=false",
		"CGO_ENABLED=0",
		// The kernel, and a notebook's set-up cell, take the source from here.
		"OPTCERT="+l.checkout)
	return cmd
}
