package scenarios

// Claim is something said about post-quantum TLS, as a range for one of the
// analysis's measurements. It does not affect the plan or any verdict.
type Claim struct {
	Text string `json:"text"`
	// Measurement names the figure. Where has labels that it must have.
	Measurement string            `json:"measurement"`
	Where       map[string]string `json:"where,omitempty"`
	// The claim is true from Min to Max, in the measurement's unit. One may be nil.
	Min *float64 `json:"min,omitempty"`
	Max *float64 `json:"max,omitempty"`
	// Value is the figure that was stated, if Min and Max are a tolerance around one.
	Value *float64 `json:"value,omitempty"`
	Note  string   `json:"note,omitempty"`
	// Required makes the exit status, and a rehearsal's go, depend on the claim.
	Required bool `json:"required,omitempty"`
}
