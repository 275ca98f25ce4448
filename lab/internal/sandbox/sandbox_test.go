//go:build linux

package sandbox

import (
	"bufio"
	"fmt"
	"io"
	"net"
	"os"
	"os/exec"
	"syscall"
	"testing"

	"github.com/creack/pty"
)

// TestMain lets the test program stand in for the lab's.
func TestMain(m *testing.M) {
	var status int
	var err error
	switch {
	case len(os.Args) > 1 && os.Args[1] == InitCommand:
		status, err = Init()
	case len(os.Args) > 1 && os.Args[1] == "run":
		status, err = Run(Spec{Command: os.Args[2:]})
	case len(os.Args) > 1 && os.Args[1] == "echo":
		err = echoOnce(os.Args[2])
	default:
		status = m.Run()
	}
	if err != nil {
		fmt.Println(err)
	}
	os.Exit(status)
}

func sandboxed(t *testing.T, command ...string) *exec.Cmd {
	if testing.Short() {
		t.Skip("needs namespaces")
	}
	return Self(append([]string{"run"}, command...)...)
}

func TestExitStatus(t *testing.T) {
	for want, command := range map[int][]string{
		0:   {"sh", "-c", `[ $PPID = 1 ] && touch "$TMPDIR/file" && ! grep -qv ^Iface /proc/net/route`},
		3:   {"sh", "-c", "exit 3"},
		127: {"no-such-program"},
		137: {"sh", "-c", "kill -KILL $$"},
	} {
		cmd := sandboxed(t, command...)
		if out, _ := cmd.CombinedOutput(); cmd.ProcessState.ExitCode() != want {
			t.Errorf("%q: got %v and %q, want exit status %d", command, cmd.ProcessState, out, want)
		}
	}
}

// The output ends only when the last process that holds it does.
func TestSignalsEndEveryProcess(t *testing.T) {
	for sig, want := range map[syscall.Signal]string{syscall.SIGINT: "got it\n", syscall.SIGTERM: "got it\n", syscall.SIGKILL: ""} {
		cmd := sandboxed(t, "sh", "-c", `trap 'echo got it; exit' INT TERM; setsid sleep 3600 & echo up; wait`)
		cmd.SysProcAttr = &syscall.SysProcAttr{Setsid: true}
		pipe, err := cmd.StdoutPipe()
		if err != nil || cmd.Start() != nil {
			t.Fatal("cannot start", err)
		}
		out := bufio.NewReader(pipe)
		if line, _ := out.ReadString('\n'); line != "up\n" {
			t.Fatalf("got %q, want up", line)
		}
		_ = cmd.Process.Signal(sig)
		if rest, _ := io.ReadAll(out); string(rest) != want {
			t.Errorf("%v: got %q, want %q", sig, rest, want)
		}
		_ = cmd.Wait()
	}
}

func TestCtrlCArrivesOnce(t *testing.T) {
	cmd := sandboxed(t, "sh", "-c", `trap 'n=$((n+1))' INT; echo up; until [ "$n" ]; do sleep 0.1; done; sleep 1; exit $n`)
	terminal, err := pty.Start(cmd)
	if err != nil {
		t.Fatal(err)
	}
	defer terminal.Close()
	_, _ = bufio.NewReader(terminal).ReadString('\n')
	_, _ = terminal.WriteString("\x03")
	_ = cmd.Wait()
	if cmd.ProcessState.ExitCode() != 1 {
		t.Errorf("got %v, want the command to count 1 signal", cmd.ProcessState)
	}
}

func echoOnce(address string) error {
	listener, err := net.Listen("tcp", address)
	if err != nil {
		return err
	}
	conn, err := listener.Accept()
	if err == nil {
		_, err = io.Copy(conn, conn)
	}
	return err
}

func TestAPublishedPortLeadsInside(t *testing.T) {
	if testing.Short() {
		t.Skip("needs namespaces")
	}
	published, port, err := Publish(0)
	program, _ := os.Executable()
	if err != nil {
		t.Fatal(err)
	}
	defer published.Close()
	address, ended := fmt.Sprint("127.0.0.1:", port), make(chan error, 1)
	go func() {
		_, err := Run(Spec{Command: []string{program, "echo", address}, Published: published})
		ended <- err
	}()
	// Until the command listens, a connection ends at once. The command ends only after it has answered.
	for {
		conn, err := net.Dial("tcp", address)
		if err != nil {
			t.Fatal(err)
		}
		_, _ = fmt.Fprintln(conn, "hello")
		line, _ := bufio.NewReader(conn).ReadString('\n')
		_ = conn.Close()
		if line == "hello\n" {
			break
		} else if len(ended) > 0 {
			t.Fatal("the sandbox has ended: ", <-ended)
		}
	}
	if err := <-ended; err != nil {
		t.Error(err)
	}
}
