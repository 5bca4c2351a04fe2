package backend

import (
	"context"
	"errors"
	"slices"
	"strings"

	"github.com/optcert/optcert/internal/fault"
	"github.com/optcert/optcert/pkg/mosekbackend"
	"github.com/optcert/optcert/pkg/nativesdp"
	"github.com/optcert/optcert/pkg/result"
	"github.com/optcert/optcert/pkg/sdp"
	"github.com/optcert/optcert/pkg/sdp/sdptest"
)

// Listing says which backends can run, and why another cannot.
type Listing struct {
	entries []entry
	auto    string
	checked bool
}

type entry struct {
	name, detail string
	unavailable  error
	failure      error // Of the conformance suite.
}

// List tries each backend. With check, it runs [sdptest.Check] on those that open.
func List(ctx context.Context, mosek mosekbackend.Options, check bool) (Listing, error) {
	l := Listing{checked: check}
	add := func(b sdp.Backend, detail string) {
		e := entry{name: b.Name(), detail: detail}
		if check {
			e.failure = sdptest.Check(ctx, b)
		}
		l.entries, l.auto = append(l.entries, e), e.name
	}
	b, err := mosekbackend.Open(mosek)
	if errors.Is(err, fault.ErrInput) {
		return Listing{}, err
	}
	defer b.Close()
	add(nativesdp.Backend{}, "built in, and the default")
	if err != nil {
		l.entries = append(l.entries, entry{name: "mosek", detail: err.Error(), unavailable: err})
	} else {
		add(b, b.String())
	}
	return l, ctx.Err()
}

// Failed reports whether a backend failed the conformance suite.
func (l Listing) Failed() bool {
	return slices.ContainsFunc(l.entries, func(e entry) bool { return e.failure != nil })
}

// Describe gives a line for each backend, and one for each failure.
func (l Listing) Describe() result.Description {
	d := result.Description{Headline: "auto chooses " + l.auto}
	var list []result.Values
	for _, e := range l.entries {
		values := result.Values{"name": e.name, "available": e.unavailable == nil, "detail": e.detail}
		list = append(list, values)
		if e.unavailable != nil {
			values["cause"] = cause(e.unavailable)
			d.Say(e.name, "unavailable: %s", e.detail)
			continue
		}
		d.Say(e.name, "available: %s", e.detail)
		switch {
		case e.failure != nil:
			failures := strings.Split(e.failure.Error(), "\n")
			d.Tone, values["conforms"], values["failures"] = result.Failed, false, failures
			for _, failure := range failures {
				d.Say("", "fails %s", failure)
			}
		case l.checked:
			values["conforms"] = true
			d.Say("", "passes the conformance suite")
		}
	}
	d.Values = result.Values{"backends": list, "auto": l.auto}
	return d
}

// String is the description as text.
func (l Listing) String() string { return l.Describe().String() }

func cause(err error) string {
	for known, word := range map[error]string{
		mosekbackend.ErrNoLibrary: "no-library", mosekbackend.ErrVersion: "wrong-version", mosekbackend.ErrNoLicense: "no-license",
		mosekbackend.ErrLicenseExpired: "license-expired", mosekbackend.ErrLicenseRefused: "license-refused",
	} {
		if errors.Is(err, known) {
			return word
		}
	}
	return "other"
}
