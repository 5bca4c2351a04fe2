package kernel

// A MomentStep advances the second moments of a momentum method by one step, for
// whole blocks of [Unit] modes, and returns Σ count·yy and Σ count·aa. The
// moments package lays out the blocks and the constants c, and has the portable
// form of the step.
type MomentStep func(blocks []float64, c *[14]float64) (last, average float64)

// NewMomentStep returns the step with or without the rows of an average, or nil
// if this processor has no assembly for it.
func NewMomentStep(averaged bool) MomentStep { return momentStep(bestISA(), averaged) }
