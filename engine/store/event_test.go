package store

import (
	"reflect"
	"testing"

	"github.com/pgreactive/pgreactive/engine/result"
)

func FuzzDeltaSurvivesStorage(f *testing.F) {
	f.Add("a\tb\nc", uint32(7))
	f.Add("", uint32(0))
	f.Fuzz(func(t *testing.T, value string, position uint32) {
		_ = parseLines(value, &result.Delta{}) // any text is an error or rows, never a panic
		row := result.Row(result.AppendCell(nil, append([]byte{}, value...)))
		event := Event{Kind: Delta, Delta: result.Delta{
			Deleted: []result.Row{row}, DeletedAt: []uint32{position}, Inserted: []result.Row{"", row}, InsertedAt: []uint32{0, position},
		}}
		body, _ := event.body()
		read := Event{Kind: Delta}
		if err := read.setBody([]byte(body)); err != nil || !reflect.DeepEqual(read, event) {
			t.Fatalf("%q gives %+v, %v", body, read.Delta, err)
		}
	})
}
