// Package autoscaler scales RayClusters, and writes the content of their AutoscalerReady condition.
//
// Autoscalers runs one raywatch task for each cluster, of one of three kinds:
//
//   - native is the operator's own autoscaler. In each round it reads the state from the GCS, joins it
//     to the Pods (input.go), asks the planner, drains workers and edits the spec (apply.go), and
//     reports back to Ray (report.go).
//   - sidecarWatch checks that Ray's own autoscaler works, by its reports and its log.
//   - fixedWatch looks for work that will never start on a job's cluster with no autoscaler.
//
// All three follow the work that waits (waits.go), and name its cause once it has waited long
// enough (explain.go).
package autoscaler
