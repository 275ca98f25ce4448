// Image packs static Linux builds of raykeeper-operator and raykeeper-server into one OCI image
// for several architectures, and writes it to a file or pushes it. It needs no Docker and
// no base image. The same binaries always give the same digest.
//
//	image -version VERSION [-output FILE] [-push REGISTRY/NAME[:TAG]] FOLDER...
package main

import (
	"errors"
	"flag"
	"fmt"
	"io"
	"os"
)

func main() {
	if err := run(os.Args[1:], os.Stdout); err != nil {
		fmt.Fprintln(os.Stderr, "image:", err)
		os.Exit(1)
	}
}

func run(args []string, out io.Writer) error {
	flags := flag.NewFlagSet("image", flag.ExitOnError)
	version := flags.String("version", "", "raykeeper's version, which is also the default tag")
	output := flags.String("output", "", "write an OCI archive to this `file`")
	target := flags.String("push", "", "push to this `REGISTRY/NAME[:TAG]` with Docker's credentials")
	if err := flags.Parse(args); err != nil {
		return err
	}
	if *version == "" || flags.NArg() == 0 || *output+*target == "" {
		return errors.New("give -version, -output or -push, and a folder of the programs for each architecture")
	}
	index, err := buildIndex(*version, flags.Args())
	if err != nil {
		return err
	}
	digest, err := index.Digest()
	if err != nil {
		return err
	}
	if *output != "" {
		if err := writeArchive(*output, *version, index); err != nil {
			return fmt.Errorf("write %s: %w", *output, err)
		}
		fmt.Fprintf(out, "Wrote %s (%s)\n", *output, digest)
	}
	if *target != "" {
		tag, err := parseTarget(*target, *version)
		if err != nil {
			return err
		}
		if err := push(tag, index); err != nil {
			return err
		}
		fmt.Fprintf(out, "Pushed %s (%s). Install it with:\n", tag.Name(), digest)
		values := fmt.Sprintf("image.repository=%s,image.tag=%s", tag.Context(), tag.TagStr())
		fmt.Fprintln(out, "  helm install raykeeper charts/raykeeper --set-string", values)
	}
	return nil
}
