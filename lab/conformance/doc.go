// Package conformance checks that the lab's node behaves as a kubelet does.
// Its tests skip unless they run in the lab:
//
//	bin/lab run -- go test -C lab ./conformance
package conformance
