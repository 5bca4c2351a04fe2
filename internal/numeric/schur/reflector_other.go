//go:build !amd64 || purego

package schur

func applyReflector(r *reflector, stride int, rows []float64, rowVectors int, z []float64, zVectors int, columns []float64, height int) {
	applyPortable(r, stride, rows, rowVectors, z, zVectors, columns, height)
}

// reduceSmall leaves every order to [Hessenberg].
func (*workspace) reduceSmall(bool) bool { return false }
