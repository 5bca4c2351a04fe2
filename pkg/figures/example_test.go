package figures_test

import (
	"context"
	"fmt"
	"log"

	"github.com/optcert/optcert/pkg/certify"
	"github.com/optcert/optcert/pkg/control"
	"github.com/optcert/optcert/pkg/figures"
)

func ExampleBuild() {
	f, err := figures.Build(context.Background(), "fig03", figures.Options{})
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(f.Title)
	fmt.Println(f.Claims[0].Verdict)
	// Output:
	// Figure 3. Best learning rate against batch size
	// supported
}

func ExampleRateCurves() {
	loss, err := certify.Spectrum([]float64{10, 3, 1}, nil, 500)
	if err != nil {
		log.Fatal(err)
	}
	f, err := figures.RateCurves(context.Background(), figures.Study{
		Optimizers: []control.Optimizer{control.GD(1), control.Nesterov(1, 0.9)},
		Loss:       loss, CurveBatches: []int{8, 64},
	})
	if err != nil {
		log.Fatal(err)
	}
	for _, panel := range f.Picture.Panels {
		fmt.Println(panel.Title, "against", panel.X.Label)
	}
	// Output:
	// (a) gradient descent against learning rate η
	// (b) Nesterov, β = 0.9 against learning rate η
	// (c) gradient descent against batch size b
	// (d) Nesterov, β = 0.9 against batch size b
}
