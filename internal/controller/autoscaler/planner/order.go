package planner

import "cmp"

// trueFirst orders true before false.
func trueFirst(a, b bool) int {
	switch {
	case a == b:
		return 0
	case a:
		return -1
	}
	return 1
}

// hardestFirst puts work for accelerators first, so that other work fills what it leaves.
func hardestFirst(a, b *item) int {
	if a.claim != b.claim {
		return cmp.Compare(b.claim, a.claim)
	}
	return rayOrder(a, b)
}

// rayOrder is the order of Ray's autoscaler, so that both pack alike.
func rayOrder(a, b *item) int {
	rules := func(it *item) int {
		if len(it.Selectors) == 0 {
			return 0
		}
		return len(it.Selectors[0])
	}
	if order := cmp.Or(
		trueFirst(a.apart != "", b.apart != ""),
		cmp.Compare(rules(b), rules(a)),
		cmp.Compare(len(b.dense)+len(b.sparse), len(a.dense)+len(a.sparse)),
		cmp.Compare(b.size, a.size),
	); order != 0 {
		return order
	}
	return cmp.Or(cmp.Compare(b.key, a.key), cmp.Compare(a.apart, b.apart))
}

func hardestGangFirst(a, b *gangKind) int {
	return cmp.Or(cmp.Compare(b.claim(), a.claim()), rayGangOrder(a, b))
}

func rayGangOrder(a, b *gangKind) int {
	return cmp.Or(
		cmp.Compare(b.strict, a.strict),
		cmp.Compare(len(b.gangs[0].Bundles), len(a.gangs[0].Bundles)),
		cmp.Compare(b.key, a.key),
	)
}
