//go:build !linux

package memory

import "math"

func unmapped() float64 { return math.Inf(1) }

func useHugePages([]byte) {}
