package summary

// Claim is a published finding beside this study's. Its strings are plain text.
type Claim struct {
	Finding   string `json:"finding"`
	Published string `json:"published"`
	// Measured is empty if this study has no such figure. It may be set although
	// the claim is NotMeasured: Note then says why the figure is not judged.
	Measured  string `json:"measured"`
	Judgement string `json:"judgement"`
	Rule      string `json:"rule"`
	Note      string `json:"note"`
}

// The values of Claim.Judgement.
const (
	Reproduced  = "reproduced"
	Differs     = "differs"
	NotMeasured = "not measured"
)
