package main

import (
	"cmp"
	"context"
	"fmt"
	"runtime"
	"slices"
	"sync"
	"syscall"

	"clickodds"
	"clickodds/model"
)

func (d *driver) runModel(ctx context.Context, c command) (result any, err error) {
	var query model.Query
	switch c.Do {
	case "open":
		d.model, err = model.Open(c.Line)
		return nil, err
	case "follow":
		options := model.FollowOptions{Token: d.settings.Token, CAFile: d.settings.CA}
		if d.model, err = model.Follow(d.settings.URL, options); err != nil {
			return nil, err
		}
		return nil, d.model.Wait(ctx)
	case "model_predict":
		return d.model.Predict(c.Shared, c.Items...)
	case "model_uncertainty":
		return d.model.PredictWithUncertainty(c.Shared, c.Items)
	case "model_score":
		return d.model.Score(fill(&query, pairsOf(c)))
	case "model_trouble":
		if _, trouble := d.model.Staleness(); trouble != nil {
			return trouble.Error(), nil
		}
		return nil, nil
	case "model_skew":
		if how, err := d.model.Skew(); how != "" || err != nil {
			return how, err
		}
		return nil, nil
	case "model_close":
		d.model.Close()
		return nil, nil
	case "model_race":
		return d.race(c), nil
	case "time_filled":
		fill(&query, pairsOf(c))
		return cpuSeconds(c.Count, func() { must(d.model.Score(&query)) }), nil
	case "time_score":
		pairs := pairsOf(c)
		return cpuSeconds(c.Count, func() { must(d.model.Score(fill(&query, pairs))) }), nil
	default:
		return cpuSeconds(c.Count, func() { must(d.model.Predict(c.Shared, c.Items...)) }), nil
	}
}

type pair struct {
	field string
	value any
}

// pairsOf lists the shared features and then each item's, in one order, as a bidder's code would.
// Its names of fields are constants, so each is kept only once.
func pairsOf(c command) (all [][]pair) {
	names := map[string]string{}
	for _, features := range append([]clickodds.Features{c.Shared}, c.Items...) {
		var fields []string
		for field := range features {
			fields = append(fields, field)
		}
		slices.Sort(fields)
		var pairs []pair
		for _, field := range fields {
			names[field] = cmp.Or(names[field], field)
			pairs = append(pairs, pair{names[field], features[field]})
		}
		all = append(all, pairs)
	}
	return all
}

func fill(query *model.Query, all [][]pair) *model.Query {
	query.Reset()
	for i, pairs := range all {
		if i > 0 {
			query.Item()
		}
		for _, p := range pairs {
			switch value := p.value.(type) {
			case string:
				query.Add(p.field, value)
			case float64:
				query.AddInt(p.field, int64(value))
			case map[string]any:
				for name, amount := range value {
					query.AddAmount(p.field, name, float32(amount.(float64)))
				}
			}
		}
	}
	return query
}

// race counts the different answers that four goroutines get.
func (d *driver) race(c command) (different int) {
	var answers sync.Map
	var group sync.WaitGroup
	for range 4 {
		group.Add(1)
		go func() {
			defer group.Done()
			var query model.Query
			for range c.Count {
				answers.Store(fmt.Sprint(must(d.model.Score(fill(&query, pairsOf(c)))).P), true)
			}
		}()
	}
	group.Wait()
	answers.Range(func(_, _ any) bool { different++; return true })
	return different
}

// cpuSeconds is the time of the whole process for one job, so it counts the garbage collector.
func cpuSeconds(count int, job func()) float64 {
	now := func() float64 {
		var usage syscall.Rusage
		must(0, syscall.Getrusage(syscall.RUSAGE_SELF, &usage))
		return float64(usage.Utime.Nano()+usage.Stime.Nano()) / 1e9
	}
	runtime.GC()
	start := now()
	for range count {
		job()
	}
	return (now() - start) / float64(count)
}
