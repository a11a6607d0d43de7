package scenarios

import (
	"fmt"
	"strings"
	"testing"
)

func TestARunCannotStartOnSyntaxThatItsLibraryLacks(t *testing.T) {
	const refusal = "arms: B, steps: [{swap: {binary: A, config: A, expect: refused}}]"
	for _, c := range []struct{ openssl, arm, experiment, want string }{
		{"distro-3.0", `groups: "?SecP256r1MLKEM768:P-256"`, "arms: A, duration: 1s", `"?" in a list of groups needs OpenSSL 3.3`},
		{"[3.0.20, 3.4.1]", `groups: "X25519/P-256"`, "arms: A, duration: 1s", `"/" in a list of groups needs OpenSSL 3.5`},
		{"3.0.20", `named_groups: "DEFAULT:-X448"`, "arms: A, duration: 1s", `"DEFAULT" in a list`},
		{"[3.0.20, 3.3.1]", `groups: "?X448:P-256"`, "arms: A, duration: 1s", ""},
		{"distro", `groups: "X25519/P-256"`, "arms: A, duration: 1s", ""},
		{"3.0.20", `groups: "?X448:P-256"`, "arms: [A, B], duration: 1s, skip_unsupported: true", ""},
		{"3.0.20", `groups: "?X448:P-256"`, refusal, ""},
	} {
		_, err := Parse("m.yaml", fmt.Appendf(nil, `builds: {old: {nginx: 1.26.3, openssl: %s}, new: {nginx: 1.26.3, openssl: 3.5.7}}
arms: {A: {build: old, %s}, B: {build: new}}
experiments: [{name: e, rates: 10, %s}]`, c.openssl, c.arm, c.experiment))
		if (err == nil) != (c.want == "") || err != nil && !strings.Contains(err.Error(), c.want) {
			t.Errorf("%+v: got %v", c, err)
		}
	}
}
