package clickodds

import (
	"bufio"
	"bytes"
	"context"
	"crypto/tls"
	"encoding/json"
	"errors"
	"fmt"
	"math/rand/v2"
	"net"
	"time"
)

const (
	protocolVersion = 1

	minBackoff = 20 * time.Millisecond
	maxBackoff = 2 * time.Second
	// linger is the pause after a write, in which lines gather for the next.
	linger = 2 * time.Millisecond
)

type hello struct {
	First    uint64 `json:"first"`
	Producer string `json:"producer"`
	Token    string `json:"token,omitempty"`
	Version  int    `json:"version"`
}

func (h hello) line() ([]byte, error) { return jsonLine(map[string]hello{"hello": h}) }

// A reply is one line from the daemon. An error without a line is about the whole stream.
type reply struct {
	Resume *uint64 `json:"resume"`
	Ack    *uint64 `json:"ack"`
	Error  string  `json:"error"`
	Line   uint64  `json:"line"`
	Retry  bool    `json:"retry"` // The same hello may be accepted later.
}

func (r reply) refusal() error {
	if r.Retry {
		return fmt.Errorf("clickodds: the daemon hung up: %s", r.Error)
	}
	return &RefusedError{r.Error}
}

// deliver connects again and again, until the producer is closed or refused.
func (p *Producer) deliver(ctx context.Context) {
	defer close(p.stopped)
	p.mu.Lock()
	defer p.mu.Unlock()
	backoff := minBackoff
	for p.await(ctx, func() bool { return p.err == nil && len(p.lines) > 0 }) == nil {
		acked := p.acked
		p.mu.Unlock()
		err := p.converse(ctx, acked+1)
		p.mu.Lock()

		var refused *RefusedError
		var untrusted *tls.CertificateVerificationError
		if errors.As(err, &refused) || errors.As(err, &untrusted) {
			p.fail(err)
			return
		}
		p.outage = err
		if p.acked > acked {
			backoff = minBackoff
		}
		// The jitter keeps a fleet of producers from returning all at once.
		pause, cancel := context.WithTimeout(ctx, backoff/2+rand.N(backoff/2))
		_ = p.await(pause, func() bool { return false })
		cancel()
		backoff = min(2*backoff, maxBackoff)
	}
}

// converse runs one connection, and returns why it ended.
func (p *Producer) converse(ctx context.Context, first uint64) error {
	conn, err := p.dial(ctx)
	if err != nil {
		return err
	}
	ctx, end := context.WithCancelCause(ctx)
	defer end(nil)
	context.AfterFunc(ctx, func() { conn.Close() })

	greeting, err := hello{first, p.options.Name, p.options.Token, protocolVersion}.line()
	if err != nil {
		return err
	}
	replies := bufio.NewScanner(conn)
	conn.SetDeadline(time.Now().Add(p.options.Timeout))
	if _, err := conn.Write(greeting); err != nil {
		return err
	}
	answer, err := readReply(replies)
	if err != nil {
		return err
	}
	if answer.Resume == nil {
		return answer.refusal()
	}
	if err := p.acknowledge(*answer.Resume); err != nil {
		return err
	}
	conn.SetDeadline(time.Time{})

	written := make(chan struct{})
	go func() {
		defer close(written)
		end(p.writeLines(ctx, conn, *answer.Resume))
	}()
	end(p.readReplies(conn, replies))
	<-written
	return context.Cause(ctx)
}

func (p *Producer) dial(ctx context.Context) (net.Conn, error) {
	dialer := &net.Dialer{Timeout: p.options.Timeout}
	if p.options.TLS == nil {
		return dialer.DialContext(ctx, "tcp", p.address)
	}
	return (&tls.Dialer{NetDialer: dialer, Config: p.options.TLS}).DialContext(ctx, "tcp", p.address)
}

func (p *Producer) writeLines(ctx context.Context, conn net.Conn, sent uint64) error {
	for {
		p.mu.Lock()
		if err := p.await(ctx, func() bool { return p.last() > sent }); err != nil {
			p.mu.Unlock()
			return err
		}
		if sent <= p.acked { // The daemon owed nothing, so its time starts now.
			sent = p.acked
			conn.SetReadDeadline(time.Now().Add(p.options.Timeout))
		}
		batch := bytes.Join(p.lines[sent-p.acked:], nil)
		sent = p.last()
		p.mu.Unlock()

		if _, err := conn.Write(batch); err != nil {
			return err
		}
		time.Sleep(linger)
	}
}

func (p *Producer) readReplies(conn net.Conn, replies *bufio.Scanner) error {
	for {
		r, err := readReply(replies)
		switch {
		case err != nil:
			return err
		case r.Ack != nil:
			if err := p.acknowledge(*r.Ack); err != nil {
				return err
			}
			p.mu.Lock()
			var deadline time.Time
			if len(p.lines) > 0 {
				deadline = time.Now().Add(p.options.Timeout)
			}
			conn.SetReadDeadline(deadline)
			p.mu.Unlock()
		case r.Line > 0:
			p.reject(r.Line, r.Error)
		case r.Error != "":
			return r.refusal()
		}
	}
}

func readReply(replies *bufio.Scanner) (r reply, err error) {
	if !replies.Scan() {
		return r, errors.Join(errors.New("clickodds: the connection ended"), replies.Err())
	}
	err = json.Unmarshal(replies.Bytes(), &r)
	return r, err
}

// acknowledge forgets the lines up to and including the given one.
func (p *Producer) acknowledge(line uint64) error {
	p.mu.Lock()
	defer p.mu.Unlock()
	if line < p.acked || line > p.last() {
		return &RefusedError{fmt.Sprintf("it is at line %d, outside %d to %d", line, p.acked, p.last())}
	}
	for ; p.acked < line; p.acked++ {
		p.bytes -= len(p.lines[0])
		p.lines[0] = nil
		p.lines = p.lines[1:]
	}
	p.outage = nil
	p.notify()
	return nil
}

// reject reports a line once, although the daemon rejects it again if it is resent.
func (p *Producer) reject(line uint64, reason string) {
	p.mu.Lock()
	if line <= max(p.acked, p.reported) || line > p.last() {
		p.mu.Unlock()
		return
	}
	p.reported = line
	text := p.lines[line-p.acked-1]
	p.mu.Unlock()
	p.options.OnRejected(Rejection{string(text[:len(text)-1]), reason})
}
