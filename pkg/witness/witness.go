package witness

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"

	"github.com/optcert/optcert/internal/fault"
	"github.com/optcert/optcert/pkg/control"
)

// Format and Version identify the file format.
const (
	Format  = "optcert-witness"
	Version = 2
)

// The largest witness that is read or replayed.
const (
	maxRuns     = 4096
	maxRun      = 1e14
	maxFileSize = 1 << 27 // The longest spectrum fits.
)

// Witness is a run whose distance to the optimum shrinks by 1 − Gap a step in
// the long run. It is plain data, and encoding/json writes its file.
type Witness struct {
	Format  string `json:"format"`
	Version int    `json:"version"`
	// Gap is negative if the run diverges.
	Gap       float64             `json:"gap"`
	Optimizer control.Realization `json:"optimizer"`
	// Eigenvalues are the one or two modes that move or, with Noise, all modes.
	Eigenvalues []float64 `json:"eigenvalues,omitempty"`
	Delta1      float64   `json:"delta1"`
	Delta2      float64   `json:"delta2"`
	// FirstOrder runs Theorem 3's model in place of the Jacobian itself, as version 1 always does.
	FirstOrder bool `json:"first_order,omitempty"`
	// Run r holds phase r mod len(Phases) for Runs[r] steps. Then the runs repeat.
	Phases []Phase   `json:"phases,omitempty"`
	Runs   []float64 `json:"runs,omitempty"`
	// Start is the first state, with the states of each mode together.
	Start []float64 `json:"start,omitempty"`
	// Noise takes the place of Phases, Runs and Start.
	Noise *Noise `json:"noise,omitempty"`
	// Cycle, for a function that is not quadratic, takes the place of the fields from Eigenvalues on.
	Cycle *Cycle `json:"cycle,omitempty"`
}

// Phase is a perturbation of the Jacobian. M and N are stored by rows.
type Phase struct {
	M []float64 `json:"M"`
	N []float64 `json:"N"`
}

// Read reads a witness's file. It does not judge the witness; [Witness.Check] does.
func Read(r io.Reader) (*Witness, error) {
	text, err := io.ReadAll(io.LimitReader(r, maxFileSize+1))
	if err != nil {
		return nil, err
	}
	if len(text) > maxFileSize {
		return nil, fault.Input("the file is over %d bytes, the limit for a witness", maxFileSize)
	}
	var w Witness
	if err := json.Unmarshal(text, &w); err != nil {
		return nil, fault.Input("the file is not a witness: %w", err)
	}
	return &w, w.validate()
}

func (w *Witness) firstOrder() bool { return w.FirstOrder || w.Version == 1 }

func (w *Witness) validate() error {
	if w == nil {
		return fault.Input("there is no witness")
	}
	if w.Format != Format || w.Version < 1 || w.Version > Version {
		return fault.Input("the format is %.40q, version %d; it must be %q, version 1 to %d", w.Format, w.Version, Format, Version)
	}
	if _, err := (control.Optimizer{Kind: control.KindCustom, LR: 1, System: w.Optimizer}).Realize(); err != nil {
		return err
	}
	n := len(w.Eigenvalues)
	if w.Cycle != nil {
		if n+len(w.Phases)+len(w.Runs)+len(w.Start) > 0 || w.Delta1 != 0 || w.Delta2 != 0 || w.Noise != nil {
			return fault.Input("a cycle takes no eigenvalues, uncertainty, noise, phases, runs or start")
		}
		return w.Cycle.validate(w.Gap)
	}
	if w.Noise != nil {
		return w.validateNoise()
	}
	switch {
	case n < 1 || n > 2 || !(slices.Min(w.Eigenvalues) > 0):
		return fault.Input("the eigenvalues are %v; there must be one or two, and positive", w.Eigenvalues)
	case len(w.Start) != n*w.Optimizer.Order() || !(floats.Norm(w.Start, 1) > 0):
		return fault.Input("the start is %v; it must hold %d values, not all 0", w.Start, n*w.Optimizer.Order())
	case len(w.Phases) < 1 || len(w.Runs) < len(w.Phases) || len(w.Runs) > maxRuns:
		return fault.Input("there are %d phases and %d runs; each phase needs a run, and the limit is %d", len(w.Phases), len(w.Runs), maxRuns)
	}
	for i, p := range w.Phases {
		if len(p.M) != n*n || len(p.N) != n*n {
			return fault.Input("in phase %d, M and N hold %d and %d values; each must hold %d", i+1, len(p.M), len(p.N), n*n)
		}
	}
	for i, steps := range w.Runs {
		if !(steps >= 1 && steps <= maxRun) || steps != math.Trunc(steps) {
			return fault.Input("run %d has %v steps; it must have a whole number from 1 to %g", i+1, steps, maxRun)
		}
	}
	return nil
}

// Check returns nil if every phase is within the bounds and the run is at least as slow as claimed.
// For a cycle, it returns nil if a function of the class interpolates all its points.
func (w *Witness) Check() error {
	if err := w.validate(); err != nil {
		return err
	}
	if w.Cycle != nil {
		return w.checkCycle()
	}
	gap, err := w.checkedGap()
	if err == nil && !(gap <= w.Gap) {
		return fmt.Errorf("the run has gap %v, above the %v claimed", gap, w.Gap)
	}
	return err
}

// checkedGap computes the gap of a run that stays within its bounds.
func (w *Witness) checkedGap() (float64, error) {
	if w.Noise != nil {
		return w.noisyGap(context.Background())
	}
	for i, p := range w.Phases {
		name, size := "2‖M‖", 2*norm(p.M)
		if w.firstOrder() {
			name, size = "‖M + Mᵀ‖", norm(symmetrised(p.M))
		}
		if !(size <= w.Delta1) {
			return 0, fmt.Errorf("in phase %d, %s is %v, above δ₁ = %v", i+1, name, size, w.Delta1)
		}
		if size := norm(p.N); !(size <= w.Delta2) {
			return 0, fmt.Errorf("in phase %d, ‖N‖ is %v, above δ₂ = %v", i+1, size, w.Delta2)
		}
	}
	gap, _ := w.measure(fine)
	return gap, nil
}

// symmetrised returns M + Mᵀ of order 1 or 2.
func symmetrised(m []float64) []float64 {
	if len(m) == 1 {
		return []float64{2 * m[0]}
	}
	return []float64{2 * m[0], m[1] + m[2], m[1] + m[2], 2 * m[3]}
}

// norm is the largest singular value of a matrix of order 1 or 2.
func norm(m []float64) float64 {
	if len(m) == 1 {
		return math.Abs(m[0])
	}
	return (math.Hypot(m[0]+m[3], m[1]-m[2]) + math.Hypot(m[0]-m[3], m[1]+m[2])) / 2
}

// Period is the number of steps after which the perturbation repeats, or that a cycle takes for one turn.
func (w *Witness) Period() float64 {
	switch {
	case w == nil || w.Noise != nil:
		return 1
	case w.Cycle != nil:
		return float64(w.Cycle.Period) / float64(w.Cycle.Turns)
	}
	return floats.Sum(w.Runs)
}

// Diverges reports whether the run grows without bound.
func (w *Witness) Diverges() bool { return w != nil && w.Gap < 0 }

// String says in words what the witness does.
func (w *Witness) String() string {
	switch {
	case w.validate() != nil:
		return "an invalid witness"
	case w.Cycle != nil:
		return w.Cycle.describe(w.Gap)
	case w.Noise != nil:
		return w.describeNoise()
	}
	modes := fmt.Sprintf("the mode with eigenvalue %.4g", w.Eigenvalues[0])
	if len(w.Eigenvalues) == 2 {
		modes = fmt.Sprintf("the modes with eigenvalues %.4g and %.4g", w.Eigenvalues[0], w.Eigenvalues[1])
	}
	perturbation := "perturbation"
	if w.firstOrder() {
		perturbation = "first-order perturbation"
	}
	switch {
	case len(w.Phases) > 2:
		return fmt.Sprintf("%s under a %s that rotates, and repeats every %.4g steps", modes, perturbation, w.Period())
	case len(w.Phases) > 1:
		return fmt.Sprintf("%s under a %s that flips every %.4g steps", modes, perturbation, w.Period()/float64(len(w.Runs)))
	case cmp.Or(norm(w.Phases[0].M), norm(w.Phases[0].N)) > 0:
		return modes + " under a constant " + perturbation
	}
	return modes
}
