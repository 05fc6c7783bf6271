package capture

import (
	"slices"
	"strings"
	"testing"

	"github.com/pgreactive/pgreactive/engine/result"
)

func TestParseRecords(t *testing.T) {
	rows, err := parseRecords([]byte(`(1,"a ""b"" \\",)()("","),(")`))
	if want := []result.Row{"1\ta \"b\" \\s\t\\N", `\N`, "\t),("}; err != nil || !slices.Equal(rows, want) {
		t.Fatalf("got %q, %v; want %q", rows, err, want)
	}
}

func FuzzParseRecords(f *testing.F) {
	f.Add(`a,"b\`)
	f.Add("(\t)")
	f.Fuzz(func(t *testing.T, value string) {
		_, _ = parseRecords([]byte(value)) // any text is an error or rows, never a panic
		quoted := `("` + strings.NewReplacer(`"`, `""`, `\`, `\\`).Replace(value) + `",)`
		rows, err := parseRecords([]byte(quoted + quoted))
		if err != nil || len(rows) != 2 || rows[1].Cell(0).Text() != value || rows[1].Cell(1) != result.Null {
			t.Fatalf("%s gives %q, %v", quoted, rows, err)
		}
	})
}
