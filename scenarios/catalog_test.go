package scenarios

import (
	"encoding/json"
	"os"
	"slices"
	"testing"

	"github.com/pqlab/pqlab/scenarios/catalog"
)

func TestEveryCatalogEntryHasItsSchemaKey(t *testing.T) {
	var schema struct {
		Definitions struct {
			Build                 struct{ Properties map[string]json.RawMessage }
			ServerKey, LibraryKey struct{ OneOf []struct{ Required []string } }
		}
	}
	data, err := os.ReadFile("../docs/matrix.schema.json")
	if err == nil {
		err = json.Unmarshal(data, &schema)
	}
	if err != nil {
		t.Fatal(err)
	}
	d := schema.Definitions
	check := func(names []string, choices []struct{ Required []string }) {
		for _, name := range names {
			listed := slices.ContainsFunc(choices, func(c struct{ Required []string }) bool { return slices.Contains(c.Required, name) })
			if d.Build.Properties[name] == nil || !listed {
				t.Errorf("%s must be a property of build, and a choice in serverKey or libraryKey", name)
			}
		}
	}
	check(each(catalog.Servers(), catalog.Server.Name), d.ServerKey.OneOf)
	check(each(catalog.Libraries(), catalog.Library.Name), d.LibraryKey.OneOf)
}
