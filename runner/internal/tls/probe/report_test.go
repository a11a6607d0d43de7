package probe

import (
	"os"
	"reflect"
	"strings"
	"testing"
)

func TestEveryJSONFieldIsDocumented(t *testing.T) {
	page, err := os.ReadFile("../../../../docs/probe.md")
	if err != nil {
		t.Fatal(err)
	}
	for _, record := range []any{Report{}, Host{}, Handshake{}, Sizes{}, Certificate{}} {
		for field := range reflect.TypeOf(record).Fields() {
			name, _, optional := strings.Cut(field.Tag.Get("json"), ",")
			want := "`" + name + "`"
			if optional {
				want += "?"
			}
			if field.IsExported() && !strings.Contains(string(page), want) {
				t.Errorf("docs/probe.md lacks %s, for %T.%s", want, record, field.Name)
			}
		}
	}
}
