package notebook

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"image/png"
	"math"
	"strings"
	"sync"
	"testing"
	"time"

	"gonum.org/v1/gonum/mat"

	"github.com/optcert/optcert/pkg/certificate"
	"github.com/optcert/optcert/pkg/certify"
	"github.com/optcert/optcert/pkg/chart"
	"github.com/optcert/optcert/pkg/control"
	"github.com/optcert/optcert/pkg/figures"
	"github.com/optcert/optcert/pkg/risk"
)

// page is a screen that holds outputs as a notebook does.
type page struct {
	mu      sync.Mutex
	ids     []string
	outputs []block
	// onListen plays the browser.
	onListen func(send func(string))
}

func (*page) rich() bool { return true }
func (*page) flush()     {}

func (p *page) listen(_ string, receive func(string)) { p.onListen(receive) }

func (p *page) put(id string, b block) {
	p.mu.Lock()
	defer p.mu.Unlock()
	for i := range p.ids {
		if id != "" && p.ids[i] == id {
			p.outputs[i] = b
			return
		}
	}
	p.ids, p.outputs = append(p.ids, id), append(p.outputs, b)
}

func rendered(t *testing.T, values ...any) []block {
	t.Helper()
	var p page
	if err := show(&p, values); err != nil {
		t.Fatal(err)
	}
	return p.outputs
}

func smallProblem(lr float64) certify.Problem {
	return certify.Problem{Optimizer: control.GD(lr), Loss: Must(certify.Spectrum([]float64{1, 0.25}, nil, 10))}
}

func TestOnlyACertifiedRateGetsAnInequality(t *testing.T) {
	green := fmt.Sprintf("#%06x", uint32(chart.Green)&0xffffff)
	for _, c := range []struct {
		lr     float64
		method certify.Method
		status string
	}{{1, "", "certified"}, {1, certify.MethodEstimate, "estimated"}, {3, "", "unstable"}} {
		r := Must(certify.Rate(t.Context(), smallProblem(c.lr), certify.Settings{Method: c.method}))
		got := rendered(t, r)
		if proved := c.status == "certified"; (len(got) == 2) != proved || strings.Contains(got[0].html, green) != proved {
			t.Errorf("%s gives %+v", c.status, got)
		} else if proved && !strings.Contains(got[1].latex, `\le 0.7501^2`) && !strings.Contains(got[1].latex, `\le 0.7500^2`) {
			t.Errorf("the inequality for ρ = 3/4 is %s", got[1].latex)
		}
		if !strings.Contains(got[0].html, c.status) || got[0].text != r.String() {
			t.Errorf("the card for %s is %+v", c.status, got[0])
		}
	}
}

func TestAFalseCertificateIsShownAsRejected(t *testing.T) {
	proof := Must(certify.Rate(t.Context(), smallProblem(1), certify.Settings{})).Certificate
	if got := rendered(t, proof); !strings.HasPrefix(got[0].text, "valid") {
		t.Errorf("a true certificate shows as %q", got[0].text)
	}
	proof.Gap = 0.26
	if got := rendered(t, *proof); len(got) != 1 || !strings.HasPrefix(got[0].text, "rejected") {
		t.Errorf("a false certificate shows as %+v", got)
	}
}

func TestSweepIsAPictureAndATable(t *testing.T) {
	axes := []certify.Axis{certify.LogAxis(certify.LR, 0.1, 3, 4), {Parameter: certify.Batch, Values: []float64{5, 10}}, {Parameter: certify.LabelNoise, Values: []float64{0, 1}}}
	for n, pictures := range []int{1, 1, 0} {
		grid := Must(certify.Sweep(t.Context(), smallProblem(1), certify.Settings{}, axes[:n+1]...))
		got := rendered(t, grid)
		if rows := strings.Count(got[len(got)-1].html, "<tr>"); len(got) != 2+pictures || rows != len(grid.Points)+1 {
			t.Fatalf("%d axes give %d outputs and %d rows", n+1, len(got), rows)
		}
		if pictures > 0 {
			size, err := png.DecodeConfig(bytes.NewReader(got[1].png))
			if err != nil || math.Abs(float64(size.Width)*cssDPI/pictureDPI-float64(got[1].width)) > 2 {
				t.Errorf("the picture is %d pixels wide, shown at %d: %v", size.Width, got[1].width, err)
			}
		}
	}
}

// everything has each of the interfaces, with one label throughout.
type everything struct{ label string }

func (e everything) Headline() string           { return e.label }
func (e everything) Facts() []certify.Fact      { return []certify.Fact{{Name: e.label, Text: e.label}} }
func (e everything) LaTeX() string              { return "x^2" }
func (e everything) Table() ([]string, [][]any) { return []string{e.label}, [][]any{{e.label}, {1.5}} }
func (e *everything) Picture() chart.Picture {
	return chart.Picture{Title: e.label, Panels: []chart.Panel{{Lines: []chart.Line{{X: []float64{0, 1}, Y: []float64{0, 1}}}}}}
}

func TestATypeChoosesItsDisplay(t *testing.T) {
	got := rendered(t, everything{"name"})
	if len(got) != 4 || got[1].latex != "x^2" || got[2].png == nil || !strings.Contains(got[3].html, "<td>1.5</td>") {
		t.Errorf("got %d outputs, ending in %q", len(got), got[len(got)-1].html)
	}
}

func TestLabelsStayText(t *testing.T) {
	const label = `<i title="x">a & b</i> costs $1 or $2 \(c\)`
	e := &everything{label}
	constant := figures.Table{Columns: []string{label}}
	for range 3 {
		constant.Add(label)
	}
	outputs := rendered(t, e, constant, label, &figures.Figure{
		Title: label, Caption: label, Picture: e.Picture(), Claims: []figures.Claim{{Statement: label, Verdict: label, Evidence: label}},
	})
	sliders := &explorer{sliders: []*Slider{{Label: label}}, stops: [][]float64{{0}}}
	controls := sliders.controls()
	var arguments []string // The last is the markup that the script inserts.
	_, call, _ := strings.Cut(controls.html, ")(...")
	if err := json.Unmarshal([]byte(strings.TrimSuffix(call, ")</script>")), &arguments); err != nil {
		t.Fatal(err)
	}
	controls.html = arguments[len(arguments)-1]
	var p page
	progress := &bar{screen: &p, label: label, now: time.Now}
	progress.update(1, 3)
	progress.update(2, 3)
	for _, b := range append(outputs, controls, sliders.readout(), p.outputs[0]) {
		if b.html != "" && !strings.Contains(b.html, "a &amp; b") {
			t.Errorf("the label is missing from %s", b.html)
		}
		for _, markup := range []string{"<i ", "$1", `\(`} {
			if strings.Contains(b.html, markup) {
				t.Errorf("%q survives in %s", markup, b.html)
			}
		}
	}
}

func TestTablesRoundBoundsTowardSafety(t *testing.T) {
	rows := figures.Table{Columns: []string{"gap", "risk", "other", "count", "missing"}}
	rows.Add(0.12345678, 0.12345612, 0.12345678, 12345678, math.NaN())
	if got, want := strings.Fields(table(rows).text)[5:], "[0.123456 0.123457 0.123457 12345678]"; fmt.Sprint(got) != want {
		t.Errorf("got %v, want %v", got, want)
	}
}

func TestALongTableIsCutAndSaysSo(t *testing.T) {
	rows := figures.Table{Columns: []string{"status"}}
	for range 999 {
		rows.Add("certified")
	}
	rows.Add("unstable")
	got := table(rows)
	if strings.Contains(got.text, "every row") || !strings.Contains(got.html, "first 200 of 1000") || strings.Count(got.html, "<td>") != maxRows {
		t.Errorf("got %.200s", got.html)
	}
}

func TestErrorsComeAfterWhatCanBeShown(t *testing.T) {
	var text strings.Builder
	failure := errors.New("no")
	err := show(terminal{&text}, []any{(*certify.Result)(nil), failure, nil, "shown", []*int{nil}, certify.Tuning{}})
	if !errors.Is(err, failure) || text.String() != "shown\n" {
		t.Errorf("got %q and %v", &text, err)
	}
	if err := show(&page{}, []any{chart.Picture{}}); err == nil {
		t.Error("an empty picture gave no error")
	}
}

func TestOtherValuesAreDescribed(t *testing.T) {
	type ring struct {
		K      *mat.Dense
		Values []int
		Next   *ring
		hidden int
	}
	r := &ring{K: mat.NewDense(1, 2, []float64{1, 0.5}), Values: make([]int, 1000), hidden: 77}
	r.Next = r
	got := rendered(t, r)[0].text
	if !strings.HasPrefix(got, "K: [1  0.5]\nValues: [0, 0, 0, 0, 0, 0, … 988 more …, 0,") || strings.Contains(got, "77") || len(got) > 500 {
		t.Errorf("got %s", got)
	}
}

func TestProgressUpdatesInPlaceAndGoes(t *testing.T) {
	var p page
	clock := time.Unix(1, 0)
	b := &bar{screen: &p, label: "sweep", id: "bar", interval: time.Second, now: func() time.Time { return clock }}
	b.update(1, 2)
	b.update(2, 2)
	if len(p.outputs) != 0 {
		t.Fatalf("short work shows %+v", p.outputs)
	}
	for done := range 9 {
		clock = clock.Add(time.Second)
		b.update(done, 10)
	}
	b.update(9, 10) // Too soon after the last.
	if len(p.outputs) != 1 || p.outputs[0].text != "sweep: 8 of 10" {
		t.Fatalf("got %+v", p.outputs)
	}
	if b.update(10, 10); p.outputs[0].text+p.outputs[0].html != "" {
		t.Errorf("the finished bar is %+v", p.outputs)
	}
}

func TestALossCurveHasACardAPictureAndATable(t *testing.T) {
	got := rendered(t, Must(risk.Losses(t.Context(), smallProblem(1), []int{0, 1, 10}, risk.Settings{})))
	if len(got) != 3 || got[1].png == nil || !strings.Contains(got[2].html, "<td>0.625</td>") {
		t.Errorf("got %d outputs, ending in %q", len(got), got[len(got)-1].html)
	}
}

func TestACertificateForAClassClaimsNoMeanSquareRate(t *testing.T) {
	c := Must(certificate.Read(strings.NewReader(`{"format": "optcert-certificate", "version": 1, "gap": 0.18,
		"problem": {"optimizer": {"A": [[1]], "B": [-0.18181818181818182], "C": [1]},
			"noise": "additive", "class": {"mu": 1, "lipschitz": 10, "history": 0}, "delta1": 0, "delta2": 0},
		"proof": {"blocks": [{"basis": [1], "P": [1]}], "multipliers": [0, 0, 0], "weights": [2.68]}}`)))
	got := rendered(t, c)
	if !strings.Contains(got[0].text, "1-strongly convex, 10-smooth") || strings.Contains(got[1].latex, `\mathbb{E}`) {
		t.Errorf("got %+v", got)
	}
}
