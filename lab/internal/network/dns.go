package network

import (
	"net"

	"github.com/miekg/dns"
)

// answer never forwards: a name that the table lacks does not exist.
func (t *table) answer(query *dns.Msg) *dns.Msg {
	reply := new(dns.Msg).SetReply(query)
	reply.Authoritative, reply.RecursionAvailable = true, true
	for _, question := range reply.Question {
		ips := t.lookup(question.Name)
		if len(ips) == 0 {
			reply.Rcode = dns.RcodeNameError
		}
		if question.Qtype != dns.TypeA {
			continue
		}
		for _, ip := range ips {
			header := dns.RR_Header{Name: question.Name, Rrtype: dns.TypeA, Class: dns.ClassINET}
			reply.Answer = append(reply.Answer, &dns.A{Hdr: header, A: net.ParseIP(ip)})
		}
	}
	return reply
}
