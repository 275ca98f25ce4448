package planner

import (
	"cmp"
	"fmt"
	"maps"
	"math"
	"slices"
	"strconv"
	"strings"

	"github.com/raykeeper/raykeeper/internal/ray"
)

const (
	// maxListed is the most entries that any list in a message names.
	maxListed = 3
	// maxClause is the most bytes in one clause, since users choose names and labels.
	maxClause = 240
)

// Describe names the shapes of the work, as in "tasks or actors that need 8 GPUs; a placement group
// of 4 bundles of 1 CPU". It is at most 1 KiB, and changes with neither the order nor the number of tasks.
func Describe(unmet ray.Unmet) string {
	var tasks, gangs, floor []string
	for _, d := range unmet.Demands {
		tasks = append(tasks, "tasks or actors that need "+describeRequest(withoutBundleNames(d.Request)))
	}
	for _, gang := range unmet.Gangs {
		gangs = append(gangs, "a placement group of "+describeGang(gang))
	}
	if len(unmet.Floor) > 0 {
		floor = []string{"request_resources for " + describeFloor(unmet.Floor)}
	}
	slices.Sort(tasks)
	slices.Sort(gangs)
	clauses := slices.Compact(slices.Concat(floor, gangs, tasks))
	return joinClauses(clauses, len(clauses))
}

// withoutBundleNames turns CPU_group_0_<id> back into CPU, which is what the user asked for.
func withoutBundleNames(r ray.Request) ray.Request {
	resources := make(ray.Resources, len(r.Resources))
	for name, amount := range r.Resources {
		plain := bundleSuffix.ReplaceAllString(name, "")
		if plain == name || plain != "bundle" {
			resources[plain] = amount
		}
	}
	r.Resources = resources
	return r
}

// explainAdditions names what the group's new replicas are for.
func (p *packing) explainAdditions(g *group) string {
	var clauses []string
	if g.belowMin() > 0 {
		clauses = append(clauses, fmt.Sprintf("minReplicas is %d", g.Min))
	}
	total, seen := len(clauses), map[any]bool{}
	for _, o := range p.opened {
		if o.pool.group != g || o.hypothetical() {
			continue
		}
		for _, it := range o.causes {
			if seen[it.work()] {
				continue
			}
			seen[it.work()] = true
			total++
			if total <= maxListed {
				clauses = append(clauses, p.describeCause(it))
			}
		}
	}
	return joinClauses(clauses, total)
}

func (pr *problem) describeCause(it *item) string {
	switch {
	case it.floor:
		floor := make([]ray.Demand, len(pr.floor))
		for i, part := range pr.floor {
			floor[i] = ray.Demand{Request: part.Request, Count: part.count}
		}
		return "request_resources asks for " + describeFloor(floor)
	case it.gang != nil && len(it.gang.gangs) == 1:
		return "a placement group waits for " + describeGang(it.gang.gangs[0])
	case it.gang != nil:
		return fmt.Sprintf("%d placement groups each wait for %s", len(it.gang.gangs), describeGang(it.gang.gangs[0]))
	case it.count == 1:
		return "1 task waits for " + describeRequest(it.Request)
	case len(describeResources(it.Resources)) == 0:
		return fmt.Sprintf("%d tasks wait for %s", it.count, describeRequest(it.Request))
	}
	return fmt.Sprintf("%d tasks wait for %s each%s", it.count, joinWithAnd(describeResources(it.Resources)), onNode(it.Selectors))
}

// joinClauses joins the first few of total clauses.
func joinClauses(clauses []string, total int) string {
	clauses = clauses[:min(len(clauses), maxListed)]
	for i, clause := range clauses {
		clauses[i] = clip(clause)
	}
	if more := total - len(clauses); more > 0 {
		clauses = append(clauses, fmt.Sprintf("and %d more", more))
	}
	return strings.Join(clauses, "; ")
}

func clip(clause string) string {
	if len(clause) > maxClause {
		return strings.ToValidUTF8(clause[:maxClause], "") + "..."
	}
	return clause
}

// joinWithAnd gives "a, b and c".
func joinWithAnd(words []string) string {
	if len(words) > maxListed+1 {
		words = append(words[:maxListed:maxListed], fmt.Sprintf("%d more", len(words)-maxListed))
	}
	if last := len(words) - 1; last > 0 {
		return strings.Join(words[:last], ", ") + " and " + words[last]
	}
	return strings.Join(words, "")
}

func describeGang(gang ray.Gang) string {
	words := describeBundles(bundleDemands(gang))
	if len(gang.Bundles) > 1 && gang.Bundles[0].Together != "" {
		return words + " on one node"
	}
	if len(gang.Bundles) > 1 && gang.Bundles[0].Apart != "" {
		return words + " on separate nodes"
	}
	return words
}

// describeFloor gives "16 CPUs" for request_resources(num_cpus=16), which Ray sends as bundles of one.
func describeFloor(floor []ray.Demand) string {
	sum := ray.Resources{}
	for _, d := range floor {
		for name, amount := range d.Resources {
			if amount != 1 || len(d.Resources) > 1 || len(d.Selectors) > 0 {
				return describeBundles(floor)
			}
			sum[name] += float64(d.Count)
		}
	}
	return describeRequest(ray.Request{Resources: sum})
}

func describeBundles(demands []ray.Demand) string {
	counts := map[string]float64{}
	for _, d := range demands {
		counts[describeRequest(d.Request)] += float64(d.Count)
	}
	var words []string
	for _, bundle := range slices.Sorted(maps.Keys(counts)) {
		words = append(words, plural(counts[bundle], "bundle")+" of "+bundle)
	}
	return joinWithAnd(words)
}

func describeRequest(r ray.Request) string {
	if words := describeResources(r.Resources); len(words) > 0 {
		return joinWithAnd(words) + onNode(r.Selectors)
	}
	return cmp.Or(strings.TrimPrefix(onNode(r.Selectors), " on "), "a node")
}

func describeResources(resources ray.Resources) []string {
	known := []string{"CPU", "GPU", "TPU", "memory"}
	names := slices.SortedFunc(maps.Keys(resources), func(a, b string) int {
		return cmp.Or(trueFirst(slices.Contains(known, a), slices.Contains(known, b)), cmp.Compare(a, b))
	})
	var words []string
	for _, name := range names {
		switch amount := resources[name]; {
		case !(amount > 0) || strings.HasPrefix(name, implicitPrefix) && amount <= 1:
		case name == "memory" || name == "object_store_memory":
			words = append(words, describeBytes(amount)+" of "+strings.ReplaceAll(name, "_", " "))
		case slices.Contains(known, name):
			words = append(words, plural(amount, name))
		default:
			words = append(words, fmt.Sprintf("%s of %q", number(amount), name))
		}
	}
	return words
}

func onNode(selectors [][]ray.LabelRule) string {
	var alternatives []string
	for _, rules := range selectors {
		if len(rules) == 0 {
			return ""
		}
		var words []string
		for _, rule := range rules {
			operator := "="
			if rule.Not {
				operator = "!="
			}
			words = append(words, rule.Key+operator+strings.Join(slices.Sorted(slices.Values(rule.Values)), "|"))
		}
		slices.Sort(words)
		alternatives = append(alternatives, strings.Join(words, ","))
	}
	if len(alternatives) == 0 {
		return ""
	}
	return " on a node with " + strings.Join(alternatives, " or ")
}

func number(amount float64) string {
	return strconv.FormatFloat(math.Round(amount*fixedOne)/fixedOne, 'f', -1, 64)
}

func plural(amount float64, noun string) string {
	if amount > 1 {
		noun += "s"
	}
	return number(amount) + " " + noun
}

func describeBytes(amount float64) string {
	units := []string{"bytes", "KiB", "MiB", "GiB", "TiB"}
	for ; amount >= 1024 && len(units) > 1; units = units[1:] {
		amount /= 1024
	}
	return number(math.Round(amount*100)/100) + " " + units[0]
}
