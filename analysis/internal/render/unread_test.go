package render

import (
	"os"
	"path/filepath"
	"strings"
	"testing"
)

func TestAnUnreadRunIsNotSaidToBeFreeOfErrors(t *testing.T) {
	dir := write(t, swapExperiment)
	files, err := filepath.Glob(filepath.Join(dir, "runs", "*", "requests*"))
	if err != nil || len(files) < 2 {
		t.Fatalf("found %v: %v", files, err)
	}
	if err := os.Remove(files[0]); err != nil {
		t.Fatal(err)
	}
	s := derive(t, dir)
	a := allAnswers(s)[0]
	details := strings.Join(a.Details, " ")
	contains(t, a.Headline+details, "runs that could be judged", "1 run whose records could not be read")
	if strings.Contains(details, "with 0 errors") {
		t.Error(details)
	}
	contains(t, runbookMarkdown(s), "Not recommended", "before you rely on it.\n", "could not be judged. The records of run")
}
