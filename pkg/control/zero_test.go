package control_test

import (
	"context"
	"reflect"
	"testing"

	"github.com/optcert/optcert/pkg/control"
)

func TestZeroValuesDoNotPanic(t *testing.T) {
	for _, value := range []any{
		control.Optimizer{}, control.Realization{}, &control.System{}, (*control.System)(nil),
		&control.Margins{}, (*control.Margins)(nil), &control.Regulator{}, (*control.Regulator)(nil),
	} {
		for method, bound := range reflect.ValueOf(value).Methods() {
			t.Run(reflect.TypeOf(value).String()+"."+method.Name, func(t *testing.T) {
				var args []reflect.Value
				for in := range bound.Type().Ins() {
					if args = append(args, reflect.Zero(in)); in == reflect.TypeFor[context.Context]() {
						args[len(args)-1] = reflect.ValueOf(t.Context())
					}
				}
				if bound.Type().IsVariadic() {
					args = args[:len(args)-1]
				}
				out := bound.Call(args)
				if last := out[len(out)-1]; last.Type() == reflect.TypeFor[error]() && last.IsNil() {
					t.Error("no error")
				}
			})
		}
	}
}
