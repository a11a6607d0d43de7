package recipe

import (
	"regexp"
	"strings"
)

// acmed is the recipe of a made-up server.
func acmed() server {
	return server{
		name: "acmed",
		flags: func(library libraryPaths, _ []string) []string {
			return []string{"INCLUDE=" + library.include, "LIB=" + library.lib, "MORE=" + strings.Join(library.linkFlags, " ")}
		},
		commands:    func(flags []string) [][]string { return [][]string{parallelMake(flags...)} },
		binary:      "acmed",
		versionFlag: "--version",
		version:     regexp.MustCompile(`Acmed release (\S+)`),
		tls:         regexp.MustCompile(`(?m)^TLS by (.+)$`),
		markers:     []string{"Acmed release "},
	}
}
