package kernel

// The lane kernels compute the same thing for many simulated paths at once. A
// quantity is a row with one element, or lane, for each path. Each lane's result
// depends on that lane alone.

// Unit divides the length of every row.
const Unit = 8

// Width returns the length of a row that holds so many paths.
func Width(paths int) int { return (paths + Unit - 1) / Unit * Unit }

// laneKernels is the code for one instruction set.
type laneKernels struct {
	normals  func(first, second []float64, paths []uint64, pair, key uint64)
	sigmoid  func(x []float64)
	softplus func(dst, x []float64)
	squares  func(sum []float64, weight float64, rows []float64)
	run      func(code []int32, slots []float64)
	tiles    []logisticKernels // For one and two units of lanes, or nil.
}

// bestLanes never changes.
var bestLanes = lanesFor(bestISA())

// Normals fills an even number of rows with independent standard normal draws.
// A draw is a function of the key, its row and its lane's path number alone, so
// paths can be regrouped at will. Path numbers are below 2³².
func Normals(dst []float64, paths []uint64, key uint64) {
	normals, w := bestLanes.normals, len(paths)
	for pair := range len(dst) / (2 * w) {
		normals(dst[2*pair*w:][:w], dst[(2*pair+1)*w:][:w], paths, uint64(pair), key)
	}
}

// Sigmoid replaces each x by 1/(1 + 2⁻ˣ). Callers fold the change of base into a product.
func Sigmoid(x []float64) { bestLanes.sigmoid(x[:Width(len(x)):len(x)]) }

// Softplus sets dst to log(1 + 2ˣ), with an absolute error of a few
// roundings of 1 or of the result, whichever is larger.
func Softplus(dst, x []float64) { bestLanes.softplus(dst[:len(x)], x[:Width(len(x)):len(x)]) }

// AddSquares adds weight·x² to each lane of sum, for the x of each row. A
// weight of 0 leaves the lanes as they are, or NaN if some x is not finite.
func AddSquares(sum []float64, weight float64, rows []float64) {
	bestLanes.squares(sum[:Width(len(sum)):len(sum)], weight, rows[:len(rows)/len(sum)*len(sum)])
}
