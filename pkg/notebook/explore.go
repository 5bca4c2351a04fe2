package notebook

import (
	"context"
	_ "embed"
	"encoding/json"
	"fmt"
	"os"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/optcert/optcert/internal/fault"
	"github.com/optcert/optcert/pkg/result"
)

//go:embed explore.js
var pageScript string

// Explore shows what draw returns, and draws it again whenever a slider moves.
// Draw reads the sliders' values, and returns anything that [Show] takes, or an
// []any of such values. An error at the starting position is treated as in Show.
// A later one is displayed in place of the result.
//
// The sliders live in JupyterLab, until their Done button is pressed, another
// cell is run, the page is closed or ctx ends. The last result stays. Anywhere
// else, Explore shows the starting position and returns.
func Explore(ctx context.Context, draw func() (any, error), sliders ...*Slider) error {
	e := &explorer{
		screen: currentScreen(), draw: draw, sliders: sliders,
		// Jupyter's server names the session of each kernel that it starts for a page.
		hasPage:  os.Getenv("JPY_SESSION_NAME") != "",
		greeting: 2 * time.Second,
		// Browsers slow the timers of a hidden tab to one a minute.
		silence: 3 * time.Minute,
	}
	return finish(e.screen, e.run(ctx))
}

type explorer struct {
	screen  screen
	draw    func() (any, error)
	sliders []*Slider
	hasPage bool
	// greeting limits each wait for the page's first message, and silence that for later ones.
	greeting, silence time.Duration

	// id names the output with the controls. The result's outputs are numbered after it.
	id      string
	outputs int
	stops   [][]float64

	mu     sync.Mutex
	newest pageState
}

// pageState is the message that explore.js sends.
type pageState struct {
	Serial    int
	Positions []int
	Done      bool
}

func (e *explorer) run(ctx context.Context) error {
	if e.draw == nil {
		return fault.Input("Explore needs a function that draws")
	}
	for _, s := range e.sliders {
		stops, err := s.positions()
		if err != nil {
			return err
		}
		e.stops = append(e.stops, stops)
	}
	live := e.screen.rich() && e.hasPage && len(e.sliders) > 0
	blocks, err := e.frame()
	if err != nil {
		return err
	}
	e.id = newID()
	e.screen.put(e.id, e.readout())
	e.replace(blocks)
	if !live {
		return nil
	}

	changed := make(chan struct{}, 1)
	e.screen.listen("/"+e.id, func(message string) {
		e.receive(message)
		select {
		case changed <- struct{}{}:
		default:
		}
	})
	e.screen.put(e.id, e.controls())
	// No script is left in the notebook, and the readout matches the last result.
	defer func() { e.screen.put(e.id, e.readout()) }()
	e.screen.flush()
	// GoNB gives its handshake half a second, which a busy machine can miss.
	for wait, retries := e.greeting, 3; ; {
		select {
		case <-ctx.Done():
			return nil
		case <-time.After(wait):
			if retries == 0 {
				return nil
			}
			retries--
			e.screen.reconnect()
			e.screen.flush()
			continue
		case <-changed:
			wait, retries = e.silence, 0
		}
		e.mu.Lock()
		state := e.newest
		e.mu.Unlock()
		if e.move(state.Positions) {
			if blocks, err = e.frame(); err != nil {
				blocks = []block{card(result.Description{Headline: "no result at this position", Tone: result.Failed, Facts: []result.Fact{{Name: "why", Text: err.Error()}}})}
			}
			e.replace(blocks)
			e.screen.flush() // Frames must not queue up faster than the kernel takes them.
		}
		if state.Done {
			return nil
		}
	}
}

func (e *explorer) frame() ([]block, error) {
	value, err := e.draw()
	if err != nil {
		return nil, err
	}
	return style{rich: e.screen.rich(), live: true}.render(value)
}

// replace puts blocks in place of the last result, all of which goes.
func (e *explorer) replace(blocks []block) {
	for i := range max(e.outputs, len(blocks)) {
		var b block
		if i < len(blocks) {
			b = blocks[i]
		}
		e.screen.put(fmt.Sprint(e.id, "-", i), b)
	}
	e.outputs = len(blocks)
}

// receive keeps the newest state. Messages overtake each other inside GoNB.
func (e *explorer) receive(message string) {
	var state pageState
	if json.Unmarshal([]byte(message), &state) != nil || len(state.Positions) != len(e.stops) {
		return
	}
	for i, position := range state.Positions {
		if position < 0 || position >= len(e.stops[i]) {
			return
		}
	}
	e.mu.Lock()
	defer e.mu.Unlock()
	if state.Serial > e.newest.Serial {
		e.newest = state
	}
}

// move sets the sliders, and reports whether any changed.
func (e *explorer) move(positions []int) (changed bool) {
	for i, position := range positions {
		s, value := e.sliders[i], e.stops[i][position]
		changed = changed || s.Value != value
		s.Value = value
	}
	return changed
}

// readout stands in for the controls when they are not live.
func (e *explorer) readout() block {
	var settings []string
	for _, s := range e.sliders {
		settings = append(settings, fmt.Sprint(s.Label, " = ", s.Value))
	}
	text := strings.Join(settings, ", ")
	return block{text: text, html: "<p><b>" + escape(text) + `</b> <span style="color:#808080">(run this cell in JupyterLab to drag the sliders)</span></p>`}
}

func (e *explorer) controls() block {
	var page strings.Builder
	fmt.Fprintf(&page, `<div id="%s" class="optcert-sliders">`, e.id)
	for i, s := range e.sliders {
		stops := e.stops[i]
		fmt.Fprintf(&page, `<label style="display:flex;align-items:center;gap:1em"><span style="min-width:7em">%s</span>`+
			`<input type="range" min="0" max="%d" value="%d" data-stops="%s" style="width:24em"><output>%v</output></label>`,
			escape(s.Label), len(stops)-1, slices.Index(stops, s.Value), strings.Trim(fmt.Sprint(stops), "[]"), s.Value)
	}
	fmt.Fprintf(&page, `<button type="button">Done</button></div><script>(%s)(%q)</script>`, pageScript, e.id)
	return block{text: e.readout().text, html: page.String()}
}
