package refresh

import (
	"context"
)

// checkpoint stores a new snapshot of an output, so that its older events can go.
// The view pauses while a large one is stored, because the event must directly follow the state that it holds.
func (l *Leader) checkpoint(o *output) {
	state, found := l.Feed.State(o.Gen)
	v := o.view
	if !found || v == nil || state.Position != o.Position {
		return
	}
	if state.Size <= maxInlineBytes {
		l.publishCheckpoint(o, l.snapshotEvent(o.head, o.Position, state.Rows()))
		return
	}
	if !v.live() || v.job != nil {
		o.wantsCheckpoint = true
		return
	}
	l.lag(v)
	j := l.newJob(v.shape, []*view{v})
	l.spawn(func(ctx context.Context) {
		event := l.snapshotEvent(state.Head, state.Position, state.Rows())
		err := l.stage(ctx, event)
		l.post(func() {
			if err == nil && o.view == v && v.job == j && o.Position == state.Position {
				l.publishCheckpoint(o, event)
				l.outbox.rebases = append(l.outbox.rebases, rebase{o.Position, event.Rows})
			}
			l.release(j)
		})
	})
}
