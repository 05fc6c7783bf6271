package access

import (
	"sync"
	"time"

	"github.com/pgreactive/pgreactive/engine/fault"
)

// quotas counts what each non-admin user takes on this replica.
type quotas struct {
	maxResults, maxCalls int
	linger               time.Duration

	mutex sync.Mutex
	users map[string]*usage
}

type usage struct {
	calls   [2]int // by CallKind
	results map[resultKey]*heldResult
}

type resultKey struct {
	queryID, binding string
}

// heldResult counts for as long as the engine keeps the result, or Fetch in a loop would make results without bound.
type heldResult struct {
	key     resultKey
	readers int
	until   time.Time
	timer   *time.Timer
}

func newQuotas(config Config, linger time.Duration) *quotas {
	return &quotas{maxResults: config.MaxUserResults, maxCalls: config.MaxUserStreams, linger: linger, users: map[string]*usage{}}
}

func (q *quotas) beginCall(subject string, kind CallKind) error {
	q.mutex.Lock()
	defer q.mutex.Unlock()
	user := q.users[subject]
	if user == nil {
		user = &usage{results: map[resultKey]*heldResult{}}
		q.users[subject] = user
	}
	if user.calls[kind] >= q.maxCalls {
		name := [...]string{Streaming: "streams", Once: "calls of Fetch and Sync"}[kind]
		return Refuse(fault.LimitReached, "this user has %d open %s, which is the limit (--max-user-streams): close one", q.maxCalls, name)
	}
	user.calls[kind]++
	return nil
}

func (q *quotas) endCall(subject string, kind CallKind) {
	q.mutex.Lock()
	defer q.mutex.Unlock()
	q.users[subject].calls[kind]--
	q.forgetIfIdle(subject)
}

// hold must come between beginCall and endCall.
func (q *quotas) hold(subject string, key resultKey) (*heldResult, error) {
	q.mutex.Lock()
	defer q.mutex.Unlock()
	results := q.users[subject].results
	held := results[key]
	if held == nil {
		if len(results) >= q.maxResults {
			return nil, Refuse(fault.LimitReached, "this user has %d live results, which is the limit (--max-user-results): "+
				"a result stops counting %s after its last use", q.maxResults, q.linger)
		}
		held = &heldResult{key: key}
		results[key] = held
	}
	held.readers++
	return held, nil
}

func (q *quotas) release(subject string, held *heldResult, lingers bool) {
	q.mutex.Lock()
	defer q.mutex.Unlock()
	held.readers--
	if lingers {
		held.until = time.Now().Add(q.linger)
		if held.timer != nil {
			held.timer.Stop()
		}
		held.timer = time.AfterFunc(q.linger, func() {
			q.mutex.Lock()
			defer q.mutex.Unlock()
			q.dropIfUnused(subject, held)
		})
	}
	q.dropIfUnused(subject, held)
}

func (q *quotas) dropIfUnused(subject string, held *heldResult) {
	if user := q.users[subject]; user != nil && user.results[held.key] == held && held.readers == 0 && !time.Now().Before(held.until) {
		delete(user.results, held.key)
		q.forgetIfIdle(subject)
	}
}

func (q *quotas) forgetIfIdle(subject string) {
	if user := q.users[subject]; user.calls == [2]int{} && len(user.results) == 0 {
		delete(q.users, subject)
	}
}
