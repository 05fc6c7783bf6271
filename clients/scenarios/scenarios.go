// Package scenarios is the stage on which every client plays scenarios.json: the real binary on a private PostgreSQL.
package scenarios

import (
	_ "embed"
	"encoding/json"
)

// QueryID names the one subscription of a scenario.
const QueryID = "scenario"

//go:embed scenarios.json
var fileText []byte

// File is scenarios.json. README.md explains its steps.
type File struct {
	ValuesQuery string
	Setup       string
	Scenarios   []struct {
		Name  string
		Steps []Step
	}
}

// Step is one thing to do or to check.
type Step struct {
	Request
	Subscribe *struct {
		Query          string
		Notify, Public bool
		Parameters     []struct{ Name string }
	}
	Watch *struct {
		Arguments                                    map[string]string
		TokenSeconds, DebounceMs, HeartbeatTimeoutMs int
		Refresh                                      bool
	}
	Unsubscribe, Sync, Fetch bool
	Await, Reason            string
	Rows                     []string
	Reloads                  int
}

// Load reads the scenarios.
func Load() (File, error) {
	var file File
	err := json.Unmarshal(fileText, &file)
	return file, err
}
