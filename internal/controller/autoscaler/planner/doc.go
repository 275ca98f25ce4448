// Package planner turns Ray's demand into a scaling decision. It is pure.
//
// Planning is greedy bin packing, in four steps:
//
//  1. newProblem converts the Input into vectors of fixed-point amounts, and sets aside the work that
//     can never fit (problem.go, infeasible.go).
//  2. A packing puts the work on the nodes that are busy already, hardest first. What is left goes to
//     empty replicas, tier by tier: idle and starting ones before new ones (pack.go, pool.go, offer.go).
//  3. Packing is repeated until the next plan would agree with it (search.go).
//  4. Plan adds the new replicas that got work, removes the expired ones that got none, and says what
//     each kind of work waits for (plan.go, remove.go, wait.go).
//
// The terms:
//
//   - A shape is the resources and label selectors of a request, and an item is a number of equal requests.
//   - A gang is a placement group, whose bundles are all placed or none.
//   - The floor is what request_resources asks for. It counts a node's whole capacity, busy or not.
//   - A replica is one or more hosts that come and go together. A bin is a host as a packing fills it.
//   - A replica is opened when a packing first gives it work.
package planner
