package summary

// Decision is what a rehearsal says about changing production.
type Decision string

// The decisions.
const (
	Go        Decision = "go"
	NoGo      Decision = "no-go"
	Undecided Decision = "undecided"
)

// Rehearsal is the part of a summary that only a matrix with a decision has.
// Package decision fills it in.
type Rehearsal struct {
	Decision Decision `json:"decision,omitempty"`
	// Headline is the decision and its first ground. Only a rehearsal on a twin has it.
	Headline     string           `json:"decision_headline,omitempty"`
	Checks       []Check          `json:"decision_checks,omitempty"`
	Change       *RehearsedChange `json:"decision_change,omitempty"`
	NotRehearsed []string         `json:"not_rehearsed,omitempty"`
	// Survey has the changed rows first.
	Survey []SurveyRow `json:"survey,omitempty"`
	// DecisionWarnings are the matrix's warnings about production's server.
	DecisionWarnings []ServerWarning `json:"decision_warnings,omitempty"`
	// NotMade has the checks for which a study of an earlier release has no records.
	NotMade []CheckNotMade `json:"checks_not_made,omitempty"`
	// Twin is nil unless the study has a usable record of one.
	Twin *Twin `json:"twin,omitempty"`
}

// Check is one condition of a go.
type Check struct {
	Name  string `json:"name"`
	Limit string `json:"limit"`
	// Measured is empty where there is no figure.
	Measured string      `json:"measured"`
	Result   CheckResult `json:"result"`
	// Evidence names the runs behind the result or, if it is unknown, the cure.
	Evidence string `json:"evidence"`
}

// CheckNotMade is a check, or part of one, that has no bearing on the decision.
type CheckNotMade struct {
	Name   string `json:"name"`
	Reason string `json:"reason"`
}

// CheckResult says how a check came out.
type CheckResult string

// The results of a check.
const (
	Held    CheckResult = "held"
	Failed  CheckResult = "failed"
	Unknown CheckResult = "unknown"
)

// RehearsedChange is what production would have to do.
type RehearsedChange struct {
	From      string `json:"from"`
	To        string `json:"to"`
	FromBuild string `json:"from_build"`
	ToBuild   string `json:"to_build"`
	// Diff has the directives and build flags that differ, each after "- " or "+ ".
	Diff []string `json:"diff"`
}
