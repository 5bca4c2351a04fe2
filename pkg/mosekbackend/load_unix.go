//go:build !nomosek && (linux || darwin) && (amd64 || arm64)

package mosekbackend

import (
	"runtime"

	"github.com/ebitengine/purego"
)

func systemOpen(path string) (uintptr, error) {
	runtime.LockOSThread() // The loader keeps its error message by thread.
	defer runtime.UnlockOSThread()
	return purego.Dlopen(path, purego.RTLD_NOW|purego.RTLD_LOCAL)
}

func systemSymbol(library uintptr, name string) (uintptr, error) { return purego.Dlsym(library, name) }
