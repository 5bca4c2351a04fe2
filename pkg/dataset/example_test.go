package dataset_test

import (
	"context"
	"fmt"
	"strings"

	"github.com/optcert/optcert/pkg/dataset"
)

func ExampleReadMatrix() {
	m, err := dataset.ReadMatrix(context.Background(), "../../examples/regression.csv", dataset.Options{Drop: []string{"y"}})
	if err != nil {
		fmt.Println(err)
		return
	}
	fmt.Println(m.X.Dims())
	fmt.Println(m.Names)
	// Output:
	// 200 4
	// [x1 x2 x3 x4]
}

func ExampleDecodeMatrix() {
	export := "Bench results\r\nwidth;height\r\n1,5;2\r\n0,25;4\r\n"
	m, err := dataset.DecodeMatrix(context.Background(), strings.NewReader(export), dataset.Options{})
	if err != nil {
		fmt.Println(err)
		return
	}
	fmt.Println(m.X.RawRowView(0), m.X.RawRowView(1))
	fmt.Println(m.Notes[0])
	// Output:
	// [1.5 2] [0.25 4]
	// line 1 is not data, and was skipped: "Bench results"
}
