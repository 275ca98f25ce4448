package ray

import (
	"maps"
	"math"
	"strings"

	"github.com/raykeeper/raykeeper/internal/ray/internal/gcspb"
)

// lastSecond is in the year 9000. `ray status` fails on a time that Python cannot represent.
const lastSecond = 221_845_392_000

// validUTF8 makes a string fit for protobuf, which takes only UTF-8.
func validUTF8(s string) string { return strings.ToValidUTF8(s, "?") }

func encodeReport(in Report, version int64) *gcspb.Report {
	report := &gcspb.Report{Seen: in.Seen, Version: version}
	for _, node := range in.Starting {
		report.Starting = append(report.Starting, &gcspb.Starting{
			Group: validUTF8(node.Group), Instance: validUTF8(node.Pod),
			Ip: validUTF8(node.IP), Details: validUTF8(node.Details),
		})
	}
	for _, failure := range in.Failures {
		since := min(max(failure.Since.Unix(), 0), lastSecond)
		report.Failures = append(report.Failures, &gcspb.Failure{
			Group: validUTF8(failure.Group), Reason: validUTF8(failure.Reason),
			Count: max(failure.Count, 1), StartedUnix: since, FailedUnix: since,
		})
	}
	for _, demand := range in.Infeasible.Demands {
		report.InfeasibleRequests = append(report.InfeasibleRequests, encodeRequest(demand.Request))
	}
	report.InfeasibleGangs = gcspb.Each(in.Infeasible.Gangs, EncodeGang)
	if len(in.Infeasible.Floor) > 0 {
		report.InfeasibleFloors = []*gcspb.Floor{{Demands: gcspb.Each(in.Infeasible.Floor, EncodeDemand)}}
	}
	return report
}

// EncodeGang returns a gang as it is on the wire. Like EncodeDemand, it is exported for package raytest.
func EncodeGang(in Gang) *gcspb.Gang {
	return &gcspb.Gang{Details: in.Details, Bundles: gcspb.Each(in.Bundles, encodeRequest)}
}

// EncodeDemand returns a demand as it is on the wire.
func EncodeDemand(in Demand) *gcspb.Demand {
	return &gcspb.Demand{Request: encodeRequest(in.Request), Count: in.Count}
}

func encodeRequest(in Request) *gcspb.Request {
	request := &gcspb.Request{Resources: in.Resources}
	if in.Apart != "" {
		request.Placements = append(request.Placements, &gcspb.Placement{Apart: &gcspb.Label{Name: in.Apart}})
	}
	if in.Together != "" {
		request.Placements = append(request.Placements, &gcspb.Placement{Together: &gcspb.Label{Name: in.Together}})
	}
	for _, rules := range in.Selectors {
		selector := &gcspb.Selector{}
		for _, rule := range rules {
			operator := gcspb.Rule_IN
			if rule.Not {
				operator = gcspb.Rule_NOT_IN
			}
			selector.Rules = append(selector.Rules, &gcspb.Rule{Key: rule.Key, Operator: operator, Values: rule.Values})
		}
		request.Selectors = append(request.Selectors, selector)
	}
	return request
}

func encodeConfig(groups []GroupConfig) *gcspb.Config {
	config := &gcspb.Config{}
	for _, in := range groups {
		group := &gcspb.Group{
			Name: validUTF8(in.Name), Resources: map[string]uint64{},
			Min: uint32(max(in.Min, 0)), Max: max(in.Max, 0),
		}
		if in.Max == math.MaxInt32 {
			group.Max = -1
		}
		for name, amount := range bounded(maps.Clone(in.Resources)) {
			// Too low a figure would make Ray Train refuse a run that fits.
			group.Resources[validUTF8(name)] = uint64(math.Ceil(amount))
		}
		config.Groups = append(config.Groups, group)
	}
	return config
}
