// Package paper holds the catalogue of figures, their claims and the report.
//
//   - Paper A: Bao, Simpson-Porco and Grosse, "A Robust Control Framework for
//     Stochastic Neural Network Training".
//   - Paper B: Cui, Jiang and Sontag, "Small-Covariance Noise-to-State Stability
//     of Stochastic Systems".
//
// Files a_*.go and b_*.go have the two papers' figures. A figure is one function,
// and one line of [recipes]. A claim's verdict is computed from the figure's own numbers.
package paper
