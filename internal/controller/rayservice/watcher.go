package rayservice

import (
	"context"
	"errors"
	"reflect"
	"regexp"
	"sync"
	"time"

	"github.com/raykeeper/raykeeper/internal/controller/raywatch"
	"github.com/raykeeper/raykeeper/internal/model/diagnose"
	"github.com/raykeeper/raykeeper/internal/ray"
)

const (
	pollInterval = time.Second
	callTimeout  = 10 * time.Second
	// deployTimeout is long because the first config starts Serve's controller and proxy.
	deployTimeout = 2 * time.Minute
	// failureThreshold is how many calls in a row must fail to count. One slow answer must not take
	// the head out of the Service.
	failureThreshold = 3
)

// varyingText matches what differs between two reports of one error: ports, times and IDs.
var varyingText = regexp.MustCompile(`[0-9a-f:.]{5,}`)

// deployRequest is one config as it is sent to Serve.
type deployRequest struct {
	// config is the user's part of body.
	config string
	body   []byte
	digest string
}

// watcherInput is what a headWatcher deploys.
type watcherInput struct {
	// fallback is made from the config on record. It is deployed while Ray rejects wanted.
	wanted, fallback *deployRequest
	// record keeps a new watcher from sending again what the session has already.
	record serveRecord
}

// acceptedRequest is a deployRequest that a session of Ray has accepted.
type acceptedRequest struct{ config, digest, session string }

// reply is what a headWatcher has learned.
type reply struct {
	// status is nil until the dashboard has answered.
	status   *ray.ServeStatus
	session  string
	accepted acceptedRequest
	// rejected is the digest of a request that Ray refuses, and rejection is Ray's reason.
	rejected, rejection string
	// failing means that the last call failed, so that status may be out of date.
	failing bool
	// lastError is set once the failures have reached the threshold.
	lastError string
	// denial explains lastError, if a credential or a permission is lacking.
	denial *diagnose.Finding
	// proxyUp and proxyDown are both false while the head's proxy is in doubt.
	proxyUp, proxyDown bool
}

// headWatcher keeps Serve on one head configured, and reads its state.
type headWatcher struct {
	head  *raywatch.Head
	serve *ray.Serve
	// proxy is nil if Serve runs none.
	proxy                   *ray.ServeProxy
	reply                   reply
	failures, proxyFailures int
}

// newHeadWatcher takes the addresses of the dashboard and of the proxy, which is empty if Serve runs none.
func newHeadWatcher(head *raywatch.Head, dashboard, proxy string) *headWatcher {
	w := &headWatcher{head: head, serve: head.Serve(dashboard, ray.Polled())}
	if proxy != "" {
		w.proxy = head.ServeProxy(proxy)
	}
	return w
}

// Close implements raywatch.Task.
func (w *headWatcher) Close() {
	w.serve.Close()
	if w.proxy != nil {
		w.proxy.Close()
	}
}

// Step implements raywatch.Task.
func (w *headWatcher) Step(ctx context.Context, in watcherInput) (reply, time.Duration) {
	// The two calls run side by side, so that a head that hangs is known after one timeout.
	var proxyCheck sync.WaitGroup
	if w.proxy != nil {
		proxyCheck.Go(func() { w.checkProxy(ctx) })
	}
	err := w.poll(ctx, in)
	proxyCheck.Wait()
	w.reply.proxyUp = w.proxy != nil && w.proxyFailures == 0
	w.reply.proxyDown = w.proxyFailures >= failureThreshold
	w.countFailure(err)
	w.reply.denial = nil
	if w.reply.lastError != "" {
		w.reply.denial = w.head.Explain(err)
	}
	return w.reply, pollInterval
}

func (w *headWatcher) checkProxy(ctx context.Context) {
	ctx, cancel := context.WithTimeout(ctx, callTimeout)
	defer cancel()
	w.proxyFailures++
	if w.proxy.Healthy(ctx) {
		w.proxyFailures = 0
	}
}

// countFailure takes the result of a poll. Success clears the count.
func (w *headWatcher) countFailure(err error) {
	w.reply.failing = err != nil
	if err == nil {
		w.failures, w.reply.lastError = 0, ""
		return
	}
	w.failures++
	// A dashboard is slow while Serve starts. After that, one timeout is wait enough.
	if errors.Is(err, context.DeadlineExceeded) && w.reply.accepted.digest != "" {
		w.failures = max(w.failures, failureThreshold)
	}
	// Each new text is a write of the status, so the same error keeps its first wording.
	same := varyingText.ReplaceAllString(err.Error(), "") == varyingText.ReplaceAllString(w.reply.lastError, "")
	if w.failures >= failureThreshold && !same {
		w.reply.lastError = err.Error()
	}
}

// poll reads Serve's state, and deploys if the session does not run the right request.
func (w *headWatcher) poll(ctx context.Context, in watcherInput) error {
	if w.reply.status == nil {
		w.reply.accepted = acceptedRequest{in.record.Config, in.record.Digest, in.record.Session}
	}
	if err := w.readStatus(ctx); err != nil {
		return err
	}
	if w.reply.accepted.session != w.reply.session || len(w.reply.status.Apps) == 0 {
		w.reply.accepted = acceptedRequest{}
	}
	next := in.wanted
	if next != nil && next.digest == w.reply.rejected {
		next = in.fallback
	}
	if next == nil || next.digest == w.reply.accepted.digest || next.digest == w.reply.rejected {
		return nil
	}
	return w.deploy(ctx, next)
}

// deploy counts a request as accepted only with a status read after it, so that the old state is never taken for the new.
func (w *headWatcher) deploy(ctx context.Context, next *deployRequest) error {
	session := w.reply.session
	sending, cancel := context.WithTimeout(ctx, deployTimeout)
	defer cancel()
	err := w.serve.Deploy(sending, next.body)
	if rejected, ok := errors.AsType[*ray.Rejected](err); ok {
		w.reply.rejected, w.reply.rejection = next.digest, rejected.Message
		return nil
	}
	// Even a request that failed may have replaced what ran.
	w.reply.accepted = acceptedRequest{}
	if err != nil {
		return err
	}
	if err := w.readStatus(ctx); err != nil {
		return err
	}
	w.reply.accepted = acceptedRequest{next.config, next.digest, session}
	return nil
}

func (w *headWatcher) readStatus(ctx context.Context) error {
	ctx, cancel := context.WithTimeout(ctx, callTimeout)
	defer cancel()
	// The session is read second. Otherwise a restart between the calls would get the config sent twice.
	status, err := w.serve.Status(ctx)
	if err != nil {
		return err
	}
	// A new session runs no application of the old one's, unless fault tolerance has kept its name too.
	if !w.reply.failing && len(status.Apps) > 0 && reflect.DeepEqual(status, w.reply.status) {
		return nil
	}
	session, err := w.serve.Session(ctx)
	if err != nil {
		return err
	}
	w.reply.session, w.reply.status = session, status
	return nil
}
