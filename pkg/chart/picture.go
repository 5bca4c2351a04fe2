package chart

// Picture is a grid of panels.
type Picture struct {
	// Title goes above the panels, and Footnote below everything else.
	Title, Footnote string
	// Panels fill the grid row by row.
	Panels []Panel
	// Columns is the number of panels in a row. Zero means 2.
	Columns int
	// PanelWidth and PanelHeight size each panel's data area. Zero picks a size that suits a page.
	PanelWidth, PanelHeight float64
	// ShareX gives the panels of a column one x range, and ShareY those of a row one y range.
	// In a single column, ShareY joins the panels that have the same y label.
	ShareX, ShareY bool
	// ColorBar is the one colour scale of all heatmaps. Values beyond a fixed
	// range take the colour of its end, and the bar gets a point there.
	ColorBar Axis
	// Categories fixes the look of masks: the first is crossed, the second
	// hatched, the third dotted. Masks that it does not list come after.
	Categories []string
	// DPI is the resolution of a PNG. Zero means 160.
	DPI int
}

// Panel is one pair of axes. Its marks are drawn in the order of the fields.
// Lines, bands and rules with a Label get a legend entry, which panels share
// where that is unambiguous.
type Panel struct {
	Title string
	X, Y  Axis
	// Equal widens one range until a unit is equally long on both axes.
	Equal bool
	// Bare leaves out the frame, ticks and grid, as for a block diagram.
	Bare bool

	Heatmap *Heatmap
	Boxes   []Box
	Bands   []Band
	Rules   []Rule
	Lines   []Line
	Arrows  []Arrow
	Notes   []Note
}

// Axis describes an axis or the colour scale.
type Axis struct {
	Label string
	Log   bool
	// Min and Max fix the range. When both are zero it follows the data. So does
	// an end that is infinite, or is zero where zero cannot be that end.
	Min, Max float64
	// Ticks replace the automatic ticks. Labels that would overlap are thinned.
	Ticks []Tick
}

// Tick is a mark on an axis. Without a label it is a minor one.
type Tick struct {
	At    float64
	Label string
}

// Line is a series of points, joined unless Dash is NoLine.
type Line struct {
	Label string
	X, Y  []float64
	// Color zero means Series(i) for the panel's line i.
	Color  Color
	Dash   Dash
	Marker Marker
	// Width zero means 1.4.
	Width float64
	// MarkerSize is a radius. Zero means 2.4.
	MarkerSize float64
	// Masks, if set, names for each point the category that it has instead of a
	// value, or "". Such points are marked in a lane below the data, and a dotted
	// thread leads there from where the line breaks off.
	Masks []string
}

// Band shades the area from Low to High. An infinite value reaches the panel's edge.
type Band struct {
	Label        string
	X, Low, High []float64
	// Color zero means Series(i) for the panel's band i. An opaque colour is made translucent.
	Color Color
}

// Rule is a reference line across the panel, at y = At or, if Vertical, x = At.
type Rule struct {
	Label    string
	At       float64
	Vertical bool
	// Color zero means Gray.
	Color Color
	Dash  Dash
}

// Heatmap colours a grid of cells on the picture's ColorBar.
type Heatmap struct {
	// X and Y are the centres of the cells, in increasing order.
	X, Y []float64
	// Z[j][i] is the value at (X[i], Y[j]).
	Z [][]float64
	// Masks, if set, has the shape of Z, and names the category that a cell has instead of a value, or "".
	Masks [][]string
}

// Box is a block of a diagram, centred on (X, Y).
type Box struct {
	Text                string
	X, Y, Width, Height float64
	// Color outlines the box and tints it. Zero means black on white.
	Color Color
	Dash  Dash
}

// Arrow is a path with a head at its last point.
type Arrow struct {
	X, Y []float64
	// Color zero means Black.
	Color Color
	Dash  Dash
	// Width zero means 1.
	Width float64
}

// Note is text at a point. It does not widen the axes.
type Note struct {
	Text string
	X, Y float64
	// Relative measures X and Y from 0 to 1 across the panel.
	Relative bool
	Side     Side
	// Color zero means Black.
	Color Color
	// Size zero means 8.5.
	Size float64
	// Backed puts white behind the text.
	Backed bool
}

// Side says where a note lies, seen from its point.
type Side int

// The sides of a point.
const (
	Center Side = iota
	Above
	Below
	Left
	Right
	AboveLeft
	AboveRight
	BelowLeft
	BelowRight
)

// Dash is the pattern of a line.
type Dash int

// The patterns of a line.
const (
	Solid Dash = iota
	Dashed
	Dotted
	DashDot
	NoLine
)

// Marker is the symbol at each point of a line.
type Marker int

// The symbols.
const (
	NoMarker Marker = iota
	Circle
	Square
	Triangle
	Diamond
	Ring
	Cross
	Plus
	Slash
	Star
)
