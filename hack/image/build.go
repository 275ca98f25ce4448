package main

import (
	"archive/tar"
	"bytes"
	"debug/elf"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"

	v1 "github.com/google/go-containerregistry/pkg/v1"
	"github.com/google/go-containerregistry/pkg/v1/empty"
	"github.com/google/go-containerregistry/pkg/v1/mutate"
	"github.com/google/go-containerregistry/pkg/v1/tarball"
	"github.com/google/go-containerregistry/pkg/v1/types"
)

// entrypoint is the program that the image runs by default.
const entrypoint = "raykeeper-operator"

var programs = []string{entrypoint, "raykeeper-server"}

// KubeRay's manifests start /manager, and those written for release 0.1.0 may start /raykeeper.
var aliases = []string{"manager", "raykeeper"}

var architectures = map[elf.Machine]string{elf.EM_X86_64: "amd64", elf.EM_AARCH64: "arm64"}

func buildIndex(version string, folders []string) (v1.ImageIndex, error) {
	index := mutate.IndexMediaType(empty.Index, types.OCIImageIndex)
	for _, folder := range folders {
		binaries, platform, err := readPrograms(folder)
		if err != nil {
			return nil, err
		}
		image, err := buildImage(version, platform, binaries)
		if err != nil {
			return nil, err
		}
		index = mutate.AppendManifests(index, mutate.IndexAddendum{Add: image, Descriptor: v1.Descriptor{Platform: &platform}})
	}
	return index, nil
}

// readPrograms returns the programs in a folder, in the order of their list.
func readPrograms(folder string) (binaries [][]byte, platform v1.Platform, err error) {
	for i, program := range programs {
		path := filepath.Join(folder, program)
		binary, err := os.ReadFile(path)
		if err != nil {
			return nil, platform, err
		}
		found, err := platformOf(binary)
		if err != nil {
			return nil, platform, fmt.Errorf("%s: %w", path, err)
		} else if i > 0 && !found.Equals(platform) {
			return nil, platform, fmt.Errorf("%s is built for %s, and %s beside it for %s", path, found, entrypoint, platform)
		}
		binaries, platform = append(binaries, binary), found
	}
	return binaries, platform, nil
}

// platformOf refuses a binary that could not start in an otherwise empty image.
func platformOf(binary []byte) (v1.Platform, error) {
	file, err := elf.NewFile(bytes.NewReader(binary))
	if err != nil {
		return v1.Platform{}, fmt.Errorf("not a Linux program; build it with GOOS=linux: %w", err)
	}
	if slices.ContainsFunc(file.Progs, func(p *elf.Prog) bool { return p.Type == elf.PT_INTERP }) {
		return v1.Platform{}, errors.New("needs a dynamic loader, which the image lacks; build it with CGO_ENABLED=0")
	}
	architecture, ok := architectures[file.Machine]
	if !ok {
		return v1.Platform{}, fmt.Errorf("built for %s; build it with GOARCH=amd64 or arm64", file.Machine)
	}
	return v1.Platform{OS: "linux", Architecture: architecture}, nil
}

func buildImage(version string, platform v1.Platform, binaries [][]byte) (v1.Image, error) {
	base := mutate.ConfigMediaType(mutate.MediaType(empty.Image, types.OCIManifestSchema1), types.OCIConfigJSON)
	image, err := mutate.ConfigFile(base, &v1.ConfigFile{
		OS:           platform.OS,
		Architecture: platform.Architecture,
		RootFS:       v1.RootFS{Type: "layers"},
		Config: v1.Config{
			Entrypoint: []string{"/" + entrypoint},
			// The kubelet can check runAsNonRoot only against a number.
			User: "65532:65532",
			Labels: map[string]string{
				"org.opencontainers.image.title":    "raykeeper",
				"org.opencontainers.image.version":  version,
				"org.opencontainers.image.licenses": "Apache-2.0",
			},
		},
	})
	if err != nil {
		return nil, err
	}
	layer, err := binaryLayer(binaries)
	if err != nil {
		return nil, err
	}
	return mutate.AppendLayers(image, layer)
}

func binaryLayer(binaries [][]byte) (v1.Layer, error) {
	var content bytes.Buffer
	archive := tar.NewWriter(&content)
	var err error
	for i, binary := range binaries {
		headerErr := archive.WriteHeader(&tar.Header{Name: programs[i], Mode: 0o555, Size: int64(len(binary))})
		_, writeErr := archive.Write(binary)
		err = errors.Join(err, headerErr, writeErr)
	}
	for _, alias := range aliases {
		err = errors.Join(err, archive.WriteHeader(&tar.Header{Name: alias, Typeflag: tar.TypeSymlink, Linkname: entrypoint, Mode: 0o777}))
	}
	if err := errors.Join(err, archive.Close()); err != nil {
		return nil, err
	}
	open := func() (io.ReadCloser, error) { return io.NopCloser(bytes.NewReader(content.Bytes())), nil }
	return tarball.LayerFromOpener(open, tarball.WithMediaType(types.OCILayer), tarball.WithCompressedCaching)
}
