package clickodds

import (
	"bytes"
	"encoding/json"
	"os"
	"strconv"
	"testing"
)

// A vector has the keys of every file in proto/vectors.
type vector struct {
	Name, Bytes         string
	Clicked             bool
	Features, Shared    Features
	Items               []Features
	ID, Producer, Token string
	Labels              map[string]bool
	Outcome             string
	Weight              float64
	UpstreamR           float64 `json:"upstream_r"`
	First               uint64
}

// native replaces each json.Number by the Go number that a caller would pass.
func native(value any) any {
	switch v := value.(type) {
	case json.Number:
		if n, err := v.Int64(); err == nil {
			return n
		}
		if n, err := strconv.ParseUint(v.String(), 10, 64); err == nil {
			return n
		}
		n, _ := v.Float64()
		return n
	case []any:
		for i := range v {
			v[i] = native(v[i])
		}
	case map[string]any:
		for key := range v {
			v[key] = native(v[key])
		}
	}
	return value
}

func checkVectors(t *testing.T, file string, encode func(vector) ([]byte, error)) {
	text, err := os.ReadFile("../../vectors/" + file)
	if err != nil {
		t.Fatal(err)
	}
	decoder := json.NewDecoder(bytes.NewReader(text))
	decoder.UseNumber()
	var vectors []vector
	if err := decoder.Decode(&vectors); err != nil || len(vectors) == 0 {
		t.Fatalf("%s has no vectors: %v", file, err)
	}
	for _, v := range vectors {
		for _, features := range append([]Features{v.Features, v.Shared}, v.Items...) {
			native(map[string]any(features))
		}
		if got, err := encode(v); err != nil || string(got) != v.Bytes {
			t.Errorf("%s:\n got %q, %v\nwant %q", v.Name, got, err, v.Bytes)
		}
	}
}

func TestEventVectors(t *testing.T) {
	checkVectors(t, "events.json", func(v vector) ([]byte, error) {
		return Event{v.Clicked, v.Features, v.ID, v.Weight}.line(v.UpstreamR)
	})
}

func TestImpressionVectors(t *testing.T) {
	checkVectors(t, "impressions.json", func(v vector) ([]byte, error) {
		return Impression{v.Features, v.ID, v.Labels}.line()
	})
}

func TestOutcomeVectors(t *testing.T) {
	checkVectors(t, "outcomes.json", func(v vector) ([]byte, error) {
		return outcomeLine(v.Outcome, v.ID)
	})
}

func TestHelloVectors(t *testing.T) {
	checkVectors(t, "hellos.json", func(v vector) ([]byte, error) {
		return hello{v.First, v.Producer, v.Token, protocolVersion}.line()
	})
}

func TestQueryVectors(t *testing.T) {
	checkVectors(t, "queries.json", func(v vector) ([]byte, error) {
		return queryBody(v.Shared, v.Items)
	})
}
