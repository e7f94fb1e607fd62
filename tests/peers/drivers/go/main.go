// Lets test_clients.py drive the Go client: a JSON command a line in, and a JSON answer a line out.
package main

import (
	"context"
	"crypto/tls"
	"crypto/x509"
	"encoding/json"
	"errors"
	"log"
	"os"
	"time"

	"clickodds"
	"clickodds/model"
)

type settings struct {
	Events, URL, Token, CA string
	UpstreamR              float64 `json:"upstream_r"`
	BufferBytes            int     `json:"buffer_bytes"`
	Timeout                float64
}

type command struct {
	Do      string
	Events  []clickodds.Event
	Line    string
	Shared  clickodds.Features
	Items   []clickodds.Features
	Count   int
	Model   string
	Models  []string
	Outcome string
	clickodds.Impression
	Timeout float64
}

type driver struct {
	producer *clickodds.Producer
	client   *clickodds.Client
	model    *model.Model
	rejected [][2]string
	settings settings
}

func (d *driver) run(c command) (any, error) {
	ctx, cancel := context.WithTimeout(context.Background(), time.Duration(c.Timeout*1e9))
	defer cancel()
	client := d.client
	if c.Model != "" {
		client = client.Model(c.Model)
	}
	switch c.Do {
	case "send":
		for _, event := range c.Events {
			if err := d.producer.Send(ctx, event); err != nil {
				return nil, err
			}
		}
		return nil, nil
	case "send_line":
		return nil, d.producer.SendLine(ctx, c.Line)
	case "send_conversion":
		return nil, d.producer.SendConversion(ctx, c.Line)
	case "send_impression":
		return nil, d.producer.SendImpression(ctx, c.Impression)
	case "send_outcome":
		return nil, d.producer.SendOutcome(ctx, c.Outcome, c.ID)
	case "predict_models":
		return client.PredictModels(ctx, c.Models, c.Shared, c.Items...)
	case "predict_batch":
		return client.PredictBatch(ctx, c.Shared, c.Items)
	case "uncertainty":
		return client.PredictWithUncertainty(ctx, c.Shared, c.Items)
	case "explain":
		return client.Explain(ctx, c.Shared)
	case "flush":
		if err := d.producer.Flush(ctx); err != nil {
			return nil, err
		}
		return d.rejected, nil
	case "close":
		return nil, d.producer.Close(ctx)
	case "predict":
		return client.Predict(ctx, c.Shared, c.Items...)
	default:
		return d.runModel(ctx, c)
	}
}

func kind(err error) string {
	switch {
	case errors.As(err, new(*clickodds.RefusedError)):
		return "refused"
	case errors.As(err, new(*clickodds.QueryError)):
		return "query"
	case errors.As(err, new(*tls.CertificateVerificationError)):
		return "certificate"
	case errors.Is(err, context.DeadlineExceeded):
		return "timeout"
	}
	return "other"
}

func must[T any](value T, err error) T {
	if err != nil {
		log.Fatal(err)
	}
	return value
}

func main() {
	in, out := json.NewDecoder(os.Stdin), json.NewEncoder(os.Stdout)
	var s settings
	must(0, in.Decode(&s))
	var secure *tls.Config
	if s.CA != "" {
		secure = &tls.Config{RootCAs: x509.NewCertPool()}
		secure.RootCAs.AppendCertsFromPEM(must(os.ReadFile(s.CA)))
	}
	d := &driver{rejected: [][2]string{}, settings: s}
	d.client = clickodds.NewClient(s.URL, clickodds.ClientOptions{Token: s.Token, TLS: secure, Timeout: time.Minute})
	d.producer = must(clickodds.NewProducer(s.Events, clickodds.ProducerOptions{
		Token: s.Token, TLS: secure, UpstreamR: s.UpstreamR, BufferBytes: s.BufferBytes,
		Timeout: time.Duration(s.Timeout * 1e9),
		OnRejected: func(r clickodds.Rejection) {
			d.rejected = append(d.rejected, [2]string{r.Line, r.Reason})
		},
	}))
	for {
		var c command
		if in.Decode(&c) != nil {
			return
		}
		if result, err := d.run(c); err != nil {
			must(0, out.Encode(map[string]any{"error": kind(err), "message": err.Error()}))
		} else {
			must(0, out.Encode(map[string]any{"result": result}))
		}
	}
}
