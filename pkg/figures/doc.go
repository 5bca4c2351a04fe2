// Package figures draws the caller's own problems and results. [Build] and
// [WriteReport] draw the figures of the two papers that docs/internals/papers.md names, and
// test their claims.
//
// Rates are plotted as the gap 1 − ρ, where ρ is the factor by which the
// root-mean-square distance to the optimum shrinks each step. Larger is faster,
// and a tenfold drop in loss takes about 1.15/gap steps. A point without a rate
// is marked with its status, and is never drawn as a slow one.
package figures
