// Package rayservice is the RayService controller. It acts through the objects that it creates, and
// through Ray's Serve API.
//
// A service has up to two clusters with a role, which its status names: the active one, and in an
// upgrade the pending one. Any other cluster that it owns is on its way out.
//
// The children always follow the stored status. A pass that promotes a cluster, shifts traffic or
// abandons an upgrade only stores that decision, and the next pass carries it out. A crash between
// the two therefore loses nothing.
//
// The decisions are pure. plan.go and routes.go say what the children should be, rollout.go and
// incremental.go choose the next roles and shares of traffic, and status.go words the result.
// Traffic moves to a cluster that passes the checks in health.go, and leaves one that fails those
// in outage.go. decisions.go has the holds, pauses and aborts, and trial.go the verdict on the
// requests that meter.go counts. retiring.go lets traffic go back to a cluster that has been replaced.
package rayservice
