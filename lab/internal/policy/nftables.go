//go:build linux

package policy

import (
	"net"
	"net/netip"
	"slices"

	"github.com/google/nftables"
	"github.com/google/nftables/binaryutil"
	"github.com/google/nftables/expr"
	"golang.org/x/sys/unix"
	corev1 "k8s.io/api/core/v1"

	"github.com/raykeeper/raykeeper/lab/internal/network"
)

// Where the fields lie in the headers of IPv4, and of TCP, UDP and SCTP.
const (
	sourceOffset      = 12
	destinationOffset = 16
	portOffset        = 2
)

var protocols = map[corev1.Protocol]byte{
	corev1.ProtocolTCP: unix.IPPROTO_TCP, corev1.ProtocolUDP: unix.IPPROTO_UDP, corev1.ProtocolSCTP: unix.IPPROTO_SCTP,
}

// install replaces the host's filter, in one transaction.
func install(host *network.Host, node netip.Addr, w walls) error {
	conn, err := nftables.New(nftables.WithNetNSFd(host.Network()))
	if err != nil {
		return err
	}
	table := &nftables.Table{Name: "policies", Family: nftables.TableFamilyIPv4}
	// Deleting a table fails unless it exists.
	conn.DelTable(conn.AddTable(table))
	conn.AddTable(table)

	// No policy can part a Pod from itself, or from its node, which probes it.
	always := []opening{
		{peers: netip.MustParsePrefix("127.0.0.0/8")}, {peers: netip.PrefixFrom(host.IP, 32)}, {peers: netip.PrefixFrom(node, 32)},
	}
	// A connection to a Service is judged when the proxy passes it on from this same host.
	services := opening{peers: netip.MustParsePrefix(network.ServiceRange)}
	if w.ingress.stands {
		addChain(conn, &nftables.Chain{Name: "ingress", Table: table, Hooknum: nftables.ChainHookInput}, sourceOffset,
			slices.Concat(always, w.ingress.openings))
	}
	if w.egress.stands {
		addChain(conn, &nftables.Chain{Name: "egress", Table: table, Hooknum: nftables.ChainHookOutput}, destinationOffset,
			slices.Concat(always, []opening{services}, w.egress.openings))
	}
	return conn.Flush()
}

// addChain drops every packet but those of the openings, and of connections that exist.
func addChain(conn *nftables.Conn, chain *nftables.Chain, peerOffset uint32, openings []opening) {
	chain.Type, chain.Priority, chain.Policy = nftables.ChainTypeFilter, nftables.ChainPriorityFilter, new(nftables.ChainPolicyDrop)
	conn.AddChain(chain)
	accept := func(match []expr.Any) {
		conn.AddRule(&nftables.Rule{Table: chain.Table, Chain: chain, Exprs: append(match, &expr.Verdict{Kind: expr.VerdictAccept})})
	}
	known := binaryutil.NativeEndian.PutUint32(expr.CtStateBitESTABLISHED | expr.CtStateBitRELATED)
	accept(masked(&expr.Ct{Key: expr.CtKeySTATE, Register: 1}, known, expr.CmpOpNeq, make([]byte, 4)))
	for _, o := range openings {
		accept(o.match(peerOffset))
	}
}

func (o opening) match(peerOffset uint32) []expr.Any {
	address := &expr.Payload{Base: expr.PayloadBaseNetworkHeader, Offset: peerOffset, Len: 4, DestRegister: 1}
	match := masked(address, net.CIDRMask(o.peers.Bits(), 32), expr.CmpOpEq, o.peers.Addr().AsSlice())
	for _, except := range o.except {
		match = append(match, masked(address, net.CIDRMask(except.Bits(), 32), expr.CmpOpNeq, except.Addr().AsSlice())...)
	}
	if o.protocol == "" {
		return match
	}
	port := binaryutil.BigEndian.PutUint16
	return append(match,
		&expr.Meta{Key: expr.MetaKeyL4PROTO, Register: 1},
		&expr.Cmp{Op: expr.CmpOpEq, Register: 1, Data: []byte{protocols[o.protocol]}},
		&expr.Payload{Base: expr.PayloadBaseTransportHeader, Offset: portOffset, Len: 2, DestRegister: 1},
		&expr.Range{Op: expr.CmpOpEq, Register: 1, FromData: port(o.firstPort), ToData: port(o.lastPort)},
	)
}

// masked loads four bytes, masks them and compares them with a value.
func masked(load expr.Any, mask []byte, op expr.CmpOp, value []byte) []expr.Any {
	return []expr.Any{
		load,
		&expr.Bitwise{SourceRegister: 1, DestRegister: 1, Len: 4, Mask: mask, Xor: make([]byte, 4)},
		&expr.Cmp{Op: op, Register: 1, Data: value},
	}
}
