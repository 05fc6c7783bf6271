package refresh

import (
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/promauto"

	"github.com/pgreactive/pgreactive/engine/subscription"
)

// Metrics are the leader's. They outlive its terms.
type Metrics struct {
	refreshTime  [subscription.Poll + 1]prometheus.Observer
	logBytes     prometheus.Gauge
	auditRepairs prometheus.Counter
}

// NewMetrics registers them, unless the registry is nil.
func NewMetrics(registry prometheus.Registerer) *Metrics {
	with := promauto.With(registry)
	m := &Metrics{
		logBytes: with.NewGauge(prometheus.GaugeOpts{
			Name: "pgreactive_change_log_bytes", Help: "Size of pgr.changes, when this replica last led.",
		}),
		auditRepairs: with.NewCounter(prometheus.CounterOpts{
			Name: "pgreactive_audit_repairs_total", Help: "Results that the audit found wrong and repaired.",
		}),
	}
	refreshTime := with.NewHistogramVec(prometheus.HistogramOpts{
		Name: "pgreactive_refresh_seconds", Help: "Time to bring a batch of results up to date.",
		Buckets: prometheus.ExponentialBuckets(0.00025, 4, 10),
	}, []string{"strategy"})
	for strategy := subscription.Incremental; strategy <= subscription.Poll; strategy++ {
		m.refreshTime[strategy] = refreshTime.WithLabelValues(strategy.String())
	}
	return m
}

func (m *Metrics) observe(strategy subscription.Strategy, took time.Duration) {
	m.refreshTime[strategy].Observe(took.Seconds())
}
