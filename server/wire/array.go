package wire

import (
	"strings"

	"github.com/pgreactive/pgreactive/engine/result"
)

const maxDimensions = 6 // PostgreSQL's own limit

// appendArray appends the content of a Value from an array's output form.
// One that does not start at 1, such as "[0:1]={7,8}", goes as text.
func appendArray(dst []byte, text string, kind result.Kind, delimiter byte) []byte {
	s := arrayScanner{scanner: scanner{rest: text}, kind: kind, delimiter: delimiter}
	if array := s.appendDimension(dst, 1); !s.failed && s.rest == "" {
		return array
	}
	return appendText(dst, valueText, text)
}

type arrayScanner struct {
	scanner
	kind      result.Kind
	delimiter byte
}

func (s *arrayScanner) appendDimension(dst []byte, depth int) []byte {
	s.failed = s.failed || depth > maxDimensions || !s.skip('{')
	dst, arrayStart := begin(dst, valueArray)
	for first := true; !s.failed && !s.skip('}'); first = false {
		s.failed = !first && !s.skip(s.delimiter)
		var start int
		dst, start = begin(dst, listValues)
		dst = end(s.appendElement(dst, depth), start)
	}
	return end(dst, arrayStart)
}

func (s *arrayScanner) appendElement(dst []byte, depth int) []byte {
	if strings.HasPrefix(s.rest, "{") {
		return s.appendDimension(dst, depth+1)
	}
	if s.skip('"') {
		return appendScalar(dst, s.quoted(), s.kind)
	}
	size := 0
	for size < len(s.rest) && s.rest[size] != s.delimiter && s.rest[size] != '}' {
		size++
	}
	element := s.rest[:size]
	s.rest, s.failed = s.rest[size:], s.failed || size == 0
	if element == "NULL" {
		return appendVarint(dst, valueNull, 0)
	}
	return appendScalar(dst, element, s.kind)
}

// quoted reads up to the closing quote. It copies only an element that has escapes.
func (s *arrayScanner) quoted() string {
	var unescaped []byte
	for {
		stop := strings.IndexAny(s.rest, `"\`)
		if stop < 0 || stop == len(s.rest)-1 {
			s.failed = true
			return ""
		}
		plain := s.rest[:stop]
		if s.rest[stop] == '"' {
			s.rest = s.rest[stop+1:]
			return string(unescaped) + plain
		}
		unescaped = append(append(unescaped, plain...), s.rest[stop+1])
		s.rest = s.rest[stop+2:]
	}
}
