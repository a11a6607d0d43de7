package site

import (
	"cmp"
	"maps"
	"path/filepath"
	"slices"
	"strings"

	"github.com/pqlab/pqlab/runner/internal/agent/twin"
)

// otherPath has the folders into which servers install themselves from source.
const otherPath = "/usr/local/nginx/sbin:/usr/local/openresty/nginx/sbin:/opt/nginx/sbin"

// serversIn finds the server that a command starts, itself or through a wrapper. If
// the command does not name it, any that is installed may be meant.
func (h Hint) serversIn(command, env []string, dir string, wrapped bool) []Server {
	words := command
	if i := slices.Index(command, "-c"); i == 1 && strings.HasSuffix(command[0], "sh") {
		words = splitWords(word(command, 2))
	}
	// A script may test the config before it starts the server.
	for i, w := range slices.Backward(words) {
		name := h.serverOf(w)
		if name == "" || i > 0 && (!wrapped || h.serverOf(words[0]) != "" && len(words) == len(command)) {
			continue
		}
		if binary := lookPath(w, env, dir); binary != "" {
			s := Server{Name: name, Binary: binary, Args: words[i+1:], Env: env, Dir: dir}
			if end := slices.IndexFunc(s.Args, func(arg string) bool { return slices.Contains([]string{";", "&", "&&", "||", "|"}, arg) }); end >= 0 {
				s.Args = s.Args[:end]
			}
			if w != command[0] {
				s.Launcher = command
			}
			return []Server{s}
		}
	}
	if h.serverOf(word(command, 0)) != "" {
		return nil
	}
	servers := h.installed(env, dir)
	for i := range servers {
		servers[i].Launcher, servers[i].Args = command, servers[i].kind().arguments("")
	}
	return servers
}

// serverOf names the server of a binary, or is empty.
func (h Hint) serverOf(program string) string {
	base := filepath.Base(program)
	for name, k := range kinds() {
		// The user's own choice may be called nginx-quic, say.
		if slices.Contains(k.programs(), base) || filepath.IsAbs(h.Choice) && program == h.Choice && strings.Contains(base, name) {
			return name
		}
	}
	return ""
}

// installed lists the servers' binaries, each once.
func (h Hint) installed(env []string, dir string) (servers []Server) {
	paths := []string{h.Choice}
	for _, folder := range filepath.SplitList(searchPath(env) + ":" + otherPath) {
		for _, name := range slices.Sorted(maps.Keys(kinds())) {
			for _, program := range kinds()[name].programs() {
				paths = append(paths, filepath.Join(folder, program))
			}
		}
	}
	seen := map[string]bool{}
	for _, path := range paths {
		if name := h.serverOf(path); name != "" && filepath.IsAbs(path) && isProgram(path) && !seen[realPath(path)] {
			servers, seen[realPath(path)] = append(servers, Server{Name: name, Binary: path, Env: env, Dir: dir}), true
		}
	}
	return servers
}

func searchPath(env []string) string {
	path, _ := lookUpEnv(env, "PATH")
	return cmp.Or(path, twin.UsualPath)
}

// lookPath is empty if there is no such program.
func lookPath(program string, env []string, dir string) string {
	folders := filepath.SplitList(searchPath(env))
	if strings.Contains(program, "/") {
		folders = []string{dir}
	}
	for _, folder := range folders {
		if path := under(under(dir, folder), program); isProgram(path) {
			return path
		}
	}
	return ""
}
