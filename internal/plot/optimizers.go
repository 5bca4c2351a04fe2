package plot

import (
	"strings"

	"github.com/optcert/optcert/internal/fault"
	"github.com/optcert/optcert/pkg/control"
)

// MaxPanels is the most optimizers or loops that one figure stays legible with.
const MaxPanels = 12

// CheckPanels refuses too few or too many optimizers for a panel each.
func CheckPanels(optimizers []control.Optimizer) error {
	if len(optimizers) == 0 || len(optimizers) > MaxPanels {
		return fault.Input("%d optimizers were given; a figure takes 1 to %d", len(optimizers), MaxPanels)
	}
	return nil
}

// OptimizerList names optimizers with their settings, for a caption.
func OptimizerList(optimizers []control.Optimizer) string {
	names := make([]string, len(optimizers))
	for i, o := range optimizers {
		names[i] = o.String()
	}
	return strings.Join(names, "; ")
}
