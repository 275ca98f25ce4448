// Package reconcile is the skeleton of a pass, which the four controllers share.
//
// A controller implements [Controller] and calls [Add]. The skeleton reads the object, records a
// takeover from KubeRay, and calls the controller with a [Pass]. The controller observes, plans,
// applies with [Pass.Try], and stores the status with [Pass.Report]. The skeleton then schedules
// the next pass.
package reconcile
