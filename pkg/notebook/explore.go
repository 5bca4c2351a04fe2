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

	"github.com/janpfeifer/gonb/gonbui/protocol"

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
//
// Each result is headed by the values that it was drawn for, and is grey while
// the sliders show others.
func Explore(ctx context.Context, draw func() (any, error), sliders ...*Slider) error {
	e := &explorer{
		screen: currentScreen(), draw: draw, sliders: sliders,
		// Jupyter's server names the session of each kernel that it starts for a page.
		hasPage:  os.Getenv("JPY_SESSION_NAME") != "",
		greeting: 30 * time.Second,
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
	// greeting limits the wait for the page's first message, and silence that for later
	// ones. They end a cell that no page listens to; a page that does repeats itself.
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
	blocks, err := e.frame()
	if err != nil {
		return err
	}
	e.id = newID()
	e.screen.put(e.id, invitation())
	e.replace(blocks)
	if e.screen.rich() && e.hasPage && len(e.sliders) > 0 {
		e.follow(ctx)
	}
	return nil
}

// follow shows the controls, and redraws until they are done with.
func (e *explorer) follow(ctx context.Context) {
	changed := make(chan struct{}, 1)
	e.screen.listen("/"+e.id, func(message string) {
		e.receive(message)
		select {
		case changed <- struct{}{}:
		default:
		}
	})
	e.screen.put(e.id, e.controls())
	defer e.screen.put(e.id, invitation()) // No script is left in the notebook.
	e.screen.flush()
	for wait := e.greeting; ; wait = e.silence {
		select {
		case <-ctx.Done():
			return
		case <-time.After(wait):
			return
		case <-changed:
		}
		e.mu.Lock()
		state := e.newest
		e.mu.Unlock()
		if e.move(state.Positions) {
			blocks, err := e.frame()
			if err != nil {
				blocks = []block{card(result.Description{Headline: "no result at this position", Tone: result.Failed, Facts: []result.Fact{{Name: "why", Text: explain(err)}}})}
			}
			e.replace(blocks)
			e.screen.flush() // Frames must not queue up faster than the kernel takes them.
		}
		if state.Done {
			return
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

// replace puts blocks in place of the last result, all of which goes. Outputs
// arrive one by one, and the notebook may be saved or the kernel stopped between
// any two. So each that has words holds its own settings.
func (e *explorer) replace(blocks []block) {
	if len(blocks) == 0 || blocks[0].html == "" {
		blocks = slices.Insert(blocks, 0, block{})
	}
	readout := e.readout()
	for i, b := range blocks {
		if i == 0 || b.html != "" {
			blocks[i].text, blocks[i].html = strings.TrimSpace(readout.text+"\n"+b.text), readout.html+b.html
		}
	}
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

// readout gives the sliders' values, and their positions for explore.js.
func (e *explorer) readout() block {
	var settings []string
	var positions []int
	for i, s := range e.sliders {
		settings = append(settings, fmt.Sprint(s.Label, " = ", s.Value))
		positions = append(positions, slices.Index(e.stops[i], s.Value))
	}
	text := strings.Join(settings, ", ")
	return block{text: text, html: fmt.Sprintf(`<p data-positions="%s"><b>%s</b></p>`, strings.Trim(fmt.Sprint(positions), "[]"), escape(text))}
}

// invitation stands in for the controls when they are not live.
func invitation() block {
	return block{html: `<p style="color:#808080">Run this cell in JupyterLab to drag the sliders.</p>`}
}

// controls are drawn by the script, so that a notebook that is saved meanwhile
// has no sliders at positions that its result has left.
func (e *explorer) controls() block {
	var controls strings.Builder
	for i, s := range e.sliders {
		stops := e.stops[i]
		fmt.Fprintf(&controls, `<label style="display:flex;align-items:center;gap:1em"><span style="min-width:7em">%s</span>`+
			`<input type="range" min="0" max="%d" value="%d" data-stops="%s" style="width:24em"><output>%v</output></label>`,
			escape(s.Label), len(stops)-1, slices.Index(stops, s.Value), strings.Trim(fmt.Sprint(stops), "[]"), s.Value)
	}
	controls.WriteString(`<button type="button">Done</button>`)
	// Strings always encode, and with their < escaped they cannot end the script.
	arguments, _ := json.Marshal([]string{e.id, os.Getenv(protocol.GONB_JUPYTER_KERNEL_ID_ENV), controls.String()})
	return block{html: fmt.Sprintf(`<div id="%s" class="optcert-sliders">%s</div><style>%s</style><script>(%s)(...%s)</script>`,
		e.id, invitation().html, greying, pageScript, arguments)}
}

// greying applies to the outputs below sliders that are ahead of them, or have stopped.
const greying = `.jp-OutputArea-child:has(.optcert-sliders:is([data-state=behind], [data-state=stopped])) ~ * ` +
	`{ filter: grayscale(1); opacity: 0.5; transition: opacity 0.3s }`
