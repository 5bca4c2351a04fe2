package notebook

import (
	"encoding/gob"
	"fmt"
	"io"
	"os"

	"github.com/janpfeifer/gonb/gonbui"
	"github.com/janpfeifer/gonb/gonbui/comms"
	"github.com/janpfeifer/gonb/gonbui/protocol"
)

// block is one output of a cell: text, and at most one richer form of it.
type block struct {
	text, html, latex string
	png               []byte
	// width and height size the picture, in CSS pixels.
	width, height int
	// figure is the name of the figure that the picture shows, if any.
	figure string
}

// screen is where outputs go.
type screen interface {
	// rich reports whether the screen has more than text, and can replace an output.
	rich() bool
	// put adds an output, or replaces the one that has the same non-empty id.
	put(id string, b block)
	// flush returns once every output has arrived.
	flush()
	// listen passes the page's messages for an address to receive, in no fixed order.
	listen(address string, receive func(message string))
}

func currentScreen() screen {
	if gonbui.IsNotebook {
		return kernel{}
	}
	return terminal{os.Stdout}
}

type terminal struct{ w io.Writer }

func (terminal) rich() bool                  { return false }
func (terminal) flush()                      {}
func (terminal) listen(string, func(string)) {}

func (t terminal) put(_ string, b block) {
	if b.text != "" {
		fmt.Fprintln(t.w, b.text)
	}
}

// kernel is the GoNB kernel that runs this cell.
type kernel struct{}

func (kernel) rich() bool { return true }
func (kernel) flush()     { gonbui.Sync() }

func (kernel) put(id string, b block) {
	out := &protocol.DisplayData{DisplayID: id, Data: map[protocol.MIMEType]any{protocol.MIMETextPlain: b.text}}
	switch {
	case b.png != nil:
		gob.Register(map[string]any{}) // GoNB sends outputs by gob, and the metadata is nested.
		out.Data[protocol.MIMEImagePNG] = b.png
		out.Metadata = map[string]any{string(protocol.MIMEImagePNG): map[string]any{"width": b.width, "height": b.height}}
		if b.figure != "" {
			out.Metadata["figure"] = b.figure
		}
	case b.latex != "":
		out.Data["text/latex"] = "$$" + b.latex + "$$"
	case b.html != "" || b.text == "":
		out.Data[protocol.MIMETextHTML] = b.html
	}
	gonbui.SendData(out)
}

func (kernel) listen(address string, receive func(string)) {
	// The subscription lasts until the cell ends: GoNB deadlocks on a message
	// that arrives just after one is cancelled.
	comms.Subscribe(address, func(_, message string) { receive(message) })
}

// newID names an output, uniquely among all cells.
func newID() string { return "optcert-" + gonbui.UniqueId() }
