//go:build !nomosek && (linux || darwin || windows) && (amd64 || arm64)

package mosekbackend

import "github.com/ebitengine/purego"

const hasLoader = true

// openLibrary loads a shared library. Bind points a Go function at one of its
// symbols, and reports whether there is one.
func openLibrary(path string) (bind func(function any, name string) bool, err error) {
	library, err := systemOpen(path)
	if err != nil {
		return nil, err
	}
	return func(function any, name string) bool {
		address, err := systemSymbol(library, name)
		if err == nil {
			purego.RegisterFunc(function, address)
		}
		return err == nil
	}, nil
}

func newCallback(function any) uintptr { return purego.NewCallback(function) }
