package conformance

import (
	"bufio"
	"errors"
	"fmt"
	"io"
	"net"
	"slices"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"
)

// greet returns the name of the Pod that answers at address.
func greet(address string) (string, error) {
	conn, err := net.DialTimeout("tcp", address, patience)
	if err != nil {
		return "", err
	}
	defer conn.Close()
	if err := errors.Join(conn.SetDeadline(time.Now().Add(patience)), conn.(*net.TCPConn).CloseWrite()); err != nil {
		return "", err
	}
	name, err := io.ReadAll(conn)
	return string(name), err
}

// greeters returns the Pods that answer a few connections to address.
func greeters(address string) func() string {
	return func() string {
		var names []string
		for range 4 {
			name, err := greet(address)
			if errors.Is(err, syscall.ECONNREFUSED) {
				name = "refused"
			}
			names = append(names, name)
		}
		slices.Sort(names)
		return fmt.Sprint(slices.Compact(names))
	}
}

func TestServicesRouteToReadyEndpoints(t *testing.T) {
	f := setup(t)
	f.apply("services")
	address := "greeter." + f.namespace + ":80"
	f.eventually("[refused]", greeters(address))
	f.await("pod/a", ".status.phase", "Running")
	f.await("pod/b", ".status.phase", "Running")
	a, b := f.get("pod/a", "{.status.podIP}"), f.get("pod/b", "{.status.podIP}")
	resolve := func(name string) func() string {
		return func() string {
			ips, _ := net.LookupHost(name + "." + f.namespace + ".svc.cluster.local.")
			slices.Sort(ips)
			return fmt.Sprint(ips)
		}
	}
	f.eventually(fmt.Sprint([]string{min(a, b), max(a, b)}), resolve("everyone"))
	f.equal("[]", resolve("ready")())

	f.sh("a", "touch ready")
	f.eventually("[a]", greeters(address))
	f.eventually("["+a+"]", resolve("ready"))
	f.equal("a", f.sh("b", "head -c1 < /dev/tcp/greeter/80"))
	f.equal("a", f.must(greet(a+":8000")))
	open, err := net.Dial("tcp", address)
	f.must("", err)
	defer open.Close()

	f.sh("b", "touch ready")
	f.eventually("[a b]", greeters(address))
	f.load(address, 3000)
	f.sh("a", "rm ready")
	f.eventually("[b]", greeters(address))
	_, err = io.WriteString(open, " is still here\n")
	f.must("", err)
	f.equal("a is still here\n", f.must(bufio.NewReader(open).ReadString('\n')))

	if _, err := net.LookupHost("absent." + f.namespace); err == nil || !strings.Contains(err.Error(), "no such host") {
		t.Errorf("looking up an unknown name: got %v, want no such host", err)
	}
}

func (f fixture) load(address string, connections int) {
	const clients = 10
	var all sync.WaitGroup
	for range clients {
		all.Go(func() {
			for range connections / clients {
				if name, err := greet(address); err != nil || name == "" {
					f.Errorf("a connection was dropped: %q, %v", name, err)
					return
				}
			}
		})
	}
	all.Wait()
}

func TestPortForward(t *testing.T) {
	f := setup(t)
	f.apply("services")
	f.await("pod/a", ".status.phase", "Running")
	f.eventually("[a]", greeters(f.get("pod/a", "{.status.podIP}:8000")))
	f.equal("[a]", f.greetersByPortForward("a"))
}

func (f fixture) greetersByPortForward(pod string) string {
	f.Helper()
	forward := f.command("port-forward", "pod/"+pod, ":8000", "--address=127.0.0.1")
	out, err := forward.StdoutPipe()
	f.must("", errors.Join(err, forward.Start()))
	defer func() { _, _ = forward.Process.Kill(), forward.Wait() }()
	var address string
	_, err = fmt.Fscanf(out, "Forwarding from %s", &address)
	return greeters(f.must(address, err))()
}

func TestRayWorkerJoinsThroughHeadlessService(t *testing.T) {
	f := setup(t)
	f.needLabNodes()
	f.apply("ray")
	f.await("pod/worker", ".status.phase", "Running")
	f.awaitOutput("Ray runtime started", "logs", "worker")
	f.awaitOutput("ran on worker", "exec", "head", "--", "python", "-c", `import ray, socket
ray.init()
print("ran on", ray.get(ray.remote(lambda: socket.gethostname()).remote(), timeout=60))`)
}

func TestNetworkPoliciesDropPackets(t *testing.T) {
	f := setup(t)
	f.needLabNodes()
	f.apply("services")
	f.await("pod/a", ".status.phase", "Running")
	f.await("pod/b", ".status.phase", "Running")
	f.sh("a", "touch ready")
	a := f.get("pod/a", "{.status.podIP}")
	// A packet that is dropped gets no refusal, so the call runs out of time.
	calls := func() string {
		call := "timeout 3 bash -c 'head -c1 < /dev/tcp/%s' || echo -n $?; echo -n ' '; "
		return "[" + f.sh("b", fmt.Sprintf(call+call, a+"/8000", "greeter/80")) + "]"
	}
	policy := func(spec string) {
		f.must(f.try("{apiVersion: networking.k8s.io/v1, kind: NetworkPolicy, metadata: {name: test}, spec: "+spec+"}", "apply", "-f-"))
	}
	f.eventually("[a a]", calls)

	policy("{podSelector: {}, ingress: [{from: [{podSelector: {matchLabels: {role: friend}}}], ports: [{port: greet}]}]}")
	f.eventually("[124 124]", calls)
	f.equal("[a]", f.greetersByPortForward("a"))
	f.kubectl("label", "pod/b", "role=friend")
	f.eventually("[a a]", calls)

	policy("{podSelector: {}, policyTypes: [Egress], egress: [{ports: [{port: 53, protocol: UDP}]}]}")
	f.eventually("[124 124]", calls)
	f.kubectl("delete", "networkpolicy/test")
	f.eventually("[a a]", calls)
}
