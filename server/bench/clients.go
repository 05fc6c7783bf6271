package main

import (
	"encoding/json"
	"os"
	"os/exec"
)

// benchClients runs each client's own benchmark, from the root of the repository.
func benchClients(l *lab) {
	l.shop(100_000)
	s := l.serve()
	s.subscribe("q", filterQuery)
	for _, client := range [][2]string{{"go", "Go"}, {"typescript", "TypeScript"}, {"python", "Python"}} {
		command := exec.Command("make", "-s", "--no-print-directory", "bench-client-"+client[0])
		command.Env = append(os.Environ(), "PGREACTIVE_ADDRESS="+s.GRPC, "PGREACTIVE_HTTP_URL=http://"+s.HTTP, "PGREACTIVE_QUERY_ID=q")
		command.Stderr = os.Stderr
		var times struct {
			Stub   float64 `json:"stub_load_ms"`
			Client float64 `json:"client_load_ms"`
			Apply  float64 `json:"apply_ms"`
		}
		check(json.Unmarshal(must(command.Output()), &times))
		report(client[1]+" client: load 100K rows", figure(times.Client)+" ms", "bare stub "+figure(times.Stub)+" ms", atMost(times.Client/times.Stub, 2, "x"))
		report(client[1]+" client: apply one delta to them", "", "", atMost(times.Apply*1000, 1000, " µs"))
	}
}
