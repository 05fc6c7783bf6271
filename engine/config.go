package engine

import (
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"go.uber.org/zap"
)

// Config is how an engine runs. Start from DefaultConfig.
type Config struct {
	DatabaseURL string
	// PollInterval is how often the engine checks what no trigger sees.
	PollInterval time.Duration
	// NotifyChannel is where subscriptions made from SQL publish.
	NotifyChannel string
	// Audit re-runs results in the background, and repairs any difference.
	Audit bool

	MaxDeltaBytes  int
	MaxRowBytes    int
	MaxResultBytes int
	MaxQueryTime   time.Duration
	MaxResults     int

	// HeartbeatInterval is the longest that a stream stays silent.
	HeartbeatInterval time.Duration
	// StaleAfter ends the streams of a result that has not been known current for so long.
	StaleAfter time.Duration
	// ResultLinger is how long a template's result outlives its last caller.
	ResultLinger time.Duration

	Logger *zap.Logger
	// Metrics receives the engine's collectors; nil for none.
	Metrics prometheus.Registerer
}

// DefaultConfig returns the documented defaults.
func DefaultConfig() Config {
	return Config{
		PollInterval:      time.Second,
		NotifyChannel:     "pgr",
		Audit:             true,
		MaxDeltaBytes:     1 << 20,
		MaxRowBytes:       3 << 20,
		MaxResultBytes:    256 << 20,
		MaxQueryTime:      30 * time.Second,
		MaxResults:        100_000,
		HeartbeatInterval: 15 * time.Second,
		StaleAfter:        time.Minute,
		ResultLinger:      time.Minute,
		Logger:            zap.NewNop(),
	}
}
