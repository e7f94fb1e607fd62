// Package clickodds sends events to a clickodds daemon and asks it for click probabilities.
//
// A [Producer] delivers each event exactly once, through restarts of the daemon and breaks in the
// network. A [Client] asks for predictions.
package clickodds

import (
	"bytes"
	"encoding/json"
)

// Features maps each field to its value: a string, a number or a bool, a slice of those, or a map
// from values to amounts. A nil or empty value is absent.
type Features map[string]any

// An Event is an ad that was shown, and whether it was clicked.
type Event struct {
	Clicked  bool
	Features Features
	ID       string  // Optional.
	Weight   float64 // How many events this one stands for. Zero means 1.
}

// line encodes an event from a stream that keeps 1 in upstreamR of its non-clicks.
func (e Event) line(upstreamR float64) ([]byte, error) {
	wire := struct {
		Features  Features `json:"features"`
		ID        string   `json:"id,omitempty"`
		Label     int      `json:"label"`
		UpstreamR float64  `json:"upstream_r,omitempty"`
		Weight    float64  `json:"weight,omitempty"`
	}{Features: e.Features.orEmpty(), ID: e.ID, Weight: e.Weight}
	if e.Clicked {
		wire.Label = 1
	}
	if upstreamR > 1 {
		wire.UpstreamR = upstreamR
	}
	return jsonLine(wire)
}

// An Impression is an ad that was shown or bid for, with the outcomes that are known so far.
type Impression struct {
	Features Features
	ID       string          // By which later outcomes name it.
	Labels   map[string]bool // Such as {"win": true, "click": false}. It may be empty.
}

func (i Impression) line() ([]byte, error) {
	wire := struct {
		Features Features       `json:"features"`
		ID       string         `json:"id,omitempty"`
		Labels   map[string]int `json:"labels,omitempty"`
	}{i.Features.orEmpty(), i.ID, make(map[string]int, len(i.Labels))}
	for outcome, happened := range i.Labels {
		wire.Labels[outcome] = 0
		if happened {
			wire.Labels[outcome] = 1
		}
	}
	return jsonLine(wire)
}

func outcomeLine(outcome, id string) ([]byte, error) {
	return jsonLine(map[string]string{"outcome": outcome, "id": id})
}

func (f Features) orEmpty() Features {
	if f == nil {
		return Features{}
	}
	return f
}

// jsonLine ends in a newline.
func jsonLine(value any) ([]byte, error) {
	var line bytes.Buffer
	encoder := json.NewEncoder(&line)
	encoder.SetEscapeHTML(false)
	err := encoder.Encode(value)
	return line.Bytes(), err
}
