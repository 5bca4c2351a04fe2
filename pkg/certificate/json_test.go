package certificate

import (
	"bytes"
	"encoding/json"
	"errors"
	"math"
	"reflect"
	"strings"
	"testing"
)

func written(t testing.TB, c *Certificate) string {
	t.Helper()
	var text strings.Builder
	if err := WriteWithData(&text, c); err != nil {
		t.Fatal(err)
	}
	return text.String()
}

func samples() []*Certificate {
	g := newGenerator(1, 53)
	rangeOnly := deficient(1, 0)
	rangeOnly.Problem.RangeOnly = true
	return []*Certificate{descent(0.125, 0.25, 2, 14), g.withRisk(g.isotropic(2, 2, 0.1, 0.1)), g.withRisk(g.rows(3, 2, 2, 2, 0.1, 0.1)), g.onTheSet(g.isotropic(2, 2, 0.1, 0.1)), rangeOnly, classDescent(0.125, 0.1)}
}

func TestAnyLayoutReadsTheSame(t *testing.T) {
	for _, c := range samples() {
		text := written(t, c)
		var generic any
		if err := json.Unmarshal([]byte(text), &generic); err != nil {
			t.Fatal(err)
		}
		sorted, err := json.MarshalIndent(generic, " ", "\t")
		if err != nil {
			t.Fatal(err)
		}
		for _, layout := range []string{
			text, string(sorted), "\ufeff" + strings.ReplaceAll(string(sorted), "\n", "\r\n") + "\r\n\r\n",
			strings.NewReplacer(`"version":2`, `"version" : 20.0E-1`, ":1000,", ":1e+3,", `"gap"`, `"\u0067ap"`, `"P":[1]}`, `"P":[1.0],"P_low":null}`).Replace(text),
		} {
			got, err := Read(strings.NewReader(layout))
			if err == nil {
				c.Problem.Digest = got.Problem.Digest
			}
			if err != nil || !reflect.DeepEqual(got, c) || !accepts(t, got) {
				t.Errorf("got %+v, %v from %s", got, err, layout)
			}
		}
	}
}

func TestReadRefuses(t *testing.T) {
	text := written(t, descent(0.125, 0.25, 2, 14))
	for _, test := range [][3]string{
		{text, "", "empty"},
		{text, text[:99], "cut short"},
		{text, "null", "expected an object"},
		{text, "7", "expected an object"},
		{text, text + text, "more text"},
		{text, text + "}", "more text"},
		{`"gap":0.25`, `"gap":0.9,"gap":0.25`, `"gap" appears twice`},
		{`"gap":0.25`, `"g\u0061p":0.9,"gap":0.25`, `"gap" appears twice`},
		{`"gap":0.25`, `"gap":0.9,"Gap":0.25`, `"Gap" is unknown`},
		{`"gap":0.25`, `"gap":0.25,"rho":0.1`, `"rho" is unknown`},
		{`"gap":0.25`, `"gap":"0.25"`, "gap: expected a number"},
		{`"gap":0.25`, `"gap":NaN`, "not JSON"},
		{`"gap":0.25`, `"gap":1e999999999`, "beyond the range"},
		{`"delta1":0,`, ``, `problem: key "delta1" is missing`},
		{`"delta1":0`, `"delta1":null`, "expected a number"},
		{`"delta1":0`, `"delta1":0,"range_only":1`, "true or false"},
		{`"isotropic"`, `1`, "expected a string"},
		{`"P":[1]`, `"p":[1]`, `proof: blocks: entry 1: key "p" is unknown`},
		{`"P":[1]`, `"P":1`, "expected a list"},
		{`[0,0,0]`, `[0,0]`, "expected 3 entries"},
		{`[0,0,0]`, `[0,0,0,0]`, "expected 3 entries"},
		{`"version":2`, `"version":3`, "version is 3"},
		{`2,"gap":0.25,"problem":{`, `1,"gap":0.25,"problem":{"fixed_size":true,`, "version 1 takes no fixed_size"},
		{`"version":2`, `"version":1.5`, "version is 1.5"},
		{`"version":2`, `"later":true,"version":3`, "version is 3"},
		{Format, "other", "format is"},
	} {
		_, err := Read(strings.NewReader(strings.Replace(text, test[0], test[1], 1)))
		wantError(t, err, nil, test[2])
	}
}

func TestWriteRefuses(t *testing.T) {
	var out bytes.Buffer
	wantError(t, Write(&out, nil), nil, "no certificate")
	wantError(t, Write(&out, descent(math.NaN(), 0.1, 1)), nil, "NaN")
	if out.Len() > 0 {
		t.Errorf("wrote %q", &out)
	}
}

// Whatever Read takes must mean the same to another reader, and get a verdict.
func FuzzRead(f *testing.F) {
	for _, c := range append(samples(), nesterov(f)) {
		f.Add(written(f, c))
	}
	f.Fuzz(func(t *testing.T, text string) {
		c, err := Read(strings.NewReader(text))
		if err != nil {
			return
		}
		var other Certificate
		if json.Unmarshal([]byte(text), &other) == nil && other.wellFormed() && other.Version == Version && written(t, &other) != written(t, c) {
			t.Errorf("read %+v, but encoding/json read %+v", c, other)
		}
		if err := Check(t.Context(), c); err != nil && !errors.Is(err, ErrRejected) && !errors.Is(err, ErrTooLarge) && !errors.Is(err, ErrData) {
			t.Error(err)
		}
	})
}

func BenchmarkRead(b *testing.B) {
	text := written(b, newGenerator(1, 53).isotropic(100_000, 2, 0, 0))
	b.SetBytes(int64(len(text)))
	b.ReportAllocs()
	for b.Loop() {
		if _, err := Read(strings.NewReader(text)); err != nil {
			b.Fatal(err)
		}
	}
}
