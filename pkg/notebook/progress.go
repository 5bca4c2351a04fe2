package notebook

import (
	"fmt"
	"os"
	"sync"
	"time"
)

// Progress returns a function for the Progress field of a settings struct. It
// draws one bar, updates it in place, and removes it when the work is done.
// Outside a notebook it prints a line every few seconds, on standard error.
//
// Short work shows nothing. The function is safe for concurrent use, and can
// serve one job after another.
func Progress(label string) func(done, total int) {
	b := &bar{screen: currentScreen(), label: label, id: newID(), interval: 200 * time.Millisecond, now: time.Now}
	if !b.screen.rich() {
		b.screen, b.interval = terminal{os.Stderr}, 5*time.Second
	}
	return b.update
}

type bar struct {
	screen    screen
	label, id string
	interval  time.Duration
	now       func() time.Time

	mu sync.Mutex
	// last is when the bar was drawn or the job began, and zero between jobs.
	last    time.Time
	visible bool
}

func (b *bar) update(done, total int) {
	b.mu.Lock()
	defer b.mu.Unlock()
	switch now := b.now(); {
	case total > 0 && done >= total:
		if b.visible {
			b.screen.put(b.id, block{})
			b.screen.flush()
		}
		b.last, b.visible = time.Time{}, false
	case b.last.IsZero():
		b.last = now
	case now.Sub(b.last) >= b.interval:
		b.last, b.visible = now, true
		// The words repeat the bar, which a sanitized export drops.
		text, gauge := fmt.Sprintf("%s: %d done", b.label, done), "<progress></progress> "
		if total > 0 {
			text = fmt.Sprintf("%s: %d of %d", b.label, done, total)
			gauge = fmt.Sprintf(`<progress value="%d" max="%d"></progress> `, done, total)
		}
		b.screen.put(b.id, block{text: text, html: gauge + escape(text)})
	}
}
