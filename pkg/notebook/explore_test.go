package notebook

import (
	"context"
	"errors"
	"math"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/optcert/optcert/internal/fault"
	"github.com/optcert/optcert/pkg/certify"
)

// explore runs a slider over 1, 2, 3 and 4, from 2, on a page that sends the messages.
func explore(ctx context.Context, t *testing.T, wait time.Duration, messages ...string) []block {
	t.Helper()
	p := &page{onListen: func(send func(string)) {
		for _, message := range messages {
			send(message)
		}
	}}
	x := Choice("x", 2, 4, 3, 1)
	e := &explorer{screen: p, sliders: []*Slider{x}, hasPage: true, greeting: wait, silence: wait, draw: func() (any, error) {
		if x.Value == 4 {
			return nil, errors.New("too far")
		}
		return []any{x.Int() * 10, "second"}, nil
	}}
	if err := e.run(ctx); err != nil {
		t.Fatal(err)
	}
	if strings.Contains(p.outputs[0].html, "<script") {
		t.Error("the script was left in the notebook")
	}
	return p.outputs
}

func TestTheNewestPositionWins(t *testing.T) {
	got := explore(t.Context(), t, time.Hour,
		`{"Serial":3,"Positions":[2],"Done":true}`, `{"Serial":2,"Positions":[0]}`,
		`{"Serial":4,"Positions":[4]}`, `{"Serial":5,"Positions":[-1]}`, `{"Serial":6,"Positions":[]}`, `{`)
	if len(got) != 4 || got[1].text != "x = 3" || got[2].text != "30" {
		t.Errorf("got %+v", got)
	}
}

func TestAnErrorReplacesTheWholeResult(t *testing.T) {
	got := explore(t.Context(), t, time.Hour, `{"Serial":1,"Positions":[3],"Done":true}`)
	if !strings.Contains(got[1].text, "too far") || got[2].text != "" {
		t.Errorf("got %+v", got)
	}
}

func TestExploreEndsOnSilenceAndOnInterrupt(t *testing.T) {
	interrupted, cancel := context.WithCancel(t.Context())
	cancel()
	for _, got := range [][]block{explore(t.Context(), t, time.Millisecond), explore(interrupted, t, time.Hour)} {
		if got[1].text != "x = 2" || got[2].text != "20" {
			t.Errorf("got %+v", got)
		}
	}
}

func TestEveryCardHoldsItsOwnSettings(t *testing.T) {
	p := &page{onListen: func(send func(string)) { send(`{"Serial":1,"Positions":[1],"Done":true}`) }}
	lr := Choice("lr", 1, 3)
	e := &explorer{screen: p, sliders: []*Slider{lr}, hasPage: true, greeting: time.Hour, draw: func() (any, error) {
		r, err := certify.Rate(t.Context(), smallProblem(lr.Value), certify.Settings{})
		return []any{r, r}, err
	}}
	if err := e.run(t.Context()); err != nil || len(p.outputs) != 3 {
		t.Fatalf("got %+v and %v", p.outputs, err)
	}
	for _, b := range p.outputs[1:] {
		if !strings.HasPrefix(b.html, `<p data-positions="1"><b>lr = 3</b>`) || !strings.HasPrefix(b.text, "lr = 3\nunstable") {
			t.Errorf("got %+v", b)
		}
	}
}

func TestSliderStops(t *testing.T) {
	for _, c := range []struct {
		slider   *Slider
		from, to float64
		has      float64
	}{
		{Linear("", 0.123, 0, 0.99), 0, 0.99, 0.0099},
		{Linear("", 0.123, 1, -1), -1, 1, 0},
		{Log("", 0.123, 1e-4, 1), 1e-4, 1, 0.01},
		{Log("", 1.2345, 1.2341, 1.2349), 1.2341, 1.2349, 1.2345},
		{Whole("", 77, 1, 1999), 1, 1999, 2},
	} {
		stops, err := c.slider.positions()
		if err != nil || stops[0] != c.from || stops[len(stops)-1] != c.to || !slices.Contains(stops, c.has) || !slices.Contains(stops, c.slider.Value) {
			t.Errorf("from %v to %v: %v, %v", c.from, c.to, stops, err)
		}
	}
	for _, bad := range []*Slider{nil, Log("lr", 1, 0, 1), Log("lr", 1, -1, 1), Whole("batch", 1, 0, 9), Linear("x", math.NaN(), 0, 1)} {
		if _, err := bad.positions(); !errors.Is(err, fault.ErrInput) {
			t.Errorf("%+v gives %v", bad, err)
		}
	}
}
