package rayservice

import (
	"context"
	"errors"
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
	// The first config starts Serve's controller and proxy.
	deployTimeout = 2 * time.Minute
	// strikes is how many calls in a row must fail to count. One slow answer must not take the
	// head out of the Service.
	strikes = 3
)

// changeable matches what differs between two reports of one error: ports, times and IDs.
var changeable = regexp.MustCompile(`[0-9a-f:.]{5,}`)

// order is one request to Serve.
type order struct {
	// config is the user's part of body.
	config string
	body   []byte
	digest string
}

// orders are a follower's input.
type orders struct {
	// fallback holds the config on record. It stands while Ray rejects wanted's.
	wanted, fallback *order
	record           serveRecord
}

// receipt is an order that a session has taken.
type receipt struct{ config, digest, session string }

// word is what a head has said.
type word struct {
	// status is nil until the dashboard has answered.
	status  *ray.ServeStatus
	session string
	taken   receipt
	// rejected is the digest of an order that Ray refuses, and rejection Ray's reason.
	rejected, rejection string
	// failing means that the last call failed, so that status may be out of date. silence is its
	// error, once that has lasted.
	failing bool
	silence string
	// denial is set while the silence is for want of a credential or a permission.
	denial *diagnose.Finding
	// proxyUp and proxyDown are both false while the head's proxy is in doubt.
	proxyUp, proxyDown bool
}

// follower keeps Serve on one head configured, and reads its state.
type follower struct {
	head  *raywatch.Head
	serve *ray.Serve
	// proxy is empty if Serve runs none.
	proxy                   string
	word                    word
	failures, proxyFailures int
}

func (f *follower) Close() { f.serve.Close() }

func (f *follower) Step(ctx context.Context, in orders) (word, time.Duration) {
	// The two calls run side by side, so that a head that hangs is known after one timeout.
	var proxyCheck sync.WaitGroup
	if f.proxy != "" {
		proxyCheck.Go(func() { f.checkProxy(ctx) })
	}
	err := f.poll(ctx, in)
	proxyCheck.Wait()
	f.word.proxyUp, f.word.proxyDown = f.proxy != "" && f.proxyFailures == 0, f.proxyFailures >= strikes
	f.count(err)
	f.word.denial = nil
	if f.word.silence != "" {
		f.word.denial = f.head.Explain(err)
	}
	return f.word, pollInterval
}

func (f *follower) checkProxy(ctx context.Context) {
	ctx, cancel := context.WithTimeout(ctx, callTimeout)
	defer cancel()
	f.proxyFailures++
	if f.head.ProxyHealthy(ctx, f.proxy) {
		f.proxyFailures = 0
	}
}

// count takes the result of a poll.
func (f *follower) count(err error) {
	f.word.failing = err != nil
	if err == nil {
		f.failures, f.word.silence = 0, ""
		return
	}
	f.failures++
	// A dashboard is slow while Serve starts. Later, one timeout is longer than all the strikes.
	if errors.Is(err, context.DeadlineExceeded) && f.word.taken.digest != "" {
		f.failures = max(f.failures, strikes)
	}
	// Each new text is a write of the status, so the same error keeps its first wording.
	same := changeable.ReplaceAllString(err.Error(), "") == changeable.ReplaceAllString(f.word.silence, "")
	if f.failures >= strikes && !same {
		f.word.silence = err.Error()
	}
}

func (f *follower) poll(ctx context.Context, in orders) error {
	if f.word.status == nil {
		f.word.taken = receipt{in.record.Config, in.record.Digest, in.record.Session}
	}
	if err := f.look(ctx); err != nil {
		return err
	}
	if f.word.taken.session != f.word.session || len(f.word.status.Apps) == 0 {
		f.word.taken = receipt{}
	}
	next := in.wanted
	if next != nil && next.digest == f.word.rejected {
		next = in.fallback
	}
	if next == nil || next.digest == f.word.taken.digest || next.digest == f.word.rejected {
		return nil
	}
	return f.deploy(ctx, next)
}

// deploy gives a receipt only with a status read after it, so that the old state is never taken for the new.
func (f *follower) deploy(ctx context.Context, next *order) error {
	session := f.word.session
	sending, cancel := context.WithTimeout(ctx, deployTimeout)
	defer cancel()
	err := f.serve.Deploy(sending, next.body)
	if rejected := (*ray.Rejected)(nil); errors.As(err, &rejected) {
		f.word.rejected, f.word.rejection = next.digest, rejected.Message
		return nil
	}
	// Even a request that failed may have replaced what ran.
	f.word.taken = (receipt{})
	if err == nil {
		err = f.look(ctx)
	}
	if err == nil {
		f.word.taken = receipt{next.config, next.digest, session}
	}
	return err
}

func (f *follower) look(ctx context.Context) error {
	ctx, cancel := context.WithTimeout(ctx, callTimeout)
	defer cancel()
	// The session comes second: else a restart between the calls would get the config sent twice.
	status, err := f.serve.Status(ctx)
	if err != nil {
		return err
	}
	session, err := f.serve.Session(ctx)
	if err == nil {
		f.word.session, f.word.status = session, status
	}
	return err
}
