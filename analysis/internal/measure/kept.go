package measure

import "github.com/pqlab/pqlab/results"

// Kept says what became of the requests that ended between one step's start and
// the next one's, in a run where some client keeps its connections.
type Kept struct {
	// Step counts the run's steps from 1; 0 is the time before the first.
	Step int `json:"step"`
	// Sent counts the requests that were first sent on a kept connection.
	Sent int `json:"sent"`
	// ClosedWithNotice counts the connections that the server closed with notice, in an
	// answer. Retried counts those that a request found closed, and was repeated.
	ClosedWithNotice int `json:"dismissed"`
	Retried          int `json:"retried"`
	// Every error is in one of these: a repeat that failed too, a failure on a
	// kept connection that could not be repeated, or one of a new connection.
	RetryFailed int `json:"retry_failed"`
	KeptFailed  int `json:"kept_failed"`
	NewFailed   int `json:"new_failed"`
}

func blankKept(r *Run) []Kept {
	if len(r.Steps) == 0 || !r.KeepsAlive() {
		return nil
	}
	kept := make([]Kept, len(r.Steps)+1)
	for i := range kept {
		kept[i].Step = i
	}
	return kept
}

// Add pools other's counts into k.
func (k *Kept) Add(other Kept) {
	k.Sent += other.Sent
	k.ClosedWithNotice += other.ClosedWithNotice
	k.Retried += other.Retried
	k.RetryFailed += other.RetryFailed
	k.KeptFailed += other.KeptFailed
	k.NewFailed += other.NewFailed
}

func (k *Kept) count(q *results.Request) {
	if q.Reused || q.Retried {
		k.Sent++
	}
	if q.Dismissed {
		k.ClosedWithNotice++
	}
	if q.Retried {
		k.Retried++
	}
	switch {
	case q.Error == "":
	case q.Retried:
		k.RetryFailed++
	case q.Reused:
		k.KeptFailed++
	default:
		k.NewFailed++
	}
}
