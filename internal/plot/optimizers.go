package plot

import (
	"strings"

	"github.com/optcert/optcert/internal/fault"
	"github.com/optcert/optcert/pkg/control"
)

const MaxPanels = 12

func CheckPanels(optimizers []control.Optimizer) error {
	if len(optimizers) == 0 || len(optimizers) > MaxPanels {
		return fault.Input("%d optimizers were given; a figure takes 1 to %d", len(optimizers), MaxPanels)
	}
	return nil
}

func OptimizerList(optimizers []control.Optimizer) string {
	names := make([]string, len(optimizers))
	for i, o := range optimizers {
		names[i] = o.String()
	}
	return strings.Join(names, "; ")
}
