package refresh

import (
	"context"
	"maps"
	"reflect"
	"slices"

	"github.com/pgreactive/pgreactive/engine/compile"
	"github.com/pgreactive/pgreactive/engine/fault"
	"github.com/pgreactive/pgreactive/engine/feed"
	"github.com/pgreactive/pgreactive/engine/pg"
	"github.com/pgreactive/pgreactive/engine/store"
	"github.com/pgreactive/pgreactive/engine/subscription"
)

// subscriber is one version of a subscription.
type subscriber struct {
	// Subscription is what was last published.
	*subscription.Subscription
	// form is how it is compiled, and literal is how it would be without lifting.
	form, literal compile.Form
	shape         *shape
	// outputs are by the key of the caller's binding.
	outputs map[string]*output
	// seed is the result that pgr.subscribe stored, until it is published.
	seed *store.Stored
}

// output is a result as its callers see it: one history at a time.
type output struct {
	subscriber *subscriber
	binding    subscription.Binding
	view       *view
	// Position has no gen until the first snapshot is published.
	feed.Position
	head   *store.Head
	status store.Status
	// wantsCheckpoint asks the next run to store its rows.
	wantsCheckpoint bool
}

// restore takes over what earlier leaders published, and brings it in line with the definitions.
func (l *Leader) restore(ctx context.Context) error {
	subscriptions, states := l.Feed.Everything()
	for _, published := range subscriptions {
		s := l.admit(published)
		for _, state := range states[s.Version] {
			o := l.addOutput(s, state.Head.Binding)
			o.Position, o.head, o.status = state.Position, state.Head, state.Status
			l.outputs[o.Gen] = o
			l.ids.last = max(l.ids.last, o.Gen)
		}
	}
	return l.define(ctx, nil)
}

// define reads the definitions with the given ids, or all with nil, and acts on those that differ.
func (l *Leader) define(ctx context.Context, ids []string) error {
	definitions, err := store.Definitions(ctx, l.conn, ids)
	if err != nil {
		return err
	}
	if ids == nil {
		l.Compiler.ParseAhead(maps.Values(definitions))
		ids = slices.AppendSeq(slices.Collect(maps.Keys(definitions)), maps.Keys(l.subscribers))
	}
	var unplaced []*subscriber
	var seeded []int64
	for _, id := range slices.Compact(slices.Sorted(slices.Values(ids))) {
		s, definition := l.subscribers[id], definitions[id]
		if s != nil && (definition == nil || definition.Version != s.Version) {
			l.dismiss(s, definition)
			s = nil
		}
		if s == nil && definition != nil {
			// Its old streams must end now. New ones wait for a result, and are admitted again before any row.
			s = l.admit(&subscription.Subscription{Definition: *definition})
			l.emit(store.Event{Kind: store.Described, Gen: -s.Version, Subscription: s.Subscription})
		}
		if s != nil && s.shape == nil {
			if unplaced = append(unplaced, s); s.OnChannel && len(s.outputs) == 0 {
				seeded = append(seeded, s.Version)
			}
		}
	}
	seeds, err := store.LoadSeeds(ctx, l.conn, seeded)
	if err != nil {
		return err
	}
	for _, s := range unplaced {
		s.seed = seeds[s.Version]
		if !s.IsTemplate() && len(s.outputs) == 0 {
			l.addOutput(s, subscription.Binding{})
		}
		if s.form, s.literal, err = l.Compiler.Forms(&s.Definition); err != nil {
			l.describeFailure(s, pg.Fault(err, fault.QueryFailed, ""))
			continue
		}
		l.place(s)
	}
	return nil
}

func (l *Leader) admit(published *subscription.Subscription) *subscriber {
	s := &subscriber{Subscription: published, outputs: map[string]*output{}}
	l.subscribers[s.QueryID] = s
	return s
}

// dismiss ends a subscription that was removed, or replaced by its successor.
func (l *Leader) dismiss(s *subscriber, successor *subscription.Definition) {
	cause, gen := feed.Unsubscribed, l.ids.next()
	if successor != nil {
		cause, gen = string(feed.Replaced), successor.Version
	}
	for _, o := range s.outputs {
		l.dropOutput(o, cause)
	}
	l.unplace(s)
	delete(l.subscribers, s.QueryID)
	l.emit(store.Event{Kind: store.Dropped, Gen: -s.Version, Cause: cause})
	if s.OnChannel {
		l.notify(resubscribedMessage(s.QueryID, gen))
	}
}

func (l *Leader) addOutput(s *subscriber, binding subscription.Binding) *output {
	o := &output{subscriber: s, binding: binding}
	s.outputs[binding.Key()] = o
	l.results++
	return o
}

func (l *Leader) dropOutput(o *output, cause string) {
	l.endHistory(o, cause)
	l.detach(o)
	delete(o.subscriber.outputs, o.binding.Key())
	l.results--
}

// describe publishes a description, if it is news.
func (l *Leader) describe(s *subscriber, description subscription.Description) {
	if reflect.DeepEqual(s.Description, description) {
		return
	}
	s.Subscription = &subscription.Subscription{Definition: s.Definition, Description: description}
	// One that was admitted in this very step needs only one event.
	if last := len(l.outbox.events) - 1; last >= 0 && l.outbox.events[last].Kind == store.Described && l.outbox.events[last].Gen == -s.Version {
		l.outbox.events[last].Subscription = s.Subscription
		return
	}
	l.emit(store.Event{Kind: store.Described, Gen: -s.Version, Subscription: s.Subscription})
}

// describeFailure publishes that a subscription's query cannot be compiled.
func (l *Leader) describeFailure(s *subscriber, failure *fault.Error) {
	if failure.Reason != fault.MissingPrivilege {
		failure = &fault.Error{Reason: fault.QueryFailed, Message: failure.Message, SQLState: failure.SQLState}
	}
	description := s.Description
	description.Error = failure
	l.describe(s, description)
	for _, o := range s.outputs {
		l.publishStatus(o, store.Status{Error: failure})
	}
}
