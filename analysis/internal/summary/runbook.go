package summary

// Section is one part of the runbook. Its strings are plain text.
type Section struct {
	Title string `json:"title"`
	Items []Item `json:"items"`
}

// Item is one instruction, check or warning, in the order to follow.
type Item struct {
	Text string `json:"text"`
	// Command is for a shell, and may be empty.
	Command string `json:"command"`
	// Evidence is what this study saw, and may be empty.
	Evidence string `json:"evidence"`
	// Rehearsed is set only if this study saw what Text says.
	Rehearsed bool `json:"rehearsed"`
}
