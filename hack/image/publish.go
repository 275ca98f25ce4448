package main

import (
	"archive/tar"
	"errors"
	"fmt"
	"net/http"
	"os"

	"github.com/google/go-containerregistry/pkg/authn"
	"github.com/google/go-containerregistry/pkg/name"
	v1 "github.com/google/go-containerregistry/pkg/v1"
	"github.com/google/go-containerregistry/pkg/v1/empty"
	"github.com/google/go-containerregistry/pkg/v1/layout"
	"github.com/google/go-containerregistry/pkg/v1/remote"
	"github.com/google/go-containerregistry/pkg/v1/remote/transport"
)

// writeArchive writes an OCI image layout as a tar file.
func writeArchive(path, version string, index v1.ImageIndex) error {
	dir, err := os.MkdirTemp("", "raykeeper-image-")
	if err != nil {
		return err
	}
	defer os.RemoveAll(dir)
	root, err := layout.Write(dir, empty.Index)
	if err != nil {
		return err
	}
	tag := layout.WithAnnotations(map[string]string{"org.opencontainers.image.ref.name": version})
	if err := root.AppendIndex(index, tag); err != nil {
		return err
	}
	file, err := os.Create(path)
	if err != nil {
		return err
	}
	archive := tar.NewWriter(file)
	return errors.Join(archive.AddFS(os.DirFS(dir)), archive.Close(), file.Close())
}

// parseTarget demands a registry, so that a slip never publishes the image to a default one.
func parseTarget(target, version string) (name.Tag, error) {
	tag, err := name.NewTag(target, name.WithDefaultRegistry(""), name.WithDefaultTag(version))
	if err != nil {
		return name.Tag{}, fmt.Errorf("image %q is not of the form REGISTRY/NAME[:TAG]: %w", target, err)
	}
	if tag.RegistryStr() == "" {
		return name.Tag{}, fmt.Errorf("image %q names no registry: write it as REGISTRY/NAME[:TAG]", target)
	}
	return tag, nil
}

func push(tag name.Tag, index v1.ImageIndex) error {
	err := remote.WriteIndex(tag, index, remote.WithAuthFromKeychain(authn.DefaultKeychain))
	if reply, ok := errors.AsType[*transport.Error](err); ok &&
		(reply.StatusCode == http.StatusUnauthorized || reply.StatusCode == http.StatusForbidden) {
		return fmt.Errorf("push %s: access denied; run `docker login %s`: %w", tag.Name(), tag.RegistryStr(), err)
	}
	if err != nil {
		return fmt.Errorf("push %s: %w", tag.Name(), err)
	}
	return nil
}
