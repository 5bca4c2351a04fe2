package certify_test

import (
	"errors"
	"math"
	"reflect"
	"strings"
	"testing"

	"github.com/optcert/optcert/pkg/certify"
	"github.com/optcert/optcert/pkg/control"
	"github.com/optcert/optcert/pkg/result"
)

func TestOnlyRoundingCountsAsZero(t *testing.T) {
	single := certify.LossSettings{Source: result.Source{Rounding: 0x1p-24}}
	fromFloat32 := []float64{-2.4491316e-08, 3.5804732e-08, 1.2326113e-07, 0.2936503, 1.1684903, 4.7278595}
	for name, c := range map[string]struct {
		values   []float64
		settings certify.LossSettings
		smallest float64 // 0 for a refusal.
	}{
		"a saddle":                   {[]float64{1e7, 1, -5}, certify.LossSettings{}, 0},
		"a saddle in float32":        {[]float64{1, 0.5, -1e-4}, single, 0},
		"float32 that is not said":   {fromFloat32, certify.LossSettings{}, 0},
		"float32":                    {fromFloat32, single, 0.2936503},
		"a size that the user gives": {fromFloat32, certify.LossSettings{ZeroBelow: 1e-6}, 0.2936503},
		"a size that is too small":   {fromFloat32, certify.LossSettings{ZeroBelow: 1e-8}, 0},
		"a faint mode":               {[]float64{1, 1e-9}, certify.LossSettings{}, 1e-9},
		"a faint mode that is kept":  {[]float64{1, 1e-20}, certify.LossSettings{ZeroBelow: 1e-30}, 1e-20},
	} {
		loss, err := certify.Spectrum(c.values, nil, 0, c.settings)
		if c.smallest == 0 {
			if !errors.Is(err, result.ErrInput) || !strings.Contains(err.Error(), "saddle") || !strings.Contains(err.Error(), "zero-below") {
				t.Errorf("%s gives %v, %v", name, loss, err)
			}
			continue
		}
		r := rate(t, certify.Problem{Optimizer: control.GD(0.1), Loss: loss}, certify.Settings{})
		if math.Abs(r.Gap/(0.1*c.smallest)-1) > 1e-5 || loss.ZeroModes() > 0 && !strings.Contains(r.String(), "count as zero") {
			t.Errorf("%s gives %s", name, r)
		}
	}
}

func TestOnlyTheExcessFallsUnderLabelNoise(t *testing.T) {
	p := certify.Problem{Optimizer: control.GD(0.1), Loss: certify.PaperModel(), Batch: 10, LabelNoise: 1}
	if text := rate(t, p, certify.Settings{}).String(); !strings.Contains(text, "over its floor falls tenfold") || !strings.Contains(text, "mean 0 given the past") {
		t.Error(text)
	}
}

func TestZeroValuesDoNotPanic(t *testing.T) {
	for _, value := range []any{
		&certify.Result{}, &certify.Tuning{}, &certify.Choice{}, &certify.Front{Choices: []*certify.Choice{nil, {}}}, &certify.Grid{Points: []certify.Point{{}}},
		&certify.Point{}, &certify.Programs{}, &certify.Loss{}, &certify.Risk{}, &certify.Problem{},
		(*certify.Result)(nil), (*certify.Loss)(nil), (*certify.Grid)(nil), (*certify.Front)(nil),
	} {
		for method, call := range reflect.ValueOf(value).Methods() {
			var arguments []reflect.Value
			for in := range call.Type().Ins() {
				arguments = append(arguments, reflect.Zero(in))
			}
			t.Run(reflect.TypeOf(value).String()+"."+method.Name, func(*testing.T) {
				if call.Type().IsVariadic() {
					arguments = arguments[:len(arguments)-1]
				}
				call.Call(arguments)
			})
		}
	}
	if _, err := certify.Verify(t.Context(), nil); err == nil {
		t.Error("a nil certificate was verified")
	}
}
