// Package backend chooses a solver of semidefinite programs by name.
//
// The choice affects how a proof is found, never whether it is accepted: the
// same exact checker judges every backend's answer.
package backend

import (
	"errors"
	"strings"

	"github.com/optcert/optcert/internal/fault"
	"github.com/optcert/optcert/pkg/nativesdp"
	"github.com/optcert/optcert/pkg/sdp"
)

// ByName returns the backend "native" or "mosek". For "auto" or an empty name it
// returns the best one that can run.
func ByName(name string) (sdp.Backend, error) {
	switch strings.ToLower(name) {
	case "", "auto", "native":
		return nativesdp.Backend{}, nil
	case "mosek":
		return nil, errors.New("this build has no MOSEK backend; choose native or auto")
	}
	return nil, fault.Input("backend %q is unknown; choose native, mosek or auto", name)
}
