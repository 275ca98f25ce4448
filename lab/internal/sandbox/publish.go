//go:build linux

package sandbox

import (
	"fmt"
	"io"
	"net"
	"os"
)

// inheritedListener is the descriptor, in process 1, of the port that is published.
const inheritedListener = inheritedPipe + 1

// Publish opens a port on the machine's loopback address, or with 0 any free one. Given as Spec.Published, it leads to
// the same port on the sandbox's loopback address. Nothing leads the other way.
func Publish(port int) (_ *os.File, chosen int, err error) {
	listener, err := net.ListenTCP("tcp", &net.TCPAddr{IP: net.IPv4(127, 0, 0, 1), Port: port})
	if err != nil {
		return nil, 0, fmt.Errorf("%w: choose another port, or 0 for any free one", err)
	}
	defer listener.Close()
	file, err := listener.File()
	return file, listener.Addr().(*net.TCPAddr).Port, err
}

// relayPublished runs in process 1. A socket stays in the network where it was made, so it accepts outside and dials inside.
func relayPublished() error {
	file := os.NewFile(inheritedListener, "published")
	defer file.Close()
	listener, err := net.FileListener(file)
	if err != nil {
		return err
	}
	go func() {
		for outside, err := listener.Accept(); err == nil; outside, err = listener.Accept() {
			go join(outside, listener.Addr().String())
		}
	}()
	return nil
}

func join(outside net.Conn, address string) {
	defer outside.Close()
	inside, err := net.Dial("tcp", address)
	if err != nil {
		return
	}
	defer inside.Close()
	go func() {
		_, _ = io.Copy(inside, outside)
		_ = inside.(*net.TCPConn).CloseWrite()
	}()
	_, _ = io.Copy(outside, inside)
}
