package roottest

import (
	"archive/tar"
	"bytes"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"testing"

	v1 "github.com/google/go-containerregistry/pkg/v1"
)

// smallRootScript copies some of Debian12, with the libraries that it loads, to the folder $1.
const smallRootScript = `
programs="/usr/sbin/nginx $(for name in sh dash cat id ls mkdir sleep; do echo /usr/bin/$name; done)"
libraries=$(chroot . ldd $programs | grep -o '/[^ ]* (' | cut -d' ' -f1 | sed 's|^/lib|/usr/lib|' | sort -u)
for path in $programs $libraries /etc/passwd /etc/group /etc/nginx/mime.types; do
	mkdir -p "$1${path%/*}"
	cp -p ".$(chroot . readlink -f "$path")" "$1$path"
done
cd "$1"
for name in usr/*; do ln -s "$name" .; done
mkdir -p var/lib/nginx var/log/nginx
ln -s /dev/stdout var/log/nginx/access.log
ln -s /dev/stderr var/log/nginx/error.log
ln -s /run var/run
echo 'PRETTY_NAME="Debian GNU/Linux 12 (bookworm)"' >etc/os-release
`

// SmallRoot returns a root with Debian 12's nginx, a shell, and no config. As in
// a container, the logs are links to standard output. None may write to it.
func SmallRoot(t testing.TB) string {
	t.Helper()
	debian := Debian12(t)
	return cached(t, "small", append([]string{smallRootScript}, bootstrapFlags...), func(dir string) {
		run(t, debian, "sh", "-ec", smallRootScript, "sh", dir)
	})
}

// Image returns an archive as `docker save` writes it, with a layer for SmallRoot
// and for each folder. It runs `nginx -g "daemon off;"`, so a config's own
// `daemon off`, which nginx would refuse as a repeat, takes the place of that flag.
func Image(t testing.TB, folders ...string) string {
	t.Helper()
	config := v1.Config{Cmd: []string{"nginx", "-g", "daemon off;"}, Env: []string{"PATH=/usr/sbin:/usr/bin"}}
	var layers [][]byte
	for _, folder := range append([]string{SmallRoot(t)}, folders...) {
		layers = append(layers, layerOf(t, folder))
		if text, _ := os.ReadFile(filepath.Join(folder, "etc/nginx/nginx.conf")); strings.Contains(string(text), "daemon off;") {
			config.Cmd = config.Cmd[:1]
		}
	}
	return Save(t, Tar(t, DockerSave(t, config, layers...)...))
}

// Member is an entry of a tar archive. With no Typeflag it is a file, and with no Mode it has 0755.
type Member struct {
	tar.Header
	Content []byte
}

// File returns a Member that is a regular file.
func File[T string | []byte](name string, content T) Member {
	return Member{tar.Header{Name: name}, []byte(content)}
}

// Tar returns an archive of the members.
func Tar(t testing.TB, members ...Member) []byte {
	t.Helper()
	var archive bytes.Buffer
	writer := tar.NewWriter(&archive)
	for _, m := range members {
		if m.Size = int64(len(m.Content)); m.Mode == 0 {
			m.Mode = 0o755
		}
		err := writer.WriteHeader(&m.Header)
		if err == nil {
			_, err = writer.Write(m.Content)
		}
		if err != nil {
			t.Fatal(err)
		}
	}
	if err := writer.Close(); err != nil {
		t.Fatal(err)
	}
	return archive.Bytes()
}

// DockerSave returns the members of an image's archive: the layers, config.json and manifest.json.
func DockerSave(t testing.TB, config v1.Config, layers ...[]byte) []Member {
	t.Helper()
	file := v1.ConfigFile{OS: "linux", Architecture: runtime.GOARCH, Config: config, RootFS: v1.RootFS{Type: "layers"}}
	manifest := struct {
		Config string
		Layers []string
	}{Config: "config.json"}
	var members []Member
	for i, layer := range layers {
		file.RootFS.DiffIDs = append(file.RootFS.DiffIDs, v1.Hash{Algorithm: "sha256", Hex: fmt.Sprintf("%x", sha256.Sum256(layer))})
		manifest.Layers = append(manifest.Layers, fmt.Sprintf("%d/layer.tar", i))
		members = append(members, File(manifest.Layers[i], layer))
	}
	configText, err1 := json.Marshal(file)
	manifestText, err2 := json.Marshal(manifest)
	if err := errors.Join(err1, err2); err != nil {
		t.Fatal(err)
	}
	return append(members, File(manifest.Config, configText), File("manifest.json", "["+string(manifestText)+"]"))
}

// Save writes a new file, and returns its path.
func Save(t testing.TB, content []byte) string {
	t.Helper()
	path := filepath.Join(t.TempDir(), "image.tar")
	if err := os.WriteFile(path, content, 0o644); err != nil {
		t.Fatal(err)
	}
	return path
}

func layerOf(t testing.TB, folder string) []byte {
	t.Helper()
	var members []Member
	err := filepath.WalkDir(folder, func(path string, entry fs.DirEntry, err error) error {
		if err != nil || path == folder {
			return err
		}
		info, err := entry.Info()
		if err != nil {
			return err
		}
		link, _ := os.Readlink(path)
		header, err := tar.FileInfoHeader(info, link)
		if err != nil {
			return err
		}
		header.Name = strings.TrimPrefix(path, folder+"/")
		member := Member{Header: *header}
		if info.Mode().IsRegular() {
			member.Content, err = os.ReadFile(path)
		}
		members = append(members, member)
		return err
	})
	if err != nil {
		t.Fatal(err)
	}
	return Tar(t, members...)
}
