// Package figures computes and draws the figures of two papers, and the same
// figures for the caller's own problems:
//
//   - Paper A: Bao, Simpson-Porco and Grosse, "A Robust Control Framework for
//     Stochastic Neural Network Training".
//   - Paper B: Cui, Jiang and Sontag, "Small-Covariance Noise-to-State Stability
//     of Stochastic Systems".
//
// [Build] makes one figure of the [Catalogue], and [WriteReport] writes many,
// with a page that sets each beside the paper's claims. A claim's verdict is
// computed from the figure's own numbers.
//
// Rates are plotted as the gap 1 − ρ, where ρ is the factor by which the
// root-mean-square distance to the optimum shrinks each step. Larger is faster,
// and a tenfold drop in loss takes about 1.15/gap steps. A point without a rate
// is marked with its status, and is never drawn as a slow one.
package figures
