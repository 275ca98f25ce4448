//go:build linux

package network

import (
	"context"
	"errors"
	"fmt"
	"net"
	"net/netip"

	"github.com/vishvananda/netlink"

	"github.com/raykeeper/raykeeper/lab/internal/namespace"
)

// Host is a set of namespaces with an address in the lab's network.
type Host struct {
	*namespace.Set
	IP     netip.Addr
	bridge *Bridge
	// cable is the end of the host's veth pair that is plugged into upstream.
	cable    netlink.Link
	upstream segment
}

// segment is a bridge that hosts are plugged into: the sandbox's, or a node's.
type segment struct {
	link netlink.Link
	// do calls a function in the bridge's namespace.
	do func(func() error) error
}

// attach makes a host with a fresh address. It calls setUp inside the host, with the host's end of the cable.
func (b *Bridge) attach(to segment, hostname string, setUp func(netlink.Link, netip.Addr) error) (*Host, error) {
	set, err := namespace.New(hostname)
	if err != nil {
		return nil, err
	}
	h := &Host{Set: set, bridge: b, upstream: to}
	h.IP = b.allocate(h)
	h.cable = &netlink.Veth{
		LinkAttrs: netlink.LinkAttrs{Name: fmt.Sprintf("veth%x", h.IP.As4()), MasterIndex: to.link.Attrs().Index, TxQLen: -1},
		PeerName:  "eth0", PeerHardwareAddr: mac(h.IP), PeerNamespace: netlink.NsFd(set.Network()), PeerTxQLen: -1,
	}
	if err := h.connect(setUp); err != nil {
		h.Close()
		return nil, fmt.Errorf("joining the bridge (the kernel needs its veth module): %w", err)
	}
	return h, nil
}

func (h *Host) connect(setUp func(netlink.Link, netip.Addr) error) error {
	err := h.upstream.do(func() error {
		if err := netlink.LinkAdd(h.cable); err != nil {
			return err
		}
		return netlink.LinkSetUp(h.cable)
	})
	if err != nil {
		return err
	}
	return h.Do(func() error {
		loopback, err := netlink.LinkByName("lo")
		if err != nil {
			return err
		}
		eth, err := netlink.LinkByName("eth0")
		if err != nil {
			return err
		}
		// As under containerd, a container needs no privilege to listen on a low port.
		return errors.Join(netlink.LinkSetUp(loopback), setUp(eth, h.IP), setInNamespace("ip_unprivileged_port_start", "0"))
	})
}

// Dial opens a TCP connection from inside the host.
func (h *Host) Dial(ctx context.Context, address string) (conn net.Conn, err error) {
	err = h.Do(func() error {
		// With one address family, the dialer starts no goroutine, which would run outside the host.
		conn, err = new(net.Dialer).DialContext(ctx, "tcp4", address)
		return err
	})
	return conn, err
}

// Listen opens a TCP port of the host.
func (h *Host) Listen(address string) (listener net.Listener, err error) {
	err = h.Do(func() error {
		listener, err = net.Listen("tcp4", address)
		return err
	})
	return listener, err
}

// Close takes the host off the network.
func (h *Host) Close() {
	_ = h.upstream.do(func() error { return netlink.LinkDel(h.cable) })
	h.Set.Close()
	h.bridge.release(h.IP)
}
