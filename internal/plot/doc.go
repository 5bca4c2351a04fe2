// Package plot holds what every figure is made of: a picture, its table and its claims.
//
// The plots that both the papers' catalogue and users draw are in its subpackages,
// below internal/paper and pkg/figures. The latter documents them.
package plot
