//go:build nomosek || !((linux || darwin || windows) && (amd64 || arm64))

package mosekbackend

import "errors"

const hasLoader = false

func openLibrary(string) (func(any, string) bool, error) { return nil, errors.ErrUnsupported }

func newCallback(any) uintptr { return 0 }
