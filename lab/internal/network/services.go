//go:build linux

package network

import (
	"context"
	"errors"
	"io"
	"log"
	"net"
	"sync"
	"sync/atomic"
	"time"

	"github.com/miekg/dns"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/client-go/informers"
)

// services stands in for kube-proxy and CoreDNS.
type services struct {
	bridge    *Bridge
	table     atomic.Pointer[table]
	listeners map[string]net.Listener
}

// ServeServices answers DNS and carries Services' traffic, from when factory starts until the process ends.
func ServeServices(bridge *Bridge, factory informers.SharedInformerFactory) error {
	s := &services{bridge: bridge, listeners: map[string]net.Listener{}}
	s.table.Store(&table{})
	serviceInformer, sliceInformer := factory.Core().V1().Services(), factory.Discovery().V1().EndpointSlices()
	changed, err := Changes(serviceInformer.Informer(), sliceInformer.Informer())
	if err != nil {
		return err
	}
	go func() {
		for range changed {
			// Listing everything in a cache cannot fail.
			all, _ := serviceInformer.Lister().List(labels.Everything())
			slices, _ := sliceInformer.Lister().List(labels.Everything())
			s.apply(newTable(all, slices))
		}
	}()
	return bridge.Router.Do(s.listenDNS)
}

func (s *services) listenDNS() error {
	udp, err := net.ListenPacket("udp4", RouterIP+":53")
	if err != nil {
		return err
	}
	tcp, err := net.Listen("tcp4", RouterIP+":53")
	if err != nil {
		return err
	}
	for size, server := range map[int]*dns.Server{dns.MinMsgSize: {PacketConn: udp}, dns.MaxMsgSize: {Listener: tcp}} {
		server.Handler = dns.HandlerFunc(func(w dns.ResponseWriter, query *dns.Msg) {
			reply := s.table.Load().answer(query)
			reply.Truncate(size)
			_ = w.WriteMsg(reply)
		})
		go func() { log.Println("DNS stopped:", server.ActivateAndServe()) }()
	}
	return nil
}

// apply listens only where an endpoint is ready, so that other connections are refused, as by kube-proxy.
func (s *services) apply(t *table) {
	s.table.Store(t)
	for front, listener := range s.listeners {
		if t.backends[front] == nil {
			_ = listener.Close()
			delete(s.listeners, front)
		}
	}
	for front := range t.backends {
		if s.listeners[front] != nil {
			continue
		}
		listener, err := s.bridge.Router.Listen(front)
		if err != nil {
			log.Printf("Service address %s: %v", front, err)
			continue
		}
		s.listeners[front] = listener
		go s.accept(front, listener)
	}
}

func (s *services) accept(front string, listener net.Listener) {
	for turn := 0; ; turn++ {
		client, err := listener.Accept()
		if errors.Is(err, net.ErrClosed) {
			return
		}
		if err != nil {
			log.Printf("Service address %s: %v", front, err)
			time.Sleep(100 * time.Millisecond)
			continue
		}
		if backends := s.table.Load().backends[front]; len(backends) > 0 {
			go s.proxy(client.(*net.TCPConn), backends[turn%len(backends)])
		} else {
			reset(client.(*net.TCPConn))
		}
	}
}

// proxy tries one endpoint only: a second try would hide failures that clients see behind kube-proxy.
// It connects from the client's own host, so that the backend and the NetworkPolicies see who is calling.
func (s *services) proxy(client *net.TCPConn, backend string) {
	ctx, cancel := context.WithTimeout(context.Background(), time.Minute)
	defer cancel()
	conn, err := s.bridge.dialAs(ctx, client.RemoteAddr().(*net.TCPAddr).AddrPort().Addr().Unmap(), backend)
	if err != nil {
		reset(client)
		return
	}
	server := conn.(*net.TCPConn)
	defer client.Close()
	defer server.Close()
	var both sync.WaitGroup
	both.Go(func() { pump(client, server) })
	pump(server, client)
	both.Wait()
}

// pump copies one direction. After a failed write it leaves the other direction to deliver what it has.
func pump(to, from *net.TCPConn) {
	_, err := io.Copy(struct{ io.Writer }{to}, struct{ io.Reader }{from})
	if err == nil {
		_ = to.CloseWrite()
	} else if failed, ok := errors.AsType[*net.OpError](err); ok && failed.Op == "read" {
		reset(to)
	}
}

func reset(conn *net.TCPConn) {
	_ = conn.SetLinger(0)
	_ = conn.Close()
}
