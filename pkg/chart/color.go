package chart

import (
	"image/color"
	"sync"

	"gonum.org/v1/plot/palette/moreland"
)

// Color is 0xAARRGGBB, not premultiplied. Zero asks for a mark's default.
type Color uint32

// The palette of Okabe and Ito, which stays distinct under colour blindness, and three neutrals.
const (
	Blue       Color = 0xff0072b2
	Vermilion  Color = 0xffd55e00
	Green      Color = 0xff009e73
	Purple     Color = 0xffcc79a7
	Orange     Color = 0xffe69f00
	Sky        Color = 0xff56b4e9
	Black      Color = 0xff1a1a1a
	Gray       Color = 0xff707070
	White      Color = 0xffffffff
	gridColor  Color = 0xffe6e6e6
	laneColor  Color = 0xfff3f3f3
	frameColor Color = 0xff404040
)

// Series is the colour of series i, for series that have no order.
func Series(i int) Color {
	return cycle(i, Blue, Vermilion, Green, Purple, Orange, Sky, Black, Gray)
}

// SeriesMarker is the marker of series i, which tells series apart in greyscale.
func SeriesMarker(i int) Marker {
	return cycle(i, Circle, Square, Triangle, Diamond, Ring, Star, Plus)
}

// Ramp is the colour of series i of n ordered ones, from dark to light.
func Ramp(i, n int) Color {
	// The last, yellow part of the map is too pale for a line on white.
	return shade(0.86 * float64(i) / float64(max(n-1, 1)))
}

// Alpha returns the colour with an opacity between 0 and 1.
func (c Color) Alpha(opacity float64) Color {
	return c&0xffffff | Color(255*clamp(opacity, 0, 1))<<24
}

func (c Color) nrgba() color.NRGBA {
	return color.NRGBA{R: uint8(c >> 16), G: uint8(c >> 8), B: uint8(c), A: uint8(c >> 24)}
}

// tint is the opaque colour that a tenth of c makes on white.
func (c Color) tint() Color {
	pale := func(shift int) Color { return (255 - (255-c>>shift&255)/10) << shift }
	return 0xff000000 | pale(16) | pale(8) | pale(0)
}

// straight is a colour whose RGBA method does not premultiply, which is how vgpdf reads it.
type straight color.NRGBA

func (c straight) RGBA() (r, g, b, a uint32) {
	return uint32(c.R) * 0x101, uint32(c.G) * 0x101, uint32(c.B) * 0x101, uint32(c.A) * 0x101
}

// shade is the colour at t, from 0 to 1, of a map that is linear in luminance.
func shade(t float64) Color {
	colors := shades()
	return colors[int(clamp(t, 0, 1)*float64(len(colors)-1)+0.5)]
}

// shades interpolates five colours of viridis (van der Walt and Smith).
var shades = sync.OnceValue(func() (colors [256]Color) {
	var anchors []color.Color
	for _, c := range []Color{0xff440154, 0xff3b528b, 0xff21918c, 0xff5ec962, 0xfffde725} {
		anchors = append(anchors, c.nrgba())
	}
	// Neither call can fail: the anchors rise in luminance, and i is inside the range.
	m, _ := moreland.NewLuminance(anchors)
	m.SetMax(float64(len(colors)))
	for i := range colors {
		c, _ := m.At(float64(i) + 0.5)
		r, g, b, _ := c.RGBA()
		colors[i] = Color(0xff000000 | r>>8<<16 | g>>8<<8 | b>>8)
	}
	return colors
})

func cycle[T any](i int, choices ...T) T {
	n := len(choices)
	return choices[(i%n+n)%n]
}

// clamp limits v to [lo, hi]. NaN becomes lo.
func clamp(v, lo, hi float64) float64 {
	if !(v > lo) {
		return lo
	}
	return min(v, hi)
}
