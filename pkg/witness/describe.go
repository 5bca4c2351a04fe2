package witness

import (
	"fmt"

	"github.com/optcert/optcert/pkg/result"
)

// Describe says what the witness claims, and what its replay showed.
func (r *Run) Describe() result.Description {
	if r == nil || r.Witness == nil || len(r.Steps) == 0 || len(r.LogDistance) == 0 {
		return result.Description{}
	}
	w, steps, change := r.Witness, int(r.Steps[len(r.Steps)-1]), r.LogDistance[len(r.LogDistance)-1]
	d := result.Description{Headline: fmt.Sprintf("gap %.6g for %s", w.Gap, w)}
	d.Say("optimizer", "%s", w.Optimizer.Optimizer())
	d.Say("replay", "in %d steps the distance changed by a factor 10^%.3g, and showed gap %.4g", steps, change, r.Gap)
	d.Values = result.Values{"gap": w.Gap, "steps": steps, "replayed_gap": r.Gap, "log10_change": change}
	return d
}
