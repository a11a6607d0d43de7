package render

import (
	"cmp"
	"slices"

	"github.com/pqlab/pqlab/analysis/internal/summary"
	"github.com/pqlab/pqlab/analysis/internal/table"
)

// surveyTable is shown with the decision, if it has rows.
func surveyTable(s *summary.Summary) table.Table {
	type row = summary.SurveyRow
	between := ""
	if slices.ContainsFunc(s.Survey, func(r row) bool { return r.Between != "" }) {
		between = "between"
	}
	return table.Fill(table.Table{
		Name: "survey", Title: "Who gets what",
		Note: "The group that each kind of client got, with changed rows first. A client that has a group's name offers only that group.",
	}, s.Survey,
		table.Of("listener", "listener", func(r row) table.Cell { return table.Text(r.Listener) }),
		table.Of("name", "", func(r row) table.Cell { return table.Text(r.Name) }),
		table.Of("", "name", func(r row) table.Cell { return table.Text(cmp.Or(r.Name, "(none)")) }),
		table.Of("client", "client", func(r row) table.Cell { return table.Text(r.Client) }),
		table.Of("before", "before", func(r row) table.Cell { return table.Text(r.Before) }),
		table.Of("between", between, func(r row) table.Cell { return table.Text(r.Between) }),
		table.Of("after", "after", func(r row) table.Cell { return table.Text(r.After) }),
		table.Of("locked_out", "locked out", func(r row) table.Cell { return table.Flag(r.LockedOut) }),
	)
}
