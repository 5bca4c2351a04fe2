// Package rateplot draws certified rates, alone and beside real training.
package rateplot
