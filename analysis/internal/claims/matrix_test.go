package claims

import (
	"strings"
	"testing"

	"github.com/pqlab/pqlab/analysis/internal/summary"
	"github.com/pqlab/pqlab/results"
	"github.com/pqlab/pqlab/scenarios"
)

func TestAClaimIsJudgedByEveryMatch(t *testing.T) {
	at := func(arm string, low, high float64, obstacle string) summary.Measurement {
		return summary.Measurement{
			Name: "cost_delta_pct", Labels: map[string]string{"arm": arm}, Unit: "%", Value: (low + high) / 2, Range: &[2]float64{low, high}, Caveat: obstacle,
		}
	}
	inside, outside, wide, withCaveat := at("A", 10, 20, ""), at("B", 21, 23, ""), at("C", 19, 21, ""), at("D", 30, 32, "it is scaled")
	type all = []summary.Measurement
	for name, c := range map[string]struct {
		measurements all
		edit         func(*scenarios.Claim)
		want, says   string
	}{
		"the ends count":       {all{inside}, nil, summary.Reproduced, "15% (10% to 20%)"},
		"outside":              {all{outside}, nil, summary.Differs, "22%"},
		"astride":              {all{wide}, nil, summary.NotMeasured, "Too wide"},
		"around the band":      {all{at("A", 0, 30, "")}, nil, summary.NotMeasured, "Too wide"},
		"in doubt":             {all{withCaveat}, nil, summary.NotMeasured, "Not judged: it is scaled."},
		"exact":                {all{{Name: "cost_delta_pct", Value: 9}}, nil, summary.Differs, "9"},
		"one of two outside":   {all{inside, outside}, nil, summary.Differs, "22% with arm=B"},
		"one of two wide":      {all{inside, wide}, nil, summary.NotMeasured, "2 measurements match"},
		"one of two doubted":   {all{inside, withCaveat}, nil, summary.NotMeasured, "1 in doubt"},
		"no upper end":         {all{inside, outside}, func(c *scenarios.Claim) { c.Max = nil }, summary.Reproduced, "at least 10%"},
		"no lower end":         {all{at("A", -9, -5, "")}, func(c *scenarios.Claim) { c.Min = nil }, summary.Reproduced, "at most 20%"},
		"narrowed":             {all{inside, outside}, func(c *scenarios.Claim) { c.Where = map[string]string{"arm": "A"} }, summary.Reproduced, "15%"},
		"no such label":        {all{inside}, func(c *scenarios.Claim) { c.Where = map[string]string{"arm": "Z"} }, summary.NotMeasured, "measurement with (arm=A)"},
		"misspelt":             {all{{Name: "errors"}, inside}, func(c *scenarios.Claim) { c.Measurement = "cost_detla_pct" }, summary.NotMeasured, "Similar ones: cost_delta_pct."},
		"stated, outside ours": {all{at("A", 11, 14, "")}, func(c *scenarios.Claim) { c.Value = new(16.0) }, summary.Reproduced, "The stated 16% lies outside"},
		"no direction":         {all{at("A", -1, 3, "")}, func(c *scenarios.Claim) { c.Min, c.Value = new(-5.0), new(2.0) }, summary.NotMeasured, "direction is not confirmed"},
		"no change claimed":    {all{at("A", -1, 3, "")}, func(c *scenarios.Claim) { c.Min = new(-5.0) }, summary.Reproduced, "1%"},
		"nothing measured":     {nil, nil, summary.NotMeasured, "nor any other"},
	} {
		t.Run(name, func(t *testing.T) {
			claim := scenarios.Claim{Text: "It costs little", Measurement: "cost_delta_pct", Min: new(10.0), Max: new(20.0)}
			if c.edit != nil {
				c.edit(&claim)
			}
			got := matrixClaim(&summary.Summary{Study: &results.Study{}, Measurements: c.measurements}, claim)
			if got.Judgement != c.want {
				t.Errorf("got %+v, want %s", got, c.want)
			}
			if text := got.Published + " " + got.Measured + " " + got.Note; !strings.Contains(text, c.says) {
				t.Errorf("no %q in %s", c.says, text)
			}
		})
	}
}
