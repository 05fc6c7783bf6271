package pgreactive_test

import (
	"database/sql"
	"encoding/json"
	"math"
	"math/big"
	"strings"
	"testing"
	"time"

	pgreactive "github.com/pgreactive/pgreactive/clients/go"
	"github.com/pgreactive/pgreactive/clients/scenarios"
)

func fetchValues(t *testing.T) pgreactive.Rows {
	file, err := scenarios.Load()
	check(t, err)
	admin := newPlayer(t).admin
	_, err = admin.Subscribe(deadline(t), &pgreactive.Definition{QueryId: scenarios.QueryID, Query: file.ValuesQuery})
	check(t, err)
	rows, err := admin.Fetch(deadline(t), scenarios.QueryID, nil)
	check(t, err)
	return rows
}

var moment = time.Date(1969, 12, 31, 23, 59, 59, 123456000, time.UTC)

func TestValuesAreNativeAndExact(t *testing.T) {
	row := fetchValues(t).At(0)
	values := row.Values()
	nan, _ := values[5].(float64)
	values[5] = math.IsNaN(nan)
	equal(t, values, []any{
		nil, true, int64(7), int64(9007199254740993), 0.1, true, pgreactive.Numeric("12345678901234567890.1230"), `é"<b>`,
		[]byte{0, 255},
		json.RawMessage(`{"n": 9007199254740993, "x": [0.5]}`), moment, "infinity", "2024-02-29",
		"2024-02-29 01:02:03.000004", "00000000-0000-0000-0000-00000000002a",
		[]any{[]any{int64(1), nil}, []any{int64(3), int64(4)}},
		int64(1), int64(2), int64(3),
	})
	twin, _ := row.Get("twin")
	_, found := row.Get("missing")
	equal(t, []any{twin, found}, []any{int64(1), false})
}

func TestScanningIntoAStruct(t *testing.T) {
	type target struct {
		Nothing            *int
		Yes                bool
		Small              uint8
		Big                int64
		Float              float64
		Exact              big.Rat
		Text               sql.NullString
		Document           struct{ N int64 } `db:"json"`
		Moment, Day, Local time.Time
		Grid               [][]*int
		Skipped            string `db:"-"`
	}
	rows := fetchValues(t)
	got, err := pgreactive.Collect[target](rows)
	check(t, err)
	equal(t, got[0].Exact.FloatString(4), "12345678901234567890.1230")
	got[0].Exact = big.Rat{}
	equal(t, got, []target{{
		Yes: true, Small: 7, Big: 9007199254740993, Float: 0.1, Text: sql.NullString{String: `é"<b>`, Valid: true},
		Document: struct{ N int64 }{9007199254740993}, Moment: moment, Day: time.Date(2024, 2, 29, 0, 0, 0, 0, time.UTC),
		Local: time.Date(2024, 2, 29, 1, 2, 3, 4000, time.UTC), Grid: [][]*int{{new(1), nil}, {new(3), new(4)}},
	}})

	for message, err := range map[string]error{
		`column "nothing": NULL does not fit int`:             rows.At(0).ScanStruct(&struct{ Nothing int }{}),
		`column "big": "9007199254740993" does not fit int32`: rows.At(0).ScanStruct(&struct{ Big int32 }{}),
		`column "never": "infinity" does not fit time.Time`:   rows.At(0).ScanStruct(&struct{ Never time.Time }{}),
		"field Missing":               rows.At(0).ScanStruct(&struct{ Missing int }{}),
		"needs a pointer to a struct": rows.At(0).ScanStruct(target{}),
		"Scan got 1 targets":          rows.At(0).Scan(new(int)),
	} {
		if err == nil || !strings.Contains(err.Error(), message) {
			t.Errorf("got %v, want %s", err, message)
		}
	}
}
