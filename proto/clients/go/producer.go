package clickodds

import (
	"bytes"
	"cmp"
	"context"
	cryptorand "crypto/rand"
	"crypto/tls"
	"errors"
	"fmt"
	"log/slog"
	"math/rand/v2"
	"sync"
	"time"
)

// ErrClosed is returned by a Producer that has been closed.
var ErrClosed = errors.New("clickodds: the producer is closed")

// A RefusedError is the daemon's reason for not taking a producer's stream, such as a wrong token.
// Trying again would not help, so the producer stops.
type RefusedError struct{ Reason string }

func (e *RefusedError) Error() string { return "clickodds: the daemon refused: " + e.Reason }

// A Rejection is one line that the daemon would not learn from. The stream goes on.
type Rejection struct {
	Line   string
	Reason string
}

// ProducerOptions all have defaults.
type ProducerOptions struct {
	// Name begins the producer's name. A random part follows, since a name stands for one stream.
	Name  string
	Token string
	TLS   *tls.Config
	// UpstreamR keeps 1 in this many non-clicks, at random, and tells the daemon so.
	UpstreamR float64
	// BufferBytes bounds the lines that await an acknowledgement. The default is 16 MiB.
	BufferBytes int
	// Timeout is how long the daemon may keep the producer waiting before it reconnects. The default
	// is 30 s.
	Timeout time.Duration
	// OnRejected runs on the producer's goroutine, so it must not wait for the producer. The default
	// logs a warning.
	OnRejected func(Rejection)
}

// A Producer streams events to a daemon in the background, and keeps each until the daemon has
// acknowledged it. It is safe for concurrent use.
type Producer struct {
	address string
	options ProducerOptions
	stop    context.CancelFunc
	stopped chan struct{}

	mu       sync.Mutex
	lines    [][]byte // Lines acked+1 onwards.
	bytes    int
	acked    uint64
	reported uint64        // The last line passed to OnRejected.
	outage   error         // Why the daemon cannot be reached, while it cannot.
	err      error         // Why the producer has stopped.
	changed  chan struct{} // Made by a waiter, and closed at the next change.
}

// NewProducer returns at once, and connects to address (host:port) when it has lines to send.
func NewProducer(address string, options ProducerOptions) (*Producer, error) {
	options.UpstreamR = cmp.Or(options.UpstreamR, 1)
	if !(options.UpstreamR >= 1) {
		return nil, fmt.Errorf("clickodds: UpstreamR is %v, but 1 in 10 is written 10", options.UpstreamR)
	}
	var suffix [8]byte
	if _, err := cryptorand.Read(suffix[:]); err != nil {
		return nil, err
	}
	options.Name = fmt.Sprintf("%s-%x", cmp.Or(options.Name, "go"), suffix)
	options.BufferBytes = cmp.Or(options.BufferBytes, 16<<20)
	options.Timeout = cmp.Or(options.Timeout, 30*time.Second)
	if options.OnRejected == nil {
		options.OnRejected = func(r Rejection) {
			slog.Warn("clickodds rejected a line", "reason", r.Reason, "line", r.Line)
		}
	}

	ctx, stop := context.WithCancel(context.Background())
	p := &Producer{address: address, options: options, stop: stop, stopped: make(chan struct{})}
	go p.deliver(ctx)
	return p, nil
}

// Send queues an event, unless it is a non-click that thinning drops. While the buffer is full it
// waits. If it returns an error, the event was not queued.
func (p *Producer) Send(ctx context.Context, event Event) error {
	if !event.Clicked && rand.Float64()*p.options.UpstreamR >= 1 {
		return nil
	}
	line, err := event.line(p.options.UpstreamR)
	if err != nil {
		return fmt.Errorf("clickodds: %w", err)
	}
	return p.queue(ctx, line)
}

// SendImpression is like Send, but never thins, since each model has its own negatives.
func (p *Producer) SendImpression(ctx context.Context, impression Impression) error {
	line, err := impression.line()
	if err != nil {
		return fmt.Errorf("clickodds: %w", err)
	}
	return p.queue(ctx, line)
}

// SendOutcome is like Send for an outcome, such as "click", of the impression that had this id.
func (p *Producer) SendOutcome(ctx context.Context, outcome, id string) error {
	line, err := outcomeLine(outcome, id)
	if err != nil {
		return fmt.Errorf("clickodds: %w", err)
	}
	return p.queue(ctx, line)
}

// SendConversion is like Send for the conversion or click of the impression that had this id.
func (p *Producer) SendConversion(ctx context.Context, id string) error {
	line, err := jsonLine(map[string]string{"conversion": id})
	if err != nil {
		return fmt.Errorf("clickodds: %w", err)
	}
	return p.queue(ctx, line)
}

// SendLine is like Send for a line in any format that the daemon reads. It is never thinned.
func (p *Producer) SendLine(ctx context.Context, line string) error {
	terminated := []byte(line + "\n")
	if bytes.Count(terminated, []byte("\n")) > 1 {
		return errors.New("clickodds: a line cannot contain a newline")
	}
	return p.queue(ctx, terminated)
}

// Flush waits until the daemon has acknowledged everything queued before the call.
func (p *Producer) Flush(ctx context.Context) error {
	p.mu.Lock()
	defer p.mu.Unlock()
	last := p.last()
	return p.await(ctx, func() bool { return p.acked >= last })
}

// Close waits for every line to be acknowledged and stops the producer. It stops it even if ctx
// ends first, and then says how many lines may be lost.
func (p *Producer) Close(ctx context.Context) error {
	p.mu.Lock()
	err := p.await(ctx, func() bool { return len(p.lines) == 0 })
	if err != nil {
		err = fmt.Errorf("%w; %d lines were not acknowledged", err, len(p.lines))
	}
	p.fail(ErrClosed)
	p.mu.Unlock()
	p.stop()
	<-p.stopped
	return err
}

func (p *Producer) queue(ctx context.Context, line []byte) error {
	p.mu.Lock()
	defer p.mu.Unlock()
	hasRoom := func() bool { return p.bytes == 0 || p.bytes+len(line) <= p.options.BufferBytes }
	if err := cmp.Or(p.await(ctx, hasRoom), p.err); err != nil {
		return err
	}
	p.lines = append(p.lines, line)
	p.bytes += len(line)
	p.notify()
	return nil
}

// The methods below need p.mu to be held.

func (p *Producer) last() uint64 { return p.acked + uint64(len(p.lines)) }

// await releases p.mu while it waits.
func (p *Producer) await(ctx context.Context, ready func() bool) error {
	for !ready() {
		if p.err != nil {
			return p.err
		}
		if ctx.Err() != nil {
			return errors.Join(ctx.Err(), p.outage)
		}
		if p.changed == nil {
			p.changed = make(chan struct{})
		}
		changed := p.changed
		p.mu.Unlock()
		select {
		case <-changed:
		case <-ctx.Done():
		}
		p.mu.Lock()
	}
	return nil
}

func (p *Producer) notify() {
	if p.changed != nil {
		close(p.changed)
		p.changed = nil
	}
}

func (p *Producer) fail(err error) {
	p.err = cmp.Or(p.err, err)
	p.notify()
}
