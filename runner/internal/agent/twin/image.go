package twin

import (
	"archive/tar"
	"bufio"
	"bytes"
	"compress/gzip"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"math"
	"os"
	"path"
	"runtime"

	v1 "github.com/google/go-containerregistry/pkg/v1"
	"github.com/klauspost/compress/zstd"
)

// Image is how a container image asks to be run.
type Image struct {
	Entrypoint, Cmd, Env []string
	WorkingDir, User     string
}

var errNotImage = errors.New("it is not an archive from `docker save` or in the OCI layout")

// An imageArchive is read through its descriptor alone, so it can be unpacked under another root.
type imageArchive struct {
	*os.File
	Image
	// layers are the names of members, lowest first. sums are those of their uncompressed contents.
	layers []string
	sums   []v1.Hash
}

func openImage(path string) (*imageArchive, error) {
	if info, err := os.Stat(path); err != nil {
		return nil, err
	} else if !info.Mode().IsRegular() {
		return nil, fmt.Errorf("%s: %w", path, errNotImage)
	}
	file, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	a := &imageArchive{File: file}
	if err := a.describe(); err != nil {
		file.Close()
		return nil, fmt.Errorf("%s: %w", path, err)
	}
	return a, nil
}

func (a *imageArchive) describe() error {
	configName, err := a.readDockerManifest()
	if errors.Is(err, errNotImage) {
		configName, err = a.readOCIIndex()
	}
	if err != nil {
		return err
	}
	var config v1.ConfigFile
	if err := a.readJSON(configName, &config); err != nil {
		return err
	}
	if !runsHere(config.Platform()) {
		return fmt.Errorf("the image is for %s, and this host is linux/%s", config.Platform(), runtime.GOARCH)
	}
	if a.sums = config.RootFS.DiffIDs; len(a.sums) != len(a.layers) {
		return fmt.Errorf("the image is damaged: it has %d layers, and hashes for %d", len(a.layers), len(a.sums))
	}
	c := config.Config
	a.Image = Image{Entrypoint: c.Entrypoint, Cmd: c.Cmd, Env: c.Env, WorkingDir: c.WorkingDir, User: c.User}
	return nil
}

func runsHere(platform *v1.Platform) bool {
	return platform == nil || platform.OS == "linux" && platform.Architecture == runtime.GOARCH
}

func (a *imageArchive) readDockerManifest() (config string, err error) {
	var images []struct {
		Config string
		Layers []string
	}
	if err := a.readFirst("manifest.json", &images); err != nil {
		return "", err
	}
	if len(images) != 1 {
		return "", fmt.Errorf("the archive has %d images; save just one", len(images))
	}
	a.layers = images[0].Layers
	return images[0].Config, nil
}

func (a *imageArchive) readOCIIndex() (config string, err error) {
	var index v1.IndexManifest
	if err := a.readFirst("index.json", &index); err != nil {
		return "", err
	}
	const deepest = 4
	for range deepest {
		found := map[v1.Hash]v1.Descriptor{}
		var only v1.Descriptor
		for _, entry := range index.Manifests {
			if runsHere(entry.Platform) && (entry.MediaType.IsImage() || entry.MediaType.IsIndex()) {
				found[entry.Digest], only = entry, entry
			}
		}
		if len(found) != 1 {
			return "", fmt.Errorf("the archive has %d images for linux/%s; save just one", len(found), runtime.GOARCH)
		}
		if only.MediaType.IsImage() {
			var manifest v1.Manifest
			err := a.readJSON(blob(only), &manifest)
			for _, layer := range manifest.Layers {
				a.layers = append(a.layers, blob(layer))
			}
			return blob(manifest.Config), err
		}
		index = v1.IndexManifest{}
		if err := a.readJSON(blob(only), &index); err != nil {
			return "", err
		}
	}
	return "", errors.New("the image is damaged: its indexes lead to no image")
}

func blob(d v1.Descriptor) string { return path.Join("blobs", d.Digest.Algorithm, d.Digest.Hex) }

// readFirst is readJSON for the member that tells the kind of archive.
func (a *imageArchive) readFirst(name string, value any) error {
	err := a.readJSON(name, value)
	if errors.Is(err, fs.ErrNotExist) {
		return errNotImage
	}
	return err
}

func (a *imageArchive) readJSON(name string, value any) error {
	const largest = 16 << 20
	return a.readMember(name, func(r io.Reader) error { return json.NewDecoder(io.LimitReader(r, largest)).Decode(value) })
}

// readMember finds a member of the archive. Docker stores a repeated layer as a link.
func (a *imageArchive) readMember(name string, read func(io.Reader) error) error {
	const mostLinks = 8
	for range mostLinks {
		link, err := a.readOrFollow(name, read)
		if err != nil && !errors.Is(err, errNotImage) {
			return fmt.Errorf("the image's %s: %w", name, err)
		} else if link == "" {
			return err
		}
		name = link
	}
	return fmt.Errorf("the image is damaged: %s is in a loop of links", name)
}

func (a *imageArchive) readOrFollow(name string, read func(io.Reader) error) (link string, err error) {
	whole := io.NewSectionReader(a.File, 0, math.MaxInt64)
	stream, compressed, err := decompress(whole)
	if err != nil {
		return "", errNotImage
	}
	defer stream.Close()
	members := tar.NewReader(stream)
	if !compressed {
		// Given the file itself, tar seeks past the other members.
		members = tar.NewReader(io.NewSectionReader(a.File, 0, math.MaxInt64))
	}
	for first := true; ; first = false {
		header, err := members.Next()
		switch {
		case errors.Is(err, io.EOF):
			return "", fs.ErrNotExist
		case err != nil && first:
			return "", errNotImage
		case err != nil:
			return "", fmt.Errorf("the archive is damaged or cut short; save it again (%w)", err)
		case path.Clean("/"+header.Name) != path.Clean("/"+name):
			continue
		case header.Typeflag == tar.TypeSymlink:
			return path.Join(path.Dir(name), header.Linkname), nil
		case header.Typeflag == tar.TypeLink:
			return path.Clean(header.Linkname), nil
		}
		return "", read(members)
	}
}

func decompress(r io.Reader) (stream io.ReadCloser, compressed bool, err error) {
	buffered := bufio.NewReaderSize(r, 64<<10)
	magic, _ := buffered.Peek(4)
	switch {
	case bytes.HasPrefix(magic, []byte{0x1f, 0x8b}):
		stream, err = gzip.NewReader(buffered)
		return stream, true, err
	case bytes.Equal(magic, []byte{0x28, 0xb5, 0x2f, 0xfd}):
		decoder, err := zstd.NewReader(buffered, zstd.WithDecoderConcurrency(1))
		if err != nil {
			return nil, true, err
		}
		return decoder.IOReadCloser(), true, nil
	}
	return io.NopCloser(buffered), false, nil
}
