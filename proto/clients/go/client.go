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
	"net/url"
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
	model string // What comes between /v1 and a route about one model.
	token string
	http  *http.Client
}

// A Prediction holds one probability for each ad, all from one version of the model.
type Prediction struct {
	P            []float64 `json:"p"`
	ModelVersion uint64    `json:"model_version"`
	// Warm is false while the model has seen too few clicks to bid on.
	Warm bool `json:"warm"`
	// LogitSD says how unsure the logit of each P is. Only PredictWithUncertainty gives it.
	LogitSD []float64 `json:"logit_sd"`
}

// A Contribution is what one feature adds to the logit: its weight times X.
type Contribution struct {
	Field        string  `json:"field"`
	Value        string  `json:"value"`
	X            float64 `json:"x"`
	Weight       float64 `json:"weight"`
	Contribution float64 `json:"contribution"`
}

// An Explanation holds a probability, and the parts of its logit.
type Explanation struct {
	P float64 `json:"p"`
	// Q is the probability in traffic that keeps 1 in R non-clicks.
	Q    float64 `json:"q"`
	R    float64 `json:"r"`
	Bias float64 `json:"bias"`
	// Contributions has the largest first.
	Contributions []Contribution `json:"contributions"`
	ModelVersion  uint64         `json:"model_version"`
	Warm          bool           `json:"warm"`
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
		url:   strings.TrimSuffix(url, "/"),
		token: options.Token,
		http:  &http.Client{Transport: transport, Timeout: cmp.Or(options.Timeout, time.Second)},
	}
}

// Model gives a client that asks the model with this name, over the same connections.
func (c *Client) Model(name string) *Client {
	named := *c
	named.model = "/models/" + url.PathEscape(name)
	return &named
}

// Predict scores each item, or the shared features alone if there are no items. An item's field
// overrides a shared one.
func (c *Client) Predict(ctx context.Context, shared Features, items ...Features) (Prediction, error) {
	body, err := queryBody(shared, items)
	if err != nil {
		return Prediction{}, err
	}
	return c.predict(ctx, body, max(len(items), 1))
}

// PredictBatch is like Predict, but gives exactly one p for each item, and so none for no items.
func (c *Client) PredictBatch(ctx context.Context, shared Features, items []Features) (Prediction, error) {
	body, err := batchBody(shared, items)
	if err != nil {
		return Prediction{}, err
	}
	return c.predict(ctx, body, len(items))
}

// PredictWithUncertainty is like PredictBatch, and also gives LogitSD.
func (c *Client) PredictWithUncertainty(ctx context.Context, shared Features, items []Features) (Prediction, error) {
	query := batchQuery(shared, items)
	query["uncertainty"] = true
	body, err := jsonLine(query)
	if err != nil {
		return Prediction{}, err
	}
	return c.predict(ctx, body, len(items))
}

// PredictModels is like Predict, for each of these models in one query.
func (c *Client) PredictModels(ctx context.Context, models []string, shared Features, items ...Features) (map[string]Prediction, error) {
	if len(models) == 0 {
		return nil, errors.New("clickodds: no model is named")
	}
	body, err := queryBody(shared, items)
	if err != nil {
		return nil, err
	}
	escaped := make([]string, len(models))
	for i, name := range models {
		escaped[i] = url.QueryEscape(name)
	}
	var reply struct{ Models map[string]json.RawMessage }
	if err := c.post(ctx, "/predict/batch?models="+strings.Join(escaped, ","), body, &reply); err != nil {
		return nil, err
	}
	predictions := make(map[string]Prediction, len(models))
	for _, name := range models {
		if predictions[name], err = readPrediction(reply.Models[name], max(len(items), 1)); err != nil {
			return nil, fmt.Errorf("%w, for the model %s", err, name)
		}
	}
	return predictions, nil
}

// Explain says what each feature adds to a prediction.
func (c *Client) Explain(ctx context.Context, features Features) (Explanation, error) {
	body, err := jsonLine(map[string]any{"features": features.orEmpty()})
	if err != nil {
		return Explanation{}, err
	}
	explanation := Explanation{Warm: true}
	if err := c.post(ctx, c.model+"/explain", body, &explanation); err != nil {
		return Explanation{}, err
	}
	return explanation, nil
}

func (c *Client) predict(ctx context.Context, body []byte, count int) (Prediction, error) {
	var reply json.RawMessage
	if err := c.post(ctx, c.model+"/predict/batch", body, &reply); err != nil {
		return Prediction{}, err
	}
	return readPrediction(reply, count)
}

func readPrediction(reply json.RawMessage, count int) (Prediction, error) {
	prediction := Prediction{Warm: true}
	if err := json.Unmarshal(reply, &prediction); err != nil {
		return Prediction{}, fmt.Errorf("clickodds: %w", err)
	}
	if len(prediction.P) != count {
		return Prediction{}, errors.New("clickodds: the answer does not have one p for each item")
	}
	return prediction, nil
}

func (c *Client) post(ctx context.Context, route string, body []byte, reply any) error {
	request, err := http.NewRequestWithContext(ctx, http.MethodPost, c.url+"/v1"+route, bytes.NewReader(body))
	if err != nil {
		return err
	}
	request.Header.Set("Content-Type", "application/json")
	// A query changes nothing. This unsent header lets net/http repeat it on a stale connection.
	request.Header["Idempotency-Key"] = nil
	if c.token != "" {
		request.Header.Set("Authorization", "Bearer "+c.token)
	}

	response, err := c.http.Do(request)
	if err != nil {
		return err
	}
	defer response.Body.Close()
	answer, err := io.ReadAll(response.Body)
	if err != nil {
		return err
	}
	if response.StatusCode != http.StatusOK {
		problem := &QueryError{Detail: http.StatusText(response.StatusCode)}
		_ = json.Unmarshal(answer, problem) // A proxy's answer need not be JSON.
		problem.Status = response.StatusCode
		return problem
	}
	if err := json.Unmarshal(answer, reply); err != nil {
		return fmt.Errorf("clickodds: %w", err)
	}
	return nil
}

// Close closes the connections that are not in use.
func (c *Client) Close() { c.http.CloseIdleConnections() }

func queryBody(shared Features, items []Features) ([]byte, error) {
	if len(items) == 0 {
		items = []Features{{}}
	}
	return batchBody(shared, items)
}

func batchBody(shared Features, items []Features) ([]byte, error) {
	return jsonLine(batchQuery(shared, items))
}

func batchQuery(shared Features, items []Features) map[string]any {
	list := make([]Features, len(items))
	for i, item := range items {
		list[i] = item.orEmpty()
	}
	return map[string]any{"items": list, "shared": shared.orEmpty()}
}
