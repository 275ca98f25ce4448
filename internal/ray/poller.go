package ray

import (
	"bufio"
	"cmp"
	"context"
	"errors"
	"io"
	"math"
	"net"
	"net/http"
	"sync/atomic"
	"time"
)

// Polled is for a client that asks a dashboard the same every second, for days, beside thousands like it. It must be closed.
func Polled() Option { return func(a *access) { a.polled = true } }

// poller makes GETs on one connection, in its caller's goroutine. An http.Transport keeps two goroutines for each
// connection, and spends more on handing a request between them than on the request.
type poller struct{ idle atomic.Pointer[polledConn] }

type polledConn struct {
	net.Conn
	// limit bounds a reply's header.
	limit  io.LimitedReader
	reader *bufio.Reader
	writer *bufio.Writer
}

// RoundTrip implements http.RoundTripper.
func (p *poller) RoundTrip(request *http.Request) (*http.Response, error) {
	ctx := request.Context()
	// The server may have closed the connection meanwhile, and a GET can be repeated.
	if conn := p.idle.Swap(nil); conn != nil {
		if reply, err := p.exchange(conn, request); err == nil || ctx.Err() != nil {
			return reply, err
		}
	}
	dialled, err := new(net.Dialer).DialContext(ctx, "tcp", request.URL.Host)
	if err != nil {
		return nil, err
	}
	const bufferSize = 1 << 10
	conn := &polledConn{Conn: dialled, limit: io.LimitedReader{R: dialled}, writer: bufio.NewWriterSize(dialled, bufferSize)}
	conn.reader = bufio.NewReaderSize(&conn.limit, 2*bufferSize)
	return p.exchange(conn, request)
}

func (p *poller) exchange(conn *polledConn, request *http.Request) (*http.Response, error) {
	body := &polledBody{poller: p, conn: conn, ctx: request.Context()}
	body.unwatch = context.AfterFunc(body.ctx, func() { _ = conn.SetDeadline(time.Unix(0, 0)) })
	reply, err := conn.ask(request)
	if err != nil {
		_ = body.Close()
		return nil, cmp.Or(body.ctx.Err(), err)
	}
	body.Reader, body.keepAlive = reply.Body, !reply.Close
	reply.Body = body
	return reply, nil
}

func (c *polledConn) ask(request *http.Request) (*http.Response, error) {
	if err := cmp.Or(request.Write(c.writer), c.writer.Flush()); err != nil {
		return nil, err
	}
	c.limit.N = maxReplyHeader
	defer func() { c.limit.N = math.MaxInt64 }()
	return http.ReadResponse(c.reader, request)
}

func (p *poller) keep(conn *polledConn) {
	if other := p.idle.Swap(conn); other != nil {
		_ = other.Close()
	}
}

// polledBody gives its connection back once it has been read to its end, and closed.
type polledBody struct {
	io.Reader
	poller *poller
	conn   *polledConn
	ctx    context.Context
	// unwatch returns false if the context has ended.
	unwatch          func() bool
	keepAlive, whole bool
}

func (b *polledBody) Read(into []byte) (int, error) {
	n, err := b.Reader.Read(into)
	b.whole = errors.Is(err, io.EOF)
	if err != nil && !b.whole {
		err = cmp.Or(b.ctx.Err(), err)
	}
	return n, err
}

func (b *polledBody) Close() error {
	conn := b.conn
	b.conn = nil
	switch {
	case conn == nil:
	case b.unwatch() && b.whole && b.keepAlive && conn.reader.Buffered() == 0:
		b.poller.keep(conn)
	default:
		return conn.Close()
	}
	return nil
}
