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
	done, total int
	reported    time.Time   // When done was reported.
	width       int         // Of the line that is on the terminal.
	timer       *time.Timer // Set from keepAlive until clear.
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
	p.done, p.total, p.reported = done, total, p.now()
	p.draw()
}

// keepAlive shows the time spent until clear is called, for work that reports seldom or never.
func (p *progress) keepAlive() {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.timer = time.AfterFunc(time.Second, func() {
		p.mu.Lock()
		defer p.mu.Unlock()
		if p.timer != nil {
			p.draw()
			p.timer.Reset(time.Second)
		}
	})
}

func (p *progress) draw() {
	now := p.now()
	if now.Sub(p.last) < p.interval {
		return
	}
	p.last = now
	line := fmt.Sprintf("%s: working for %v", p.label, now.Sub(p.start).Round(time.Second))
	if 0 < p.done && p.done <= p.total {
		perUnit := float64(p.reported.Sub(p.start)) / float64(p.done)
		left := time.Duration(perUnit*float64(p.total-p.done)) - now.Sub(p.reported)
		if left >= time.Second/2 {
			line = fmt.Sprintf("%s: %d of %d, about %v left", p.label, p.done, p.total, left.Round(time.Second))
		} else { // The estimate has run out, so the units are uneven, and it is not repeated.
			line += fmt.Sprintf(", %d of %d done", p.done, p.total)
		}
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
	if p.timer != nil {
		p.timer.Stop()
		p.timer = nil
	}
	if p.width > 0 {
		fmt.Fprintf(p.w, "\r%*s\r", p.width, "")
		p.width = 0
	}
}
