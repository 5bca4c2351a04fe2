// Package noiseplot draws noisy gradient dynamics beside their bounds and exact laws.
package noiseplot
