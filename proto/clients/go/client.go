package clickodds

import (
	"bytes"
	"cmp"
	"context"
	"crypto/tls"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"strings"
	"time"
)

// ClientOptions all have defaults.
type ClientOptions struct {
	Token string
	TLS   *tls.Config
	// Timeout bounds a query, as its context's deadline also does. The default is 1 s.
	Timeout time.Duration
}

// A Client asks a daemon for click probabilities. It is safe for concurrent use, and keeps its
// connections open.
type Client struct {
	url   string
	token string
	http  *http.Client
}

// A Prediction holds one probability for each ad, all from one version of the model.
type Prediction struct {
	P            []float64 `json:"p"`
	ModelVersion uint64    `json:"model_version"`
	// Warm is false while the model has seen too few clicks to bid on.
	Warm bool `json:"warm"`
}

// A QueryError is the daemon's answer to a query that it would not take.
type QueryError struct {
	Status int
	Detail string `json:"detail"`
}

func (e *QueryError) Error() string {
	return fmt.Sprintf("clickodds: status %d: %s", e.Status, e.Detail)
}

// NewClient takes the daemon's base URL, such as http://127.0.0.1:7601.
func NewClient(url string, options ClientOptions) *Client {
	transport := &http.Transport{
		TLSClientConfig:     options.TLS,
		MaxIdleConnsPerHost: 64,
		IdleConnTimeout:     30 * time.Second,
	}
	return &Client{
		url:   strings.TrimSuffix(url, "/") + "/v1/predict/batch",
		token: options.Token,
		http:  &http.Client{Transport: transport, Timeout: cmp.Or(options.Timeout, time.Second)},
	}
}

// Predict scores each item, or the shared features alone if there are no items. An item's field
// overrides a shared one.
func (c *Client) Predict(ctx context.Context, shared Features, items ...Features) (Prediction, error) {
	body, err := queryBody(shared, items)
	if err != nil {
		return Prediction{}, fmt.Errorf("clickodds: %w", err)
	}
	request, err := http.NewRequestWithContext(ctx, http.MethodPost, c.url, bytes.NewReader(body))
	if err != nil {
		return Prediction{}, err
	}
	request.Header.Set("Content-Type", "application/json")
	// A query changes nothing. This unsent header lets net/http repeat it on a stale connection.
	request.Header["Idempotency-Key"] = nil
	if c.token != "" {
		request.Header.Set("Authorization", "Bearer "+c.token)
	}

	response, err := c.http.Do(request)
	if err != nil {
		return Prediction{}, err
	}
	defer response.Body.Close()
	answer, err := io.ReadAll(response.Body)
	if err != nil {
		return Prediction{}, err
	}
	if response.StatusCode != http.StatusOK {
		problem := &QueryError{Detail: http.StatusText(response.StatusCode)}
		_ = json.Unmarshal(answer, problem) // A proxy's answer need not be JSON.
		problem.Status = response.StatusCode
		return Prediction{}, problem
	}
	prediction := Prediction{Warm: true}
	if err := json.Unmarshal(answer, &prediction); err != nil {
		return Prediction{}, fmt.Errorf("clickodds: %w", err)
	}
	if len(prediction.P) != max(len(items), 1) {
		return Prediction{}, errors.New("clickodds: the answer does not have one p for each item")
	}
	return prediction, nil
}

// Close closes the connections that are not in use.
func (c *Client) Close() { c.http.CloseIdleConnections() }

func queryBody(shared Features, items []Features) ([]byte, error) {
	list := make([]Features, max(len(items), 1))
	copy(list, items)
	for i, item := range list {
		list[i] = item.orEmpty()
	}
	return jsonLine(map[string]any{"items": list, "shared": shared.orEmpty()})
}
