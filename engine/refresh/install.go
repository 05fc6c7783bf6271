package refresh

import (
	"context"
	"slices"
	"sync"
	"time"

	"github.com/pgreactive/pgreactive/engine/compile"
)

const (
	// installRetry is how long a shape polls before it tries again for its triggers.
	installRetry = time.Second
	// installRest leaves a table to its writers after an attempt has failed.
	installRest = installRetry / 2
)

// installation is the latest attempt to install a table's triggers. Each holds up its writers, so shapes share them.
type installation struct {
	sync.Mutex
	ended  time.Time
	failed bool
}

// prepare compiles a form and has its tables captured. A query whose triggers cannot be had is still good for polling.
func (l *Leader) prepare(ctx context.Context, form, literal compile.Form) (*compile.Query, compile.Form, error) {
	for {
		began := time.Now()
		query, chosen, err := l.Compiler.Choose(ctx, form, literal)
		if err != nil || chosen.Key != form.Key || !query.AwaitsTriggers() {
			return query, chosen, err
		}
		if query, err = l.install(ctx, query, began); query != nil {
			return query, chosen, nil
		} else if err != nil {
			return nil, chosen, err
		}
	}
}

// install returns neither a query nor an error if another shape has changed the triggers since this one looked.
func (l *Leader) install(ctx context.Context, query *compile.Query, looked time.Time) (*compile.Query, error) {
	table := query.Inputs[slices.IndexFunc(query.Inputs, func(input *compile.Input) bool { return !input.Captured() })].Table.OID
	entry, known := l.installations.LoadOrStore(table, &installation{})
	if !known { // tables come and go
		installations := l.installations // the timer must not keep the leader alive
		time.AfterFunc(time.Minute, func() { installations.Delete(table) })
	}
	last, _ := entry.(*installation)
	last.Lock()
	defer last.Unlock()
	switch {
	case last.failed && time.Since(last.ended) < installRest:
		return query, nil
	case !last.failed && last.ended.After(looked):
		return nil, nil
	}
	query, err := l.Compiler.Capture(ctx, query, 0)
	last.ended, last.failed = time.Now(), err != nil
	return query, err
}
