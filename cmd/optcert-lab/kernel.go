package main

import (
	"context"
	_ "embed"
	"errors"
	"fmt"
	"os"
	"os/exec"
)

// toolsMod and toolsSum pin GoNB, goimports and gopls. They are the go.mod and
// go.sum of a module of their own, which keeps them out of optcert's.
var (
	//go:embed tools.mod
	toolsMod string
	//go:embed tools.sum
	toolsSum string
)

// kernelSpec replaces the one that GoNB installs.
const kernelSpec = `{
 "argv": ["sh", "{resource_dir}/../../../go/kernel.sh", "{connection_file}"],
 "display_name": "Go (gonb)",
 "language": "go",
 "interrupt_mode": "message"
}
`

// kernelScript starts GoNB so that a notebook needs no set-up.
const kernelScript = `OPTCERT_GO=$(command -v go)
PATH=$(dirname "$0")/wrapper:$PATH
# Debugging symbols would take a quarter of each cell's build.
GOFLAGS="-ldflags=-s $("$OPTCERT_GO" env GOFLAGS)"
export OPTCERT_GO GOFLAGS

# In the workspace, goimports finds the checkout's packages. Its path comes from the environment,
# since checkouts share the installation. One with a comma is left out: GoNB would split it.
# The log is a file, since a pipe that Ctrl-C has closed would kill GoNB before it stops gopls.
exec gonb --kernel "$1" --raw_error --go_work "${OPTCERT##*,*}" 2>"$JUPYTER_DATA_DIR/gonb.log"
`

// goWrapper does what the magic %noautoget does, for which GoNB has no flag. The "go get"
// before each cell would go online, and move optcert to the latest Gonum if the cell imports that.
const goWrapper = `#!/bin/sh
case "$*" in get | "get -t") exit 0 ;; esac
exec "$OPTCERT_GO" "$@"
`

func (l *lab) installKernel(ctx context.Context) error {
	fmt.Fprintln(l.stderr, "Compiling GoNB, goimports, gopls and optcert, which takes a few minutes")
	err := errors.Join(
		os.MkdirAll(l.path("go", "wrapper"), 0o755),
		os.WriteFile(l.path("go", "wrapper", "go"), []byte(goWrapper), 0o755),
		os.WriteFile(l.path("go", "kernel.sh"), []byte(kernelScript), 0o644),
		os.WriteFile(l.path("go", "go.mod"), []byte(toolsMod), 0o644),
		os.WriteFile(l.path("go", "go.sum"), []byte(toolsSum), 0o644))
	if err != nil {
		return err
	}
	tools := l.command(ctx, "go", "install", "-C", l.path("go"), "-ldflags=-s -w", "tool")
	tools.Env = append(tools.Env, "GOBIN="+l.path("go", "bin"), "GOWORK=off")
	// Compiling the library now spares the first cell a long, silent wait.
	library := l.command(ctx, "go", "build", "-C", l.checkout, "./pkg/...", "./examples")
	register := l.command(ctx, l.path("go", "bin", "gonb"), "--install")
	for _, cmd := range []*exec.Cmd{tools, library, register} {
		if err := cmd.Run(); err != nil {
			return fmt.Errorf("%s: %w\nSee its message above, then run this command again", cmd, err)
		}
	}
	return nil
}
