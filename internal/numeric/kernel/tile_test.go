package kernel

import (
	"math"
	"testing"
)

func (r rig) randomTile() *Tile {
	t := &NewTiles(1)[0]
	for i := range t.Values(TileSize) {
		t.Values(TileSize)[i] = float32(r.rng.NormFloat64())
	}
	return t
}

// sameTile compares the first rows with want, and the others with old.
func (r rig) sameTile(what string, got, old *Tile, rows int, want func(i, j int) float64) {
	r.Helper()
	for i := range got {
		for j, v := range got[i] {
			w := float64(old[i][j])
			if i < rows {
				w = want(i, j)
			}
			if !(math.Abs(float64(v)-w) < 1e-4) {
				r.Fatalf("%s, %d rows: entry (%d, %d) is %v, want %v", what, rows, i, j, v, w)
			}
		}
	}
}

func TestTileProducts(t *testing.T) {
	eachISA(t, func(r rig) {
		e := r.engines[0]
		for _, rows := range []int{0, 1, 7, 64} {
			for _, add := range []bool{false, true} {
				a, b, old, w, v := r.randomTile(), r.randomTile(), r.randomTile(), r.randomTile(), r.randomTile()
				masks, depth := []uint64{math.MaxUint64, math.MaxUint64, math.MaxUint64, 0, 1, 1, 7, 7, 1 << 63}, TileSize-rows%2*5
				for len(masks) < TileSize {
					masks = append(masks, r.rng.Uint64())
				}
				var turned Tile
				for i := range masks {
					masks[i] &= 1<<depth - 1
					for l := range depth {
						a[i][l] *= float32(masks[i] >> l & 1)
					}
				}
				e.TileTranspose(&turned, a, TileSize)
				sum := func(i, j int) (s float64) {
					if add {
						s = float64(old[i][j])
					}
					for l := range depth {
						s += float64(a[i][l]) * float64(b[l][j])
					}
					return s
				}
				c := *old
				e.TileProduct(&c, a, masks[:rows], b, add, w)
				r.sameTile("product", &c, old, rows, sum)
				c = *old
				e.TileGradient(&c, &turned, masks[:rows], b, add)
				r.sameTile("gradient", &c, old, rows, sum)
				newW, newV := *w, *v
				e.TileUpdate(&newW, &newV, Step{Carry: 0.5, Gain: -2, Decay: 0.75, Push: -0.25}, old, &turned, masks[:rows], b, add)
				r.sameTile("weights", &newW, w, rows, func(i, j int) float64 { return float64(w[i][j]+0.5*v[i][j]) - 2*sum(i, j) })
				r.sameTile("velocity", &newV, v, rows, func(i, j int) float64 { return 0.75*float64(v[i][j]) - 0.25*sum(i, j) })
				c = *old
				e.TileTranspose(&c, a, rows)
				r.sameTile("transpose", &c, old, rows, func(i, j int) float64 { return float64(a[j][i]) })
			}
		}
	})
}

func TestTileGateAndItsMasks(t *testing.T) {
	eachISA(t, func(r rig) {
		const rows = 37
		for _, gate := range []*Tile{nil, r.randomTile()} {
			old := r.randomTile()
			old[3][9], old[4][63] = 0, -Tiny/2
			open := func(i, j int) bool { return i < rows && !isTiny(old[i][j]) && (gate == nil || gate[i][j] > 0) }
			c := *old
			var byRow, byColumn Masks
			r.engines[0].TileGate(&c, gate, byRow[:rows])
			byColumn.Transpose(byRow[:rows])
			for i := range TileSize {
				for j := range TileSize {
					want := old[i][j]
					if i < rows && !open(i, j) {
						want = 0
					}
					if c[i][j] != want || (byRow[i]>>j&1 == 1) != open(i, j) || (byColumn[j]>>i&1 == 1) != open(i, j) {
						r.Fatalf("entry (%d, %d) is %v, want %v, with masks %x and %x", i, j, c[i][j], want, byRow[i], byColumn[j])
					}
				}
			}
		}
	})
}

func TestTilesKeepNaNAndDropTinyValues(t *testing.T) {
	eachISA(t, func(r rig) {
		e, nan := r.engines[0], float32(math.NaN())
		c, masks := Tile{{nan, -1, 2}}, []uint64{0}
		if e.TileGate(&c, &c, masks); masks[0] != 0b101 {
			r.Errorf("ReLU leaves %v", c[0][:3])
		}
		var w, zero Tile
		v := Tile{{nan, -Tiny, -2 * Tiny}}
		if e.TileUpdate(&w, &v, Step{Decay: 0.5}, &zero, &zero, []uint64{0}, &zero, false); !math.IsNaN(float64(v[0][0])) || v[0][1] != 0 || v[0][2] != -Tiny {
			r.Errorf("the velocity is %v", v[0][:3])
		}
	})
}
