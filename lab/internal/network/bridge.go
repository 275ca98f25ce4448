//go:build linux

package network

import (
	"errors"
	"fmt"
	"net"
	"net/netip"
	"os"
	"sync"

	"github.com/vishvananda/netlink"
	"golang.org/x/sys/unix"

	"github.com/raykeeper/raykeeper/lab/internal/namespace"
)

// Bridge joins the Pods to the sandbox. Nobody has a default route, so a call to the outside fails at once.
type Bridge struct {
	link netlink.Link
	// Router holds the Services' addresses apart from the sandbox, where the user's command may listen on any port.
	Router *Host

	mu   sync.Mutex
	last netip.Addr
	used map[netip.Addr]bool
}

// Host is a set of namespaces with an address on the bridge.
type Host struct {
	*namespace.Set
	IP     netip.Addr
	bridge *Bridge
	link   netlink.Link
}

// NewBridge makes the bridge in the caller's network namespace, which must be a sandbox's.
func NewBridge() (*Bridge, error) {
	node := netip.MustParseAddr(NodeIP)
	b := &Bridge{last: node, used: map[netip.Addr]bool{node: true}}
	// Without an address of its own, a bridge borrows one from its ports, which come and go.
	b.link = &netlink.Bridge{LinkAttrs: netlink.LinkAttrs{Name: "lab0", HardwareAddr: mac(node)}}
	if err := netlink.LinkAdd(b.link); err != nil {
		return nil, fmt.Errorf("making a bridge: %w: load the kernel's modules with: sudo modprobe -a bridge veth", err)
	}
	// The proxy opens many short connections to few addresses.
	if err := errors.Join(configure(b.link, node), setInNamespace("tcp_tw_reuse", "1")); err != nil {
		return nil, err
	}
	var err error
	b.Router, err = b.Attach("router")
	return b, err
}

// Attach makes a host with a fresh address.
func (b *Bridge) Attach(hostname string) (*Host, error) {
	set, err := namespace.New(hostname)
	if err != nil {
		return nil, err
	}
	h := &Host{Set: set, IP: b.allocate(), bridge: b}
	h.link = &netlink.Veth{
		LinkAttrs: netlink.LinkAttrs{Name: fmt.Sprintf("veth%x", h.IP.As4()), MasterIndex: b.link.Attrs().Index, TxQLen: -1},
		PeerName:  "eth0", PeerHardwareAddr: mac(h.IP), PeerNamespace: netlink.NsFd(set.Network()), PeerTxQLen: -1,
	}
	if err := h.connect(); err != nil {
		h.Close()
		return nil, fmt.Errorf("joining the bridge (the kernel needs its veth module): %w", err)
	}
	return h, nil
}

// allocate goes round the range, so that a new Pod does not take over the address of one just deleted.
func (b *Bridge) allocate() netip.Addr {
	b.mu.Lock()
	defer b.mu.Unlock()
	pods := netip.MustParsePrefix(PodRange)
	for {
		if b.last = b.last.Next(); !pods.Contains(b.last.Next()) {
			b.last = pods.Addr().Next()
		}
		if !b.used[b.last] {
			b.used[b.last] = true
			return b.last
		}
	}
}

func (h *Host) connect() error {
	if err := netlink.LinkAdd(h.link); err != nil {
		return err
	}
	if err := netlink.LinkSetUp(h.link); err != nil {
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
		return errors.Join(netlink.LinkSetUp(loopback), configure(eth, h.IP), setInNamespace("ip_unprivileged_port_start", "0"))
	})
}

// Close takes the host off the bridge.
func (h *Host) Close() {
	_ = netlink.LinkDel(h.link)
	h.Set.Close()
	h.bridge.mu.Lock()
	defer h.bridge.mu.Unlock()
	delete(h.bridge.used, h.IP)
}

// configure gives a link its address, and the route to the Services.
func configure(link netlink.Link, ip netip.Addr) error {
	_, pods, _ := net.ParseCIDR(PodRange)
	_, services, _ := net.ParseCIDR(ServiceRange)
	route := &netlink.Route{LinkIndex: link.Attrs().Index, Dst: services, Gw: net.ParseIP(routerIP)}
	if ip.String() == routerIP {
		const loopback = 1
		route = &netlink.Route{LinkIndex: loopback, Dst: services, Type: unix.RTN_LOCAL, Table: unix.RT_TABLE_LOCAL, Scope: netlink.SCOPE_HOST}
	}
	return errors.Join(
		netlink.AddrAdd(link, &netlink.Addr{IPNet: &net.IPNet{IP: ip.AsSlice(), Mask: pods.Mask}}),
		netlink.LinkSetUp(link),
		netlink.RouteAdd(route),
	)
}

// setInNamespace changes an IPv4 setting of the calling thread's network namespace alone.
func setInNamespace(name, value string) error {
	return os.WriteFile("/proc/sys/net/ipv4/"+name, []byte(value), 0)
}

func mac(ip netip.Addr) net.HardwareAddr { return append(net.HardwareAddr{0x02, 0}, ip.AsSlice()...) }
