package decision_test

import (
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"github.com/pqlab/pqlab/analysis/internal/studytest"
	"github.com/pqlab/pqlab/analysis/internal/summary"
	"github.com/pqlab/pqlab/results"
)

// surveyed changes the survey by lines of "ARM GOT CLIENT...".
func surveyed(lines ...string) func(*results.Study) {
	return func(s *results.Study) {
		for _, line := range lines {
			words := strings.Fields(line)
			studytest.Answer(s, words[0], words[1], words[2:]...)
		}
	}
}

// secondName gives every arm one more name, whose answers the lines change.
func secondName(lines ...string) func(*results.Study) {
	return func(s *results.Study) {
		var first [][]results.SurveyAnswer
		for _, survey := range s.Surveys {
			first = append(first, slices.Clone(survey.Answers))
			for i := range survey.Answers {
				survey.Answers[i].Name = "second.test"
			}
		}
		surveyed(lines...)(s)
		for i := range s.Surveys {
			s.Surveys[i].Answers = append(first[i], s.Surveys[i].Answers...)
		}
	}
}

func TestTheChecksThatRestOnTheSurvey(t *testing.T) {
	mayDrop := func(list string) []string { return []string{"from: A", "from: A, may_drop: " + list} }
	today := []string{
		"  A: {build", "  T: {build: old, groups: [X25519]}\n  A: {build", "from: A", "today: T, from: A",
		"experiments:\n", "experiments:\n  - {name: first, arms: T, rates: 50, steps: [{wait: 1s}, {reload: A}, {wait: 1s}]}\n",
	}
	classicalLoad := []string{"name: change,", "name: change, client: {groups: X25519},"}
	const browsers = "pq-browser split-hello"
	for name, c := range map[string]struct {
		rehearsal
		// want has the results of clients and post_quantum.
		want string
	}{
		"sound":                          {rehearsal{}, "held held"},
		"a lock-out":                     {rehearsal{study: surveyed("B refused nist-only")}, "failed held"},
		"a lock-out in a scaled study":   {rehearsal{study: func(s *results.Study) { s.Plan.TimeScale = 0.5; surveyed("B refused classical")(s) }}, "failed held"},
		"a lock-out on one name":         {rehearsal{study: secondName("B refused classical")}, "failed held"},
		"a further group is lost":        {rehearsal{study: surveyed("A X448 X448")}, "failed held"},
		"a group is lost, and no kind":   {rehearsal{study: surveyed("B P-256 classical", "B refused X25519")}, "failed held"},
		"a client that may be dropped":   {rehearsal{study: surveyed("B refused nist-only P-256"), replace: mayDrop("nist-only")}, "held held"},
		"another client may be dropped":  {rehearsal{study: surveyed("B refused nist-only classical"), replace: mayDrop("nist-only")}, "failed held"},
		"tls1.2 does not excuse a group": {rehearsal{study: surveyed("A X25519 tls1.2", "B refused X25519"), replace: mayDrop("tls1.2")}, "failed held"},
		"served only today":              {rehearsal{study: surveyed("T X25519 tls1.2"), replace: today}, "failed held"},
		"served only on the way":         {rehearsal{study: surveyed("A X25519 tls1.2"), replace: today}, "failed held"},
		"refused only on the way":        {rehearsal{study: surveyed("A refused classical"), replace: today}, "failed held"},
		"a group pauses on the way":      {rehearsal{study: surveyed("T X448 X448", "B X448 X448"), replace: today}, "held held"},

		"unknown before, refused after": {rehearsal{study: surveyed("A unknown tls1.2")}, "unknown held"},
		"served before, unknown after":  {rehearsal{study: surveyed("B unknown classical")}, "unknown held"},
		"unknown before, served after":  {rehearsal{study: surveyed("A unknown classical")}, "held held"},
		"refused before, unknown after": {rehearsal{study: surveyed("B unknown tls1.2")}, "held held"},
		"nobody was served":             {rehearsal{study: surveyed("A refused classical no-share nist-only X25519 P-256 " + browsers)}, "unknown held"},
		"answers are missing":           {rehearsal{study: func(s *results.Study) { s.Surveys[1].Answers = s.Surveys[1].Answers[:1] }}, "unknown unknown"},
		"an arm is missing":             {rehearsal{study: func(s *results.Study) { s.Surveys = s.Surveys[1:] }}, "unknown held"},
		"the survey broke":              {rehearsal{study: func(s *results.Study) { s.Surveys[1] = results.Survey{Arm: "B", Error: "it broke"} }}, "unknown unknown"},
		"not yet surveyed":              {rehearsal{study: func(s *results.Study) { s.Surveys, s.Finished = nil, time.Time{} }}, "unknown unknown"},

		"the browser stays classical":   {rehearsal{study: surveyed("B X25519 " + browsers)}, "held failed"},
		"it does so on one name":        {rehearsal{study: secondName("B X25519 " + browsers)}, "held failed"},
		"a split hello is refused":      {rehearsal{study: surveyed("B refused split-hello")}, "failed failed"},
		"a split hello always was":      {rehearsal{study: surveyed("A refused split-hello", "B refused split-hello")}, "held failed"},
		"the browser times out":         {rehearsal{study: surveyed("B unknown pq-browser")}, "unknown unknown"},
		"a name is not for browsers":    {rehearsal{study: secondName("A refused "+browsers, "B refused "+browsers)}, "held held"},
		"no name is for browsers":       {rehearsal{study: surveyed("A refused "+browsers, "B refused "+browsers)}, "held unknown"},
		"the load's client is old":      {rehearsal{replace: classicalLoad, edit: in("change", classical(0, time.Hour))}, "held held"},
		"the load contradicts a survey": {rehearsal{edit: in("change", classical(0, time.Hour))}, "held failed"},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			s := c.decide(t)
			var got []string
			for _, check := range s.Checks {
				if check.Name == "clients" || check.Name == "post_quantum" {
					got = append(got, string(check.Result))
				}
			}
			if strings.Join(got, " ") != c.want || len(s.NotMade) > 0 {
				t.Errorf("want %s, got %+v, without %v", c.want, s.Checks, s.NotMade)
			}
		})
	}
}

func TestTheSurveyHasLockOutsFirstAndThenChanges(t *testing.T) {
	var got []string
	for _, r := range (rehearsal{study: surveyed("B refused nist-only P-256", "A X448 X448", "B X448 X448")}).decide(t).Survey {
		got = append(got, r.Client+" "+r.Before+" "+r.After+map[bool]string{true: " !"}[r.LockedOut])
	}
	if diff := cmp.Diff([]string{
		"nist-only P-256 refused !",
		"pq-browser X25519 X25519MLKEM768", "split-hello X25519 X25519MLKEM768", "X25519MLKEM768 refused X25519MLKEM768",
		"classical X25519 X25519", "tls1.2 refused refused", "no-share X25519 X25519", "rsa-only refused refused", "X448 X448 X448",
	}, got); diff != "" {
		t.Error(diff)
	}
}

func TestAStudyFromBeforeSurveysKeepsItsDecision(t *testing.T) {
	s := rehearsal{study: func(s *results.Study) { s.Surveys = nil }}.decide(t)
	if s.Decision != summary.Go || !slices.ContainsFunc(s.NotMade, func(c summary.CheckNotMade) bool { return c.Name == "clients" }) {
		t.Errorf("got %s, without %v", s.Decision, s.NotMade)
	}
}
