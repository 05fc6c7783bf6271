package refresh

import (
	"time"

	"github.com/pgreactive/pgreactive/engine/pg"
)

const (
	// keyTime is about what refreshing one slice costs when an index finds it.
	keyTime = 4 * time.Microsecond
	// All results wait while a statement of a tick runs, so its time is bounded.
	minTimeout = 50 * time.Millisecond
	maxTimeout = 150 * time.Millisecond
)

// budget makes a refresh that is dearer than a re-run, or that holds up other results, give way to a re-run.
type budget struct {
	// warm is true once a refresh has succeeded, so that its statements are planned.
	warm bool
	// A view may refresh fewer than tooMany changed rows in a tick, until the given time.
	tooMany  int
	until    time.Time
	timeouts int
}

func (b *budget) allows(w *work) bool {
	if len(w.touches) >= b.tooMany && time.Now().Before(b.until) {
		return false
	}
	return len(w.touches) < 2*maxKeys || time.Duration(len(w.touches))*keyTime < w.view.runTime
}

func (b *budget) timeout(of *batch) time.Duration {
	if !b.warm {
		return maxTimeout
	}
	return min(max(2*of.shape.runTime*time.Duration(len(of.works)), minTimeout), maxTimeout)
}

func (b *budget) learn(from *batch) {
	if from.err == nil {
		b.warm, b.timeouts = true, 0
	} else if pg.Code(from.err) == pg.QueryCanceled {
		// One timeout may be the machine's fault.
		b.tooMany, b.until = from.widest/2, time.Now().Add(time.Duration(b.timeouts*b.timeouts)*time.Second)
		b.timeouts = min(b.timeouts+1, 8)
	}
}
