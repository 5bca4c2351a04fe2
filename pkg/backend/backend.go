// Package backend chooses a solver of semidefinite programs by name.
//
// The choice affects how a proof is found, never whether it is accepted: the
// same checker judges every backend's answer.
package backend

import (
	"errors"
	"io"
	"reflect"
	"strings"

	"github.com/optcert/optcert/internal/fault"
	"github.com/optcert/optcert/pkg/mosekbackend"
	"github.com/optcert/optcert/pkg/nativesdp"
	"github.com/optcert/optcert/pkg/sdp"
)

// ByName returns the backend "native" or "mosek". An empty name means "native",
// and "auto" means MOSEK if it is installed and licensed, and otherwise "native".
func ByName(name string) (sdp.Backend, error) { return Open(name, mosekbackend.Options{}) }

// Open is [ByName] with options for MOSEK. A mistake in them is an error even for "auto".
func Open(name string, mosek mosekbackend.Options) (sdp.Backend, error) {
	switch name = strings.ToLower(name); name {
	case "", "native":
		if len(mosek.Parameters) == 0 {
			mosek.Parameters = nil
		}
		if !reflect.ValueOf(mosek).IsZero() {
			return nil, fault.Input("MOSEK's options have no effect on the native backend; choose mosek or auto")
		}
		return nativesdp.Backend{}, nil
	case "mosek", "auto":
		b, err := mosekbackend.Open(mosek)
		switch {
		case err == nil:
			return b, nil
		case name == "mosek" || errors.Is(err, fault.ErrInput):
			return nil, err
		}
		return nativesdp.Backend{}, nil
	}
	return nil, fault.Input("backend %q is unknown; choose native, mosek or auto", name)
}

// Close releases what a backend holds, such as a licence. The native one holds nothing.
func Close(b sdp.Backend) error {
	if closer, ok := b.(io.Closer); ok {
		return closer.Close()
	}
	return nil
}
