package figures

import (
	"context"

	"github.com/optcert/optcert/internal/plot/noiseplot"
	"github.com/optcert/optcert/pkg/objective"
	"github.com/optcert/optcert/pkg/stability"
)

// NoiseStudy is one panel of a figure of noisy gradient dynamics: an Objective and,
// optionally, its Dynamics, the noise's Covariance and Schedule, the Start and the
// simulator's Settings.
type NoiseStudy = noiseplot.NoiseStudy

// NoiseBands simulates each study, and draws the quantiles of h over time with
// the verdict's bounds. The exact stationary law is added for constant noise on
// a quadratic, or in one or two variables.
func NoiseBands(ctx context.Context, studies ...NoiseStudy) (*Figure, error) {
	return noiseplot.NoiseBands(ctx, studies...)
}

// GainCurves simulates each study at each of its Covariances, and draws where h
// ends up against the size of the noise, with the bound on its mean and, where
// known, the exact law.
func GainCurves(ctx context.Context, studies ...NoiseStudy) (*Figure, error) {
	return noiseplot.GainCurves(ctx, studies...)
}

// NoisePath draws paper B's Figure 1 from a simulated path: the Lyapunov function
// V against the level of the set D. The study's covariance must be below d₁. The
// time that paths take to reach D, and spend outside it, is measured on an
// ensemble of Settings.Paths, by default 100.
func NoisePath(ctx context.Context, s NoiseStudy) (*Figure, error) {
	return noiseplot.NoisePath(ctx, s)
}

// TolerancePlot draws the verdict of [stability.Analyze] against the size of the
// noise. It simulates nothing.
func TolerancePlot(ctx context.Context, o objective.Objective, d stability.Dynamics, settings stability.Settings) (*Figure, error) {
	return noiseplot.TolerancePlot(ctx, o, d, settings)
}
