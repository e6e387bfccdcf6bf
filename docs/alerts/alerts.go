// Package alerts gives hookctl the manual's alerts, so that charts need no copy of them.
package alerts

import _ "embed"

// Rules is a rule file for Prometheus.
//
//go:embed alerts.yaml
var Rules string
