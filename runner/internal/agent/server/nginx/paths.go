package nginx

import (
	"fmt"
	"net/url"
	"os"
	"os/user"
	"slices"

	"github.com/pqlab/pqlab/runner/internal/agent/server"
)

// A supplied binary may have a distro's absolute paths and user compiled in. In a
// server that has one, every config overrides them.

// pathsFile names the temporary folders. It is apart from the config because a
// binary makes the folder of each module that it has, and rejects the directive of
// one that it lacks, while any binary may be given any arm's config.
const pathsFile = "paths.conf"

// writePaths must precede each reading of the config by a binary of that build.
func (n *nginx) writePaths(build string) error {
	if !n.dialect.Supplied {
		return nil
	}
	for _, arm := range n.Spec.Arms {
		if arm.Build == build {
			text := paths(arm.Flags)
			n.Save("paths-"+url.PathEscape(build)+".conf", text)
			return server.Replace(n.Path(pathsFile), text)
		}
	}
	return fmt.Errorf("no arm has the build %s", build)
}

// paths gives the folders the names that they have by default.
func paths(flags []string) []byte {
	text := []byte("client_body_temp_path client_body_temp;\n")
	for _, module := range []string{"proxy", "fastcgi", "uwsgi", "scgi"} {
		if !slices.Contains(flags, "--without-http_"+module+"_module") {
			text = fmt.Appendf(text, "%s_temp_path %[1]s_temp;\n", module)
		}
	}
	return text
}

// workerUser is the argument of the user directive, or empty where none is needed.
func workerUser(site server.Site, supplied bool) (string, error) {
	switch {
	case site.StayRoot:
		return "root", nil
	case !supplied || os.Geteuid() != 0:
		return "", nil
	}
	var group *user.Group
	nobody, err := user.Lookup("nobody")
	if err == nil {
		group, err = user.LookupGroupId(nobody.Gid)
	}
	if err != nil {
		return "", fmt.Errorf("nginx's workers need the user nobody and its group: %w; add them, or log in as an ordinary user", err)
	}
	return nobody.Username + " " + group.Name, nil
}
