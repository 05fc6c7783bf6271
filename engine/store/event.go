// Package store keeps definitions, events and snapshots in the pgr schema, and decides which replica leads.
package store

import (
	"encoding/json"
	"errors"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/pgreactive/pgreactive/engine/fault"
	"github.com/pgreactive/pgreactive/engine/result"
	"github.com/pgreactive/pgreactive/engine/subscription"
)

// Kind is what an event records.
type Kind string

// The kinds. Every replica applies the same events in the same order, and so holds the same state.
const (
	// Described gives a subscription's definition and description. Its gen is the negated version.
	Described Kind = "described"
	// Snapshot starts a history, restarts it after too large a change, or, at the same seq, is a checkpoint.
	Snapshot    Kind = "snapshot"
	Delta       Kind = "delta"
	Invalidated Kind = "invalidated"
	// Health says that a result fails, lags, or is well again.
	Health Kind = "status"
	// Idle says since when nobody has used a template's result, or that somebody has again. The next leader goes on counting.
	Idle Kind = "idle"
	// Dropped ends a history or a subscription.
	Dropped Kind = "dropped"
	// Replied answers another replica's request.
	Replied Kind = "replied"
)

// Event is one thing that the leader published. The tagged fields are its body, unless it is a delta.
type Event struct {
	ID   int64 `json:"-"`
	Kind Kind  `json:"-"`
	Gen  int64 `json:"-"`
	Seq  int64 `json:"-"`

	Delta result.Delta `json:"-"`
	// SnapshotID is where Rows are stored.
	SnapshotID int64        `json:"-"`
	Rows       []result.Row `json:"-"`
	// Staged is true if Rows are stored already.
	Staged bool `json:"-"`

	Subscription *subscription.Subscription `json:"subscription,omitempty"`
	Head         *Head                      `json:"head,omitempty"`
	Status       Status                     `json:"status,omitzero"`
	Since        time.Time                  `json:"since,omitzero"`
	// Cause is why a history was dropped or restarted, by the name that streams give it.
	Cause string `json:"cause,omitempty"`
	Reply *Reply `json:"reply,omitempty"`
}

// Head says whose history a gen is.
type Head struct {
	QueryID string               `json:"query_id"`
	Version int64                `json:"version"`
	Binding subscription.Binding `json:"binding"`
	Columns []result.Column      `json:"columns"`
	Ordered bool                 `json:"ordered"`
	// Withheld is true if only their bypassing of row security keeps the rows from users.
	Withheld bool `json:"withheld,omitempty"`
	// OffChannel is true if row security keeps them off the channel.
	OffChannel bool `json:"off_channel,omitempty"`
}

// Continues reports whether a delta can lead from an earlier head's rows to this one's.
// Deltas name old rows, so a history ends when a migration changes who may see it.
func (h *Head) Continues(earlier *Head) bool {
	return earlier != nil && earlier.Ordered == h.Ordered && slices.Equal(earlier.Columns, h.Columns) &&
		earlier.Withheld == h.Withheld && earlier.OffChannel == h.OffChannel
}

// Status is the health of a result. The zero value is healthy.
type Status struct {
	Error *fault.Error `json:"error,omitempty"`
	// Behind is when a result that lags was last known to be current.
	Behind time.Time `json:"behind,omitzero"`
}

func (e *Event) body() (string, error) {
	if e.Kind != Delta {
		body, err := json.Marshal(e)
		return string(body), err
	}
	lines := appendLines(nil, '-', e.Delta.Deleted, e.Delta.DeletedAt)
	return string(appendLines(lines, '+', e.Delta.Inserted, e.Delta.InsertedAt)), nil
}

func (e *Event) setBody(body []byte) error {
	if e.Kind != Delta {
		return json.Unmarshal(body, e)
	}
	return parseLines(string(body), &e.Delta)
}

// appendLines writes rows in the form that pgr.replay reads. A snapshot is a delta from nothing.
func appendLines(lines []byte, sign byte, rows []result.Row, positions []uint32) []byte {
	for i, row := range rows {
		if len(lines) > 0 {
			lines = append(lines, '\n')
		}
		if lines = append(lines, sign); positions != nil {
			lines = strconv.AppendUint(lines, uint64(positions[i]), 10)
		}
		lines = append(append(lines, '\t'), row...)
	}
	return lines
}

var errLine = errors.New("the pgr schema holds a malformed row")

func parseLines(lines string, delta *result.Delta) error {
	for lines != "" {
		var line string
		line, lines, _ = strings.Cut(lines, "\n")
		prefix, row, found := strings.Cut(line, "\t")
		if !found || prefix == "" {
			return errLine
		}
		rows, positions := &delta.Inserted, &delta.InsertedAt
		if prefix[0] == '-' {
			rows, positions = &delta.Deleted, &delta.DeletedAt
		}
		if *rows = append(*rows, result.Row(row)); len(prefix) > 1 {
			position, err := strconv.ParseUint(prefix[1:], 10, 32)
			if err != nil {
				return errLine
			}
			*positions = append(*positions, uint32(position))
		}
	}
	return nil
}
