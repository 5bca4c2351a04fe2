//go:build !nomosek && (amd64 || arm64)

package mosekbackend

import "golang.org/x/sys/windows"

func systemOpen(path string) (uintptr, error) {
	// The libraries that MOSEK needs lie beside it.
	library, err := windows.LoadLibraryEx(path, 0, windows.LOAD_LIBRARY_SEARCH_DLL_LOAD_DIR|windows.LOAD_LIBRARY_SEARCH_DEFAULT_DIRS)
	return uintptr(library), err
}

func systemSymbol(library uintptr, name string) (uintptr, error) {
	return windows.GetProcAddress(windows.Handle(library), name)
}
