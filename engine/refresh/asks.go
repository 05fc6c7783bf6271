package refresh

import (
	"context"
	"encoding/json"
	"slices"
	"time"

	"go.uber.org/zap"

	"github.com/pgreactive/pgreactive/engine/fault"
	"github.com/pgreactive/pgreactive/engine/feed"
	"github.com/pgreactive/pgreactive/engine/pg"
	"github.com/pgreactive/pgreactive/engine/store"
)

// Patience is how long a request waits for a lock before it fails with TABLE_BUSY.
const Patience = 5 * time.Second

// ask is a request that is waiting for its answer.
type ask struct {
	store.Request
	// deliver is nil for another replica's, which is answered by an event.
	deliver func(store.Reply)
	// tick saw every commit that came before the request.
	tick       int64
	since      time.Time
	subscriber *subscriber
	output     *output
	refusal    *fault.Error
}

// Ask hands over a request of this replica's. If the term ends first, deliver is never called.
func (l *Leader) Ask(request store.Request, deliver func(store.Reply)) {
	l.inbox.Lock()
	l.inbox.asks = append(l.inbox.asks, &ask{Request: request, deliver: deliver})
	l.inbox.Unlock()
	l.waiter.Wake()
}

func (a *ask) view() *view {
	if a.output == nil {
		return nil
	}
	return a.output.view
}

// receive acts on the messages in the log, and on this replica's requests.
func (l *Leader) receive(ctx context.Context, messages []string, asks []*ask, t *transaction) error {
	var defined []string
	for _, text := range messages {
		var message store.Message
		switch err := json.Unmarshal([]byte(text), &message); {
		case err != nil:
			l.Logger.Warn("ignoring a malformed message in pgr.changes", zap.Int("bytes", len(text)))
		case message.Defined != nil:
			defined = append(defined, *message.Defined)
		case message.Request != nil:
			asks = append(asks, &ask{Request: *message.Request})
			l.upkeep.followerSeen = time.Now()
		default:
			l.Feed.Touch(message.Used...)
			l.upkeep.followerSeen = time.Now()
		}
	}
	if len(defined) > 0 {
		if err := l.define(ctx, defined); err != nil {
			return err
		}
	}
	for _, a := range asks {
		l.take(a, t)
	}
	l.asks, t.asks = append(l.asks, asks...), asks
	return nil
}

// take sets going whatever a request needs.
func (l *Leader) take(a *ask, t *transaction) {
	a.tick, a.since = l.ticks, time.Now()
	s := l.subscribers[a.QueryID]
	if s == nil || (a.Version != 0 && a.Version != s.Version) {
		return
	}
	if a.subscriber = s; s.shape == nil {
		return
	}
	if s.shape.valid {
		t.check(s.shape).thorough = true
	} else {
		l.compile(s.shape)
	}
	if a.Version == 0 {
		return
	}
	if a.output = s.outputs[a.Binding.Key()]; a.output == nil {
		if l.results >= l.MaxResults {
			a.refusal = TooManyResults(l.MaxResults)
			return
		}
		a.output = l.addOutput(s, a.Binding)
		l.attach(a.output)
	}
	l.Feed.Touch(a.output.Gen)
	if v := a.view(); s.shape.valid && (v.failure != nil || (l.polled(s.shape) && !s.shape.key.Notify)) {
		l.rerun(v)
	}
}

// TooManyResults is the refusal of one result more than the limit.
func TooManyResults(limit int) *fault.Error {
	return fault.New(fault.LimitReached, "the limit of %d live results is reached; unsubscribe from some, or raise --max-results", limit)
}

// answer settles the requests that can be, and returns what delivers this replica's once the events are stored.
func (l *Leader) answer() (deliveries []func()) {
	var unopened []*output
	l.asks = slices.DeleteFunc(l.asks, func(a *ask) bool {
		reply, settled := l.replyTo(a)
		if !settled {
			return false
		}
		if reply.Token = a.Token; a.deliver != nil {
			deliveries = append(deliveries, func() { a.deliver(reply) })
		} else {
			l.emit(store.Event{Kind: store.Replied, Reply: &reply})
		}
		if reply.Error != nil && a.output != nil && a.output.Gen == 0 && a.subscriber.IsTemplate() {
			unopened = append(unopened, a.output)
		}
		return true
	})
	for _, o := range unopened { // a refused call leaves nothing behind
		if o.view != nil {
			l.dropOutput(o, string(feed.HistoryLost))
		}
	}
	return deliveries
}

func (l *Leader) replyTo(a *ask) (reply store.Reply, settled bool) {
	s, v := a.subscriber, a.view()
	failing := func(failure *fault.Error) (store.Reply, bool) {
		return store.Reply{Error: failure}, failure != nil && (!pg.Transient(failure) || time.Since(a.since) > Patience)
	}
	switch {
	case a.refusal != nil:
		return failing(a.refusal)
	case s == nil || l.subscribers[a.QueryID] != s:
		return reply, true
	case s.shape == nil:
		return failing(s.Error)
	case !s.shape.valid && s.shape.failure != nil && pg.Transient(s.shape.failure):
		return failing(s.shape.failure)
	case !s.shape.valid && s.shape.compiling:
		return reply, false
	case !s.shape.valid:
		return failing(s.Error)
	case v == nil:
		return reply, true
	case a.output.Gen != 0 && v.ready && (v.live() || v.reflects >= a.tick):
		return store.Reply{Gen: a.output.Gen, Seq: a.output.Seq}, true
	case v.failure != nil && (pg.Transient(v.failure) || v.reflects >= a.tick || time.Until(v.notBefore) > time.Second):
		return failing(v.failure)
	}
	return reply, false
}
