package plot

import (
	"fmt"
	"slices"
	"strings"
)

// Claim is a statement that the figure tests.
type Claim struct {
	Statement string  `json:"statement"`
	Verdict   Verdict `json:"verdict"`
	// Evidence gives the test and the numbers that decided it.
	Evidence string `json:"evidence"`
	// Source says whose claim it is: "paper A", "paper B" or "optcert".
	Source string `json:"source,omitempty"`
}

// Source is who makes a claim.
type Source string

// The sources.
const (
	PaperA  Source = "paper A"
	PaperB  Source = "paper B"
	Project Source = "optcert"
)

// Claim returns a claim of the source's, whose evidence is formatted as by [fmt.Sprintf].
func (s Source) Claim(statement string, verdict Verdict, evidence string, args ...any) Claim {
	return Claim{Statement: statement, Verdict: verdict, Evidence: fmt.Sprintf(evidence, args...), Source: string(s)}
}

// Verdict says whether a figure's numbers bear a claim out.
type Verdict string

// The verdicts.
const (
	Supported    Verdict = "supported"
	Partly       Verdict = "partly supported"
	NotSupported Verdict = "not supported"
	// Untested means that the figure has no numbers that decide the claim.
	Untested Verdict = "untested"
)

// Judge gives the verdict of a claim that holds when all of its checks do.
func Judge(checks ...bool) Verdict {
	switch passed := Count(checks); {
	case len(checks) == 0:
		return Untested
	case passed == len(checks):
		return Supported
	case passed == 0:
		return NotSupported
	}
	return Partly
}

// Count is the number of checks that passed.
func Count(checks []bool) (passed int) {
	for _, ok := range checks {
		if ok {
			passed++
		}
	}
	return passed
}

// Tally counts claims by verdict, as in "3 supported, 1 untested".
func Tally(claims []Claim) string {
	var parts []string
	for _, v := range []Verdict{Supported, Partly, NotSupported, Untested} {
		if n := len(slices.DeleteFunc(slices.Clone(claims), func(c Claim) bool { return c.Verdict != v })); n > 0 {
			parts = append(parts, fmt.Sprint(n, " ", v))
		}
	}
	return strings.Join(parts, ", ")
}
