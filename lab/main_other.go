//go:build !linux

package main

import (
	"fmt"
	"os"
)

func main() {
	fmt.Fprintln(os.Stderr, "lab: the lab is made of Linux namespaces. "+
		"Run it in a Linux virtual machine, such as Lima on macOS or WSL 2 on Windows.")
	os.Exit(125)
}
