package wire

import (
	"strings"
	"time"
)

// The range of google.protobuf.Timestamp: the years 1 to 9999, in UTC.
const (
	minSeconds = -62135596800
	maxSeconds = 253402300799
)

// parseTimestamp reads PostgreSQL's ISO output, "2024-03-04 05:06:07[.000008]+02[:30[:15]][ BC]".
// time.Parse takes neither BC nor the year 10000, where a zone can put a moment that is in range in UTC.
func parseTimestamp(text string) (seconds int64, nanos int, ok bool) {
	text, beforeChrist := strings.CutSuffix(text, " BC")
	s := scanner{rest: text}
	year, month, day := s.number(), s.after('-'), s.after('-')
	hour, minute, second := s.after(' '), s.after(':'), s.after(':')
	if s.skip('.') {
		before := len(s.rest)
		nanos = s.number()
		for range 9 - (before - len(s.rest)) {
			nanos *= 10
		}
	}
	sign := 1
	if s.skip('-') {
		sign = -1
	} else if !s.skip('+') {
		return 0, 0, false
	}
	offset := s.number() * 3600
	for unit := 60; unit > 0 && s.skip(':'); unit /= 60 {
		offset += s.number() * unit
	}
	if beforeChrist {
		year = 1 - year
	}
	seconds = time.Date(year, time.Month(month), day, hour, minute, second, 0, time.UTC).Unix() - int64(sign*offset)
	return seconds, nanos, !s.failed && s.rest == "" && minSeconds <= seconds && seconds <= maxSeconds
}

type scanner struct {
	rest   string
	failed bool
}

func (s *scanner) skip(mark byte) bool {
	if s.rest == "" || s.rest[0] != mark {
		return false
	}
	s.rest = s.rest[1:]
	return true
}

// number reads 1 to 6 digits.
func (s *scanner) number() (value int) {
	digits := 0
	for ; digits < min(len(s.rest), 6) && s.rest[digits]-'0' <= 9; digits++ {
		value = value*10 + int(s.rest[digits]-'0')
	}
	s.rest, s.failed = s.rest[digits:], s.failed || digits == 0
	return value
}

func (s *scanner) after(mark byte) int {
	s.failed = !s.skip(mark) || s.failed
	return s.number()
}
