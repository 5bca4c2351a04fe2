package mnist_test

import (
	"context"
	"fmt"

	"github.com/optcert/optcert/pkg/mnist"
)

// With no Dir, the files are downloaded once. A folder that lacks them is an error.
func ExampleLoad() {
	set, err := mnist.Load(context.Background(), mnist.Options{Dir: "digits", First: 2000, Side: 14})
	if err != nil {
		fmt.Println(err)
		return
	}
	fmt.Println(set.X.Dims())
	// Output: digits has no MNIST file train-images-idx3-ubyte or train-images-idx3-ubyte.gz; name the folder that holds it, or none to have it downloaded
}
