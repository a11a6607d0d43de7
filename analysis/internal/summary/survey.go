package summary

import "github.com/pqlab/pqlab/results"

// What a client got in a survey, if not a group.
const (
	Refused  = "refused"
	NoAnswer = "unknown"
)

// SurveyRow is what one client got for one name on one listener, as the change went on.
type SurveyRow struct {
	Listener string `json:"listener"`
	Name     string `json:"name"`
	Client   string `json:"client"`
	// Before is production's answer today. Between is that of the decision's from, if
	// production must first be changed to it.
	Before  string `json:"before"`
	Between string `json:"between,omitempty"`
	After   string `json:"after"`
	// LockedOut says that the client was served, and later refused.
	LockedOut bool `json:"locked_out,omitempty"`
	// Only a twin's survey notes the certificates, and the Upstream that ended TLS if the server did not.
	CertificateBefore results.Certificate `json:"certificate_before,omitzero"`
	CertificateAfter  results.Certificate `json:"certificate_after,omitzero"`
	Upstream          string              `json:"upstream,omitempty"`
}
