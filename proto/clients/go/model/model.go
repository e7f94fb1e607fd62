// Package model gives a clickodds daemon's probabilities inside this process, through libclickodds.
// It needs cgo, and finds the library with pkg-config.
package model

/*
#cgo pkg-config: clickodds
#include <clickodds.h>
#include <stdlib.h>
*/
import "C"

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"math"
	"slices"
	"sync"
	"time"
	"unsafe"

	"clickodds"
)

// ErrClosed is the error of every call on a model that has been closed.
var ErrClosed = errors.New("clickodds: the model is closed")

// A Model is safe for concurrent use. Its weights are outside Go's heap, so it must be closed.
type Model struct {
	mutex  sync.Mutex
	handle *C.clickodds_model // Nil once it is closed.
	idle   []*scorer
}

// FollowOptions may all be empty.
type FollowOptions struct {
	Token  string // It needs the role query.
	CAFile string // Authorities to trust instead of the system's.
}

// Open reads a model file.
func Open(path string) (*Model, error) {
	name := C.CString(path)
	defer C.free(unsafe.Pointer(name))
	var why C.clickodds_error
	return newModel(C.clickodds_open(name, &why), &why)
}

// Follow keeps up with a learner in the background, and keeps answering while that is away. It
// returns at once, and queries fail until the first version has come: see [Model.Wait].
func Follow(url string, options FollowOptions) (*Model, error) {
	address, token, caFile := C.CString(url), C.CString(options.Token), C.CString(options.CAFile)
	defer C.free(unsafe.Pointer(address))
	defer C.free(unsafe.Pointer(token))
	defer C.free(unsafe.Pointer(caFile))
	var why C.clickodds_error
	return newModel(C.clickodds_follow(address, token, caFile, &why), &why)
}

func newModel(handle *C.clickodds_model, why *C.clickodds_error) (*Model, error) {
	if handle == nil {
		return nil, errors.New("clickodds: " + text(why))
	}
	return &Model{handle: handle}, nil
}

func text(why *C.clickodds_error) string { return C.GoString(&why.message[0]) }

// Wait returns when the first version has come. If the context ends first, the error has the reason.
func (m *Model) Wait(ctx context.Context) error {
	for {
		var why C.clickodds_error
		var result C.clickodds_result
		err := m.use(func() { result = C.clickodds_wait(m.handle, 0, &why) })
		if err != nil || result == C.CLICKODDS_OK {
			return err
		}
		select {
		case <-ctx.Done():
			return fmt.Errorf("clickodds: %s: %w", text(&why), ctx.Err())
		case <-time.After(10 * time.Millisecond):
		}
	}
}

// Staleness is the time since the learner had these weights, or since the file was written. Before
// the first version it is the longest Duration. The error says why the model is not keeping up.
func (m *Model) Staleness() (time.Duration, error) {
	var why C.clickodds_error
	seconds := math.Inf(1)
	err := m.use(func() { seconds = float64(C.clickodds_staleness(m.handle, &why)) })
	if trouble := text(&why); trouble != "" {
		err = errors.New("clickodds: " + trouble)
	}
	if math.IsInf(seconds, 1) {
		return math.MaxInt64, err
	}
	return time.Duration(seconds * float64(time.Second)), err
}

// Skew says how recent queries differ from the events that the model has learned. It is empty if
// they are alike.
func (m *Model) Skew() (string, error) {
	var how C.clickodds_error
	var result C.int
	err := m.use(func() { result = C.clickodds_skew(m.handle, &how) })
	if result < 0 {
		return "", errors.New("clickodds: " + text(&how))
	}
	return text(&how), err
}

// Predict answers as [clickodds.Client.Predict] does.
func (m *Model) Predict(shared clickodds.Features, items ...clickodds.Features) (clickodds.Prediction, error) {
	if len(items) == 0 {
		items = []clickodds.Features{{}}
	}
	return m.predict(shared, items, false)
}

// PredictBatch answers as [clickodds.Client.PredictBatch] does.
func (m *Model) PredictBatch(shared clickodds.Features, items []clickodds.Features) (clickodds.Prediction, error) {
	return m.predict(shared, items, false)
}

// PredictWithUncertainty answers as [clickodds.Client.PredictWithUncertainty] does.
func (m *Model) PredictWithUncertainty(shared clickodds.Features, items []clickodds.Features) (clickodds.Prediction, error) {
	return m.predict(shared, items, true)
}

func (m *Model) predict(shared clickodds.Features, items []clickodds.Features, uncertainty bool) (clickodds.Prediction, error) {
	all := append([]clickodds.Features{shared}, items...)
	for i := range all {
		if all[i] == nil {
			all[i] = clickodds.Features{}
		}
	}
	body, err := json.Marshal(map[string]any{"shared": all[0], "items": all[1:], "uncertainty": uncertainty})
	if err != nil {
		return clickodds.Prediction{}, err
	}
	return m.withScorer(func(s *scorer) C.clickodds_result {
		start := (*C.char)(unsafe.Pointer(unsafe.SliceData(body)))
		return C.clickodds_score_json(s.handle, start, C.size_t(len(body)), &s.reply.answer, &s.reply.why)
	})
}

// Score gives one p for each item, many times as fast as the calls that take maps.
func (m *Model) Score(query *Query) (clickodds.Prediction, error) {
	return m.withScorer(func(s *scorer) C.clickodds_result {
		return C.clickodds_score(s.handle, s.copyOf(query), &s.reply.answer, &s.reply.why)
	})
}

// Close stops following, which can take a second. Queries that have begun still get their answers.
func (m *Model) Close() {
	_ = m.use(func() {
		C.clickodds_close(m.handle)
		for _, s := range m.idle {
			s.free()
		}
		m.handle, m.idle = nil, nil
	})
}

// use runs the job under the lock, unless the model is closed.
func (m *Model) use(job func()) error {
	m.mutex.Lock()
	defer m.mutex.Unlock()
	if m.handle == nil {
		return ErrClosed
	}
	job()
	return nil
}

func (m *Model) withScorer(score func(*scorer) C.clickodds_result) (clickodds.Prediction, error) {
	var s *scorer
	err := m.use(func() {
		if last := len(m.idle) - 1; last >= 0 {
			s, m.idle = m.idle[last], m.idle[:last]
		} else {
			s = &scorer{reply: new(reply)}
			s.handle = C.clickodds_scorer_new(m.handle, &s.reply.why)
		}
	})
	if err != nil {
		return clickodds.Prediction{}, err
	}
	if s.handle == nil {
		return s.reply.prediction(C.CLICKODDS_FAILED)
	}
	prediction, err := s.reply.prediction(score(s))
	if m.use(func() { m.idle = append(m.idle, s) }) != nil {
		s.free()
	}
	return prediction, err
}

// A reply is what the library writes to. It may hold no pointers to Go's memory.
type reply struct {
	answer C.clickodds_answer
	why    C.clickodds_error
}

func (r *reply) prediction(result C.clickodds_result) (clickodds.Prediction, error) {
	if result != C.CLICKODDS_OK {
		statuses := [...]int{C.CLICKODDS_BAD_QUERY: 400, C.CLICKODDS_NO_MODEL: 503, C.CLICKODDS_FAILED: 500}
		return clickodds.Prediction{}, &clickodds.QueryError{Status: statuses[result], Detail: text(&r.why)}
	}
	view := func(first *C.double) []float64 {
		return unsafe.Slice((*float64)(first), r.answer.count)
	}
	prediction := clickodds.Prediction{
		P:            append([]float64{}, view(r.answer.p)...),
		ModelVersion: uint64(r.answer.model_version),
		Warm:         r.answer.warm != 0,
	}
	if r.answer.logit_sd != nil {
		prediction.LogitSD = slices.Clone(view(r.answer.logit_sd))
	}
	return prediction, nil
}
