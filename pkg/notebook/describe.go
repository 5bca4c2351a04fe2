package notebook

import (
	"fmt"
	"reflect"
	"strings"

	"gonum.org/v1/gonum/mat"
)

// excerpt is how much of a matrix or a list is shown from each end.
const excerpt = 6

// topDepth is how many levels of a value are shown.
const topDepth = 4

// describe writes a value that has no display of its own: a struct field by
// field, and the ends of a long list or matrix.
func describe(value any) string { return describeTo(topDepth, reflect.ValueOf(value)) }

// describeTo stops at a depth, so that it ends on a cycle.
func describeTo(depth int, v reflect.Value) string {
	if !v.IsValid() || (v.Kind() == reflect.Pointer || v.Kind() == reflect.Interface) && v.IsNil() {
		return "nil"
	}
	switch value := v.Interface().(type) {
	case fmt.Stringer, error:
		return fmt.Sprint(value)
	case mat.Matrix:
		return fmt.Sprintf("%.6g", mat.Formatted(value, mat.Squeeze(), mat.Excerpt(excerpt)))
	}
	var parts []string
	switch kind := v.Kind(); {
	case v.CanFloat() || v.CanComplex():
		if depth < topDepth { // A number shown by itself keeps all its digits.
			return fmt.Sprintf("%.6g", v.Interface())
		}
	case depth < 0:
		return "…"
	case kind == reflect.Pointer || kind == reflect.Interface:
		return describeTo(depth-1, v.Elem())
	case kind == reflect.Struct:
		for field, value := range v.Fields() {
			if !field.IsExported() {
				continue
			}
			text := describeTo(depth-1, value)
			if strings.Contains(text, "\n") {
				parts = append(parts, field.Name+":\n  "+strings.ReplaceAll(text, "\n", "\n  "))
			} else {
				parts = append(parts, field.Name+": "+text)
			}
		}
		if parts == nil {
			return v.Type().String()
		}
		return strings.Join(parts, "\n")
	case kind == reflect.Slice:
		for i := 0; i < v.Len(); i++ {
			if skipped := v.Len() - 2*excerpt; i == excerpt && skipped > 0 {
				parts, i = append(parts, fmt.Sprintf("… %d more …", skipped)), i+skipped
			}
			parts = append(parts, describeTo(depth-1, v.Index(i)))
		}
		return "[" + strings.Join(parts, ", ") + "]"
	}
	return fmt.Sprint(v.Interface())
}
