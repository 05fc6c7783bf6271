package refresh

import (
	"sync"
	"time"
)

// idSource draws gens and snapshot ids: even numbers that follow the database's clock.
type idSource struct {
	mutex sync.Mutex
	clock int64
	since time.Time
	last  int64
}

func (s *idSource) next() int64 {
	s.mutex.Lock()
	defer s.mutex.Unlock()
	s.last = max(s.last+2, s.clock+time.Since(s.since).Microseconds()) &^ 1
	return s.last
}
