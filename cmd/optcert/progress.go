package main

import (
	"fmt"
	"io"
	"os"
	"sync"
	"time"
)

// progress reports long work on standard error: on a terminal in one line that
// is redrawn, and in a log with a new line now and then. Short work prints
// nothing. It is safe for concurrent use.
//
//	bar := a.progress("sweep")
//	settings.Progress = bar.update
//	result, err := work(ctx, settings)
//	bar.clear()
type progress struct {
	w        io.Writer
	label    string
	terminal bool
	interval time.Duration
	now      func() time.Time

	mu          sync.Mutex
	start, last time.Time
	width       int // Of the line that is on the terminal.
}

func (a *app) progress(label string) *progress {
	p := &progress{w: a.stderr, label: label, interval: 10 * time.Second, now: time.Now}
	if f, ok := a.stderr.(*os.File); ok {
		if info, err := f.Stat(); err == nil && info.Mode()&os.ModeCharDevice != 0 {
			p.terminal, p.interval = true, 250*time.Millisecond
		}
	}
	p.start = p.now()
	p.last = p.start
	return p
}

// update reports that done of total units are finished. A total of 0 is unknown.
func (p *progress) update(done, total int) {
	p.mu.Lock()
	defer p.mu.Unlock()
	now := p.now()
	if now.Sub(p.last) < p.interval {
		return
	}
	p.last = now
	elapsed := now.Sub(p.start)
	line := fmt.Sprintf("%s: %d done in %v", p.label, done, elapsed.Round(time.Second))
	if 0 < done && done <= total {
		left := time.Duration(float64(elapsed) * float64(total-done) / float64(done))
		line = fmt.Sprintf("%s: %d of %d, about %v left", p.label, done, total, left.Round(time.Second))
	}
	if !p.terminal {
		fmt.Fprintln(p.w, line)
		return
	}
	p.width = max(p.width, len(line))
	fmt.Fprintf(p.w, "\r%-*s", p.width, line)
}

// clear takes the line off the terminal. Call it before printing anything else.
func (p *progress) clear() {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.width > 0 {
		fmt.Fprintf(p.w, "\r%*s\r", p.width, "")
		p.width = 0
	}
}
