//go:build linux

package network

import (
	"errors"
	"net/netip"

	"github.com/vishvananda/netlink"
)

// Machine is a node's host. Its Pods are on a bridge of its own, which one cable joins to the lab's.
type Machine struct {
	*Host
	pods netlink.Link
}

// NewMachine makes a machine that is plugged in.
func (b *Bridge) NewMachine() (*Machine, error) {
	m := &Machine{}
	var err error
	m.Host, err = b.attach(b.lab, "node", func(eth netlink.Link, ip netip.Addr) error {
		m.pods = newBridgeLink(ip)
		if err := netlink.LinkAdd(m.pods); err != nil {
			return err
		}
		return errors.Join(netlink.LinkSetMaster(eth, m.pods), netlink.LinkSetUp(eth), configure(m.pods, ip))
	})
	return m, err
}

// Attach makes the host of a Pod.
func (m *Machine) Attach(hostname string) (*Host, error) {
	return m.bridge.attach(segment{link: m.pods, do: m.Do}, hostname, configure)
}

// Unplug drops all packets to and from the machine and its Pods. They still reach each other.
func (m *Machine) Unplug() error { return netlink.LinkSetDown(m.cable) }

// Plug undoes [Machine.Unplug].
func (m *Machine) Plug() error { return netlink.LinkSetUp(m.cable) }
