//go:build linux

package network

import (
	"context"
	"errors"
	"fmt"
	"net"
	"net/netip"
	"os"
	"sync"

	"github.com/vishvananda/netlink"
	"golang.org/x/sys/unix"
)

// Bridge joins the nodes to the sandbox. Nobody has a default route, so a call to the outside fails at once.
type Bridge struct {
	lab segment
	// Router holds the Services' addresses apart from the sandbox, where the user's command may listen on any port.
	Router *Host

	mu   sync.Mutex
	last netip.Addr
	// hosts has nil for the sandbox's own address.
	hosts map[netip.Addr]*Host
}

// NewBridge makes the bridge in the caller's network namespace, which must be a sandbox's.
func NewBridge() (*Bridge, error) {
	plane := netip.MustParseAddr(PlaneIP)
	b := &Bridge{last: plane, hosts: map[netip.Addr]*Host{plane: nil}}
	b.lab = segment{link: newBridgeLink(plane), do: func(f func() error) error { return f() }}
	if err := netlink.LinkAdd(b.lab.link); err != nil {
		return nil, fmt.Errorf("making a bridge: %w: load the kernel's modules with: sudo modprobe -a bridge veth", err)
	}
	// The proxy opens many short connections to few addresses.
	if err := errors.Join(configure(b.lab.link, plane), setInNamespace("tcp_tw_reuse", "1")); err != nil {
		return nil, err
	}
	var err error
	b.Router, err = b.attach(b.lab, "router", configure)
	return b, err
}

// NewTap adds a port for a virtual machine, and returns its name.
func (b *Bridge) NewTap() (string, error) {
	tap := &netlink.Tuntap{Mode: netlink.TUNTAP_MODE_TAP, LinkAttrs: netlink.LinkAttrs{Name: "tap0", MasterIndex: b.lab.link.Attrs().Index}}
	if err := netlink.LinkAdd(tap); err != nil {
		return "", fmt.Errorf("making a tap device (it needs /dev/net/tun): %w", err)
	}
	return tap.Name, netlink.LinkSetUp(tap)
}

// newBridgeLink sets a hardware address. Without one, a bridge borrows it from its ports, which come and go.
func newBridgeLink(ip netip.Addr) netlink.Link {
	return &netlink.Bridge{LinkAttrs: netlink.LinkAttrs{Name: "lab0", HardwareAddr: mac(ip)}}
}

// allocate goes round the range, so that a new Pod does not take over the address of one just deleted.
func (b *Bridge) allocate(h *Host) netip.Addr {
	b.mu.Lock()
	defer b.mu.Unlock()
	pods := netip.MustParsePrefix(PodRange)
	for {
		b.last = b.last.Next()
		if !pods.Contains(b.last.Next()) {
			b.last = pods.Addr().Next()
		}
		if _, used := b.hosts[b.last]; !used {
			b.hosts[b.last] = h
			return b.last
		}
	}
}

func (b *Bridge) release(ip netip.Addr) {
	b.mu.Lock()
	defer b.mu.Unlock()
	delete(b.hosts, ip)
}

// dialAs connects from the host that has this address, or from the sandbox if none has.
func (b *Bridge) dialAs(ctx context.Context, client netip.Addr, address string) (net.Conn, error) {
	b.mu.Lock()
	host := b.hosts[client]
	b.mu.Unlock()
	if host == nil {
		return new(net.Dialer).DialContext(ctx, "tcp4", address)
	}
	return host.Dial(ctx, address)
}

// configure gives a link its address, and the route to the Services.
func configure(link netlink.Link, ip netip.Addr) error {
	_, pods, _ := net.ParseCIDR(PodRange)
	_, services, _ := net.ParseCIDR(ServiceRange)
	route := &netlink.Route{LinkIndex: link.Attrs().Index, Dst: services, Gw: net.ParseIP(RouterIP)}
	if ip.String() == RouterIP {
		const loopback = 1
		route = &netlink.Route{
			LinkIndex: loopback, Dst: services, Type: unix.RTN_LOCAL, Table: unix.RT_TABLE_LOCAL, Scope: netlink.SCOPE_HOST,
		}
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
