// Package card lays out an answer as text, the same way in the shell and in notebooks.
package card

import (
	"fmt"
	"strings"
)

// fact is the shape of certify.Fact, which cannot be imported from below.
type fact = struct{ Name, Text string }

// Text is the headline above one line for each fact, with no final newline.
func Text[F ~fact](headline string, facts []F) string {
	lines := []string{headline}
	for _, f := range facts {
		lines = append(lines, fmt.Sprintf("  %-11s %s", fact(f).Name, fact(f).Text))
	}
	return strings.Join(lines, "\n")
}
