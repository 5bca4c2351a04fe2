package loopplot

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/optcert/optcert/internal/fault"
	"github.com/optcert/optcert/internal/plot"
	"github.com/optcert/optcert/pkg/control"
)

// Loop is a loop L under negative feedback: a system with one input and one
// output, or else an optimizer on the loss ½·Curvature·θ².
type Loop struct {
	// Label names the loop. By default it comes from the optimizer or the position.
	Label     string
	System    *control.System
	Optimizer control.Optimizer
	// Curvature zero means 1.
	Curvature float64
}

// measuredLoop is a loop with its System and Label filled in.
type measuredLoop struct {
	Loop
	*control.Margins
	// settings describes the loop for a caption.
	settings string
}

func measureLoops(loops []Loop) ([]measuredLoop, error) {
	if len(loops) == 0 || len(loops) > plot.MaxPanels {
		return nil, fault.Input("%d loops were given; a figure takes 1 to %d", len(loops), plot.MaxPanels)
	}
	list := make([]measuredLoop, len(loops))
	for i, l := range loops {
		var err error
		name, settings := fmt.Sprintf("loop %d", i+1), ""
		switch {
		case l.System != nil && (l.Optimizer.Kind != "" || l.Curvature != 0):
			return nil, fault.Input("loop %d has a system and also an optimizer or a curvature; give one or the other", i+1)
		case l.System == nil:
			l.Curvature = cmp.Or(l.Curvature, 1)
			if l.System, err = l.Optimizer.Loop(l.Curvature); err != nil {
				return nil, err
			}
			name, settings = l.Optimizer.Name(), fmt.Sprintf("%v, curvature %g", l.Optimizer, l.Curvature)
			if slices.ContainsFunc(slices.Concat(loops[:i], loops[i+1:]), func(other Loop) bool { return other.Optimizer.Kind == l.Optimizer.Kind }) {
				name += fmt.Sprintf(" (%d)", i+1)
			}
		}
		l.Label = cmp.Or(l.Label, name)
		if !strings.HasPrefix(settings, l.Label) {
			settings = l.Label + ": " + cmp.Or(settings, l.System.String())
		}
		list[i] = measuredLoop{Loop: l, settings: settings}
		if list[i].Margins, err = l.System.Margins(); err != nil {
			return nil, err
		}
	}
	return list, nil
}

func loopCaption(loops []measuredLoop, text string) string {
	var settings []string
	for _, l := range loops {
		settings = append(settings, l.settings)
	}
	if slices.ContainsFunc(loops, func(l measuredLoop) bool { return l.Curvature != 0 }) {
		text += " An optimizer's loop is L = −curvature·G, where G is its transfer function."
	}
	return text + " Shown: " + strings.Join(settings, "; ") + "."
}

// marginText gives the margins for a legend or a title.
func (l measuredLoop) marginText() string {
	if !l.Stable {
		return "unstable"
	}
	return strings.NewReplacer("+Inf°", "∞", "+Inf", "∞").Replace(fmt.Sprintf("phase margin %.1f°, gain margin %.3g", l.Phase, l.Gain))
}
