package control_test

import (
	"context"
	"fmt"
	"log"

	"gonum.org/v1/gonum/mat"

	"github.com/optcert/optcert/pkg/control"
)

func ExampleOptimizer_Loop() {
	loop, err := control.Nesterov(0.5, 0.9).Loop(1)
	if err != nil {
		log.Fatal(err)
	}
	margins, err := loop.Margins()
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(margins)
	// Output:
	// The closed loop is stable.
	//   gain        margin 2.71429 (8.673 dB) at frequency 3.14159
	//   phase       margin 33.8952° at frequency 0.932143
	//   delay       margin 0.634648
}

func ExampleSystem_ZeroOrderHold() {
	plant, _ := control.TransferFunction([]float64{2}, []float64{1, 3, 2, 0}, control.Continuous)
	sampled, _ := plant.ZeroOrderHold(0.05)
	closed, _ := control.Feedback(sampled, nil)
	peak, at, err := closed.HInfNorm(context.Background())
	if err != nil { // After a failure, each later call fails too.
		log.Fatal(err)
	}
	margins, err := sampled.Margins()
	if err != nil {
		log.Fatal(err)
	}
	fmt.Printf("gain margin %.5f, phase margin %.4f°, peak %.2f at %.2f rad/s\n", margins.Gain, margins.Phase, peak, at)
	// Output: gain margin 2.79279, phase margin 31.5416°, peak 1.91 at 0.82 rad/s
}

func ExampleLQR() {
	a, b := mat.NewDense(2, 2, []float64{0, 1, 0, 0}), mat.NewDense(2, 1, []float64{0, 1})
	q, r := mat.NewDiagDense(2, []float64{1, 2}), mat.NewDiagDense(1, []float64{1})
	regulator, err := control.LQR(context.Background(), a, b, q, r)
	if err != nil {
		log.Fatal(err)
	}
	fmt.Printf("K = %.4f\n", regulator.K.RawRowView(0))
	// Output: K = [1.0000 2.0000]
}

func ExampleCustom() {
	// The mean of two velocities, with momenta 0.5 and 0.9.
	a := mat.NewDense(3, 3, []float64{1, 0.25, 0.45, 0, 0.5, 0, 0, 0, 0.9})
	o, err := control.Custom(a, mat.NewVecDense(3, []float64{-1, -1, -1}), mat.NewVecDense(3, []float64{1, 0, 0}))
	if err != nil {
		log.Fatal(err)
	}
	o.LR = 0.1
	g, err := o.Transfer()
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(g)
	// Output: [-0.1 0.07 0] / [1 -2.4 1.85 -0.45], sampling time 1
}
