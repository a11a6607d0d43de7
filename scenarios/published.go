package scenarios

import (
	"slices"
	"strings"
)

// Published is what another study reported, for the analysis to set beside its
// own figures. It does not affect the plan or any verdict.
type Published struct {
	Source string `json:"source"`
	// InstanceType is the target's. Without it no absolute figure is judged.
	InstanceType     string `json:"instance_type,omitempty"`
	LoadInstanceType string `json:"load_instance_type,omitempty"`
	OS               string `json:"os,omitempty"`
	// Builds, Arms and Client are that study's. Arms match the matrix's by name.
	Builds   []PublishedBuild `json:"builds"`
	Arms     []Arm            `json:"arms"`
	Client   Client           `json:"client"`
	Findings []Finding        `json:"findings"`
}

// PublishedBuild has the versions that a published study ran.
type PublishedBuild struct {
	Name    string `json:"name"`
	Nginx   string `json:"nginx"`
	OpenSSL string `json:"openssl"`
}

// Finding is one published figure.
type Finding struct {
	Name   string `json:"name"`
	Metric Metric `json:"metric"`
	// Experiments are in order of preference. With none, all runs count.
	Experiments []string `json:"experiments,omitempty"`
	// Arms has one arm for a level, and two for the change from the first to the second.
	Arms []string `json:"arms,omitempty"`
	// Value and Tolerance are in the metric's unit, or in percent for a relative change.
	Value     float64 `json:"value"`
	Tolerance float64 `json:"tolerance"`
	// Relative is set if the figure should be true on any hardware and at any scale.
	Relative bool   `json:"relative"`
	Note     string `json:"note,omitempty"`
	// Requires is what the matrix wrote. RequiredSteps applies the default.
	Requires []Requirement `json:"requires,omitempty"`
	// Unit is UnitMiB for a size that was published in those, and otherwise empty.
	Unit string `json:"unit,omitempty"`
	// NotComparable, if set, says why Metric is not quite the published quantity.
	// The finding is then shown and never judged.
	NotComparable string `json:"not_comparable,omitempty"`
}

// UnitMiB is 2²⁰ bytes, where a metric's own MB is 10⁶.
const UnitMiB = "MiB"

// Requirement names a kind of step that a finding is about.
type Requirement string

// The requirements.
const (
	RequiresReload       Requirement = "reload"
	RequiresSwap         Requirement = "swap"
	RequiresFastRollback Requirement = "fast rollback"
	RequiresLateRollback Requirement = "late rollback"
)

func requirements() []Requirement {
	return []Requirement{RequiresReload, RequiresSwap, RequiresFastRollback, RequiresLateRollback}
}

// RequiredSteps lists the kinds of step that must have been completed under load
// for a count of no errors to support the finding. By default they are those that
// its name mentions.
func (f Finding) RequiredSteps() []Requirement {
	if len(f.Requires) > 0 {
		return f.Requires
	}
	return slices.DeleteFunc(requirements(), func(r Requirement) bool {
		return !strings.Contains(strings.ToLower(f.Name), string(r))
	})
}

// Metric names what a Finding measured. A name ends in its unit.
type Metric string

// The metrics. The manual defines them.
const (
	MetricErrors      Metric = "errors"
	MetricRefused     Metric = "refused_pct"
	MetricOverlapPQ   Metric = "overlap_pq_pct"
	MetricOverlapRise Metric = "overlap_rss_rise_pct"
	MetricCPU         Metric = "cpu_us"
	MetricCeiling     Metric = "implied_ceiling_per_s"
	MetricP50         Metric = "p50_ms"
	MetricWindowP99   Metric = "window_p99_excess_ms"
	MetricRSS         Metric = "rss_mb"
	MetricStartRSS    Metric = "start_rss_mb"
	MetricOverlapRSS  Metric = "overlap_rss_mb"
	MetricPreSwapRSS  Metric = "pre_swap_rss_mb"
	MetricSwapRSS     Metric = "swap_rss_mb"
	MetricSwapRise    Metric = "swap_rss_rise_pct"
	MetricWorkerRSS   Metric = "worker_rss_mb"
	MetricMasterRSS   Metric = "end_master_rss_mb"
	MetricGrowth      Metric = "rss_mb_per_hour"
	MetricBuildTime   Metric = "build_s"
	MetricStripped    Metric = "stripped_mb"
	MetricWithTLS     Metric = "with_tls_mb"
)
