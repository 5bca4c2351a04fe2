package mosekbackend

import (
	"context"
	"fmt"
	"io"
	"sync"
	"unsafe"

	"github.com/optcert/optcert/pkg/result"
)

// monitor receives one task's callbacks, which may come from MOSEK's own threads.
// Its address is the handle that MOSEK passes back.
type monitor struct {
	ctx      context.Context
	log      io.Writer
	progress result.Progress
	item     int

	mu         sync.Mutex
	iterations int
	err        error
}

// callbacks are made once, because a process can have only so many and none is ever freed.
// Windows requires a word as the result of each.
var callbacks = sync.OnceValues(func() (progress, stream uintptr) {
	return newCallback(onProgress), newCallback(onStream)
})

func (t *task) watch(m *monitor) {
	progress, stream := callbacks()
	t.check(t.putcallbackfunc(t.handle, progress, m))
	if m.log != nil {
		t.check(t.linkstream(t.handle, t.streamLog, m, stream))
	}
}

// onProgress stops the solve by returning 1. It must not call MOSEK.
func onProgress(_ handle, m *monitor, _ int32, _ *float64, integers *int32, _ *int64) uintptr {
	if m.progress != nil && integers != nil && m.item >= 0 {
		m.guard(func() {
			if done := int(unsafe.Slice(integers, m.item+1)[m.item]); done > m.iterations {
				m.iterations = done
				m.progress(done, 0)
			}
		})
	}
	if m.ctx.Err() != nil || m.failure() != nil {
		return 1
	}
	return 0
}

func onStream(m *monitor, message *byte) uintptr {
	n := 0
	for message != nil && *(*byte)(unsafe.Add(unsafe.Pointer(message), n)) != 0 {
		n++
	}
	line := string(unsafe.Slice(message, n))
	m.guard(func() { fmt.Fprint(m.log, line) })
	return 0
}

// guard runs the caller's code alone, and keeps a panic from unwinding through MOSEK.
func (m *monitor) guard(call func()) {
	m.mu.Lock()
	defer m.mu.Unlock()
	defer func() {
		if cause := recover(); cause != nil {
			m.err = fmt.Errorf("the solve's Progress or Log panicked: %v", cause)
		}
	}()
	call()
}

func (m *monitor) failure() error {
	m.mu.Lock()
	defer m.mu.Unlock()
	return m.err
}
