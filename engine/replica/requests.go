package replica

import (
	"context"
	"crypto/rand"
	"sync"
	"time"

	"github.com/pgreactive/pgreactive/engine/refresh"
	"github.com/pgreactive/pgreactive/engine/store"
)

// resendPause follows a failure to send.
const resendPause = 200 * time.Millisecond

// requests are those of this replica's callers that the leader has not answered. They outlive any one leader.
type requests struct {
	mutex   sync.Mutex
	pending map[string]*pending
	// leader is set while this replica leads.
	leader *refresh.Leader
	// queue is what must be sent to another leader. Unsent wakes the sender.
	queue  []store.Message
	unsent chan struct{}
}

type pending struct {
	request store.Request
	// reply is closed if failure is set.
	reply   chan store.Reply
	failure error
}

// Ask has the leader answer a request. When it returns, the feed has reached the reply's position.
func (r *Replica) Ask(ctx context.Context, request store.Request) (store.Reply, error) {
	request.Token = rand.Text()
	p, q := &pending{request: request, reply: make(chan store.Reply, 1)}, &r.requests
	q.mutex.Lock()
	q.pending[request.Token] = p
	q.send(p)
	q.mutex.Unlock()
	select {
	case reply := <-p.reply:
		return reply, p.failure
	case <-ctx.Done():
		q.deliver(store.Reply{Token: request.Token})
		return store.Reply{}, context.Cause(ctx)
	}
}

func (q *requests) send(p *pending) {
	if q.leader != nil {
		q.leader.Ask(p.request, q.deliver)
		return
	}
	q.queue = append(q.queue, store.Message{Request: &p.request})
	q.wakeSender()
}

func (q *requests) wakeSender() {
	select {
	case q.unsent <- struct{}{}:
	default:
	}
}

func (q *requests) deliver(reply store.Reply) {
	q.mutex.Lock()
	defer q.mutex.Unlock()
	if p := q.pending[reply.Token]; p != nil {
		delete(q.pending, reply.Token)
		p.reply <- reply
	}
}

// fail ends all pending requests, so that their callers can try a replica that is in touch with the database.
func (q *requests) fail(failure error) {
	q.mutex.Lock()
	defer q.mutex.Unlock()
	for _, p := range q.pending {
		p.failure = failure
		close(p.reply)
	}
	clear(q.pending)
}

// redirect sends all pending requests again: to the given leader, or through the database.
func (q *requests) redirect(leader *refresh.Leader) {
	q.mutex.Lock()
	defer q.mutex.Unlock()
	q.leader, q.queue = leader, nil
	for _, p := range q.pending {
		q.send(p)
	}
	if leader == nil {
		q.queue = append(q.queue, store.Message{Used: []int64{}}) // so that a new leader knows at once that it has followers
		q.wakeSender()
	}
}

// sendRequests writes a follower's requests to the log, many in one statement, and renews its lease.
func (r *Replica) sendRequests(ctx context.Context) {
	q, leased := &r.requests, time.Now()
	for leases := time.Tick(refresh.LeaseInterval); ; {
		var messages []store.Message
		select {
		case <-ctx.Done():
			return
		case now := <-leases:
			messages, leased = append(messages, store.Message{Used: r.env.Feed.Used(leased)}), now
		case <-q.unsent:
		}
		if !r.Ready() || r.Leading() { // either way, redirect will be called
			continue
		}
		q.mutex.Lock()
		messages, q.queue = append(messages, q.queue...), nil
		q.mutex.Unlock()
		if len(messages) > 0 && store.Tell(ctx, r.env.Runner.Control, messages) != nil {
			q.mutex.Lock()
			for _, message := range messages {
				if message.Request != nil && q.pending[message.Request.Token] != nil && q.leader == nil {
					q.queue = append(q.queue, message)
				}
			}
			q.mutex.Unlock()
			time.AfterFunc(resendPause, q.wakeSender)
		}
	}
}
