package model

import "strconv"

// A Query holds candidates to be scored together, without the cost of maps and JSON. Add the shared
// features, and then call Item before each candidate's own.
//
// A field with several values is added once for each, and a nested one has its flattened name. It
// is fastest when it is reset and used again, and when all items add the same fields in the same
// order. The zero value is ready to use, by one goroutine at a time.
type Query struct {
	Uncertainty bool // Asks for LogitSD too.

	text   []byte
	terms  []term
	starts []int // For each item, the terms before it.
	// The last field in each place of an item, so that its text is written only once.
	fields []field
	place  int
}

type field struct {
	name string
	at   uint32
}

// A term says where its field and its value are in the text.
type term struct {
	field, fieldSize, value, valueSize uint32
	amount                             float32
}

// Reset forgets everything, and keeps the memory.
func (q *Query) Reset() {
	*q = Query{text: q.text[:0], terms: q.terms[:0], starts: q.starts[:0], fields: q.fields[:0]}
}

// Item begins a candidate. Its fields override the shared ones.
func (q *Query) Item() {
	q.starts = append(q.starts, len(q.terms))
	q.place = 0
}

// Add adds a value, which is absent if it is empty. A number is given as its text in JSON.
func (q *Query) Add(field, value string) { q.AddAmount(field, value, 1) }

// AddInt adds a whole number.
func (q *Query) AddInt(field string, value int64) {
	q.AddAmount(field, "", 1)
	before := len(q.text)
	q.text = strconv.AppendInt(q.text, value, 10)
	q.terms[len(q.terms)-1].valueSize = uint32(len(q.text) - before)
}

// AddAmount adds so much of a value.
func (q *Query) AddAmount(field, value string, amount float32) {
	if q.place == len(q.fields) || q.fields[q.place].name != field {
		q.noteField(field)
	}
	// Filling it in place is much faster than appending a literal, which goes through the stack.
	q.terms = append(q.terms, term{})
	last := &q.terms[len(q.terms)-1]
	last.field, last.fieldSize = q.fields[q.place].at, uint32(len(field))
	last.value, last.valueSize = uint32(len(q.text)), uint32(len(value))
	last.amount = amount
	q.text = append(q.text, value...)
	q.place++
}

func (q *Query) noteField(name string) {
	if q.place == len(q.fields) {
		q.fields = append(q.fields, field{})
	}
	q.fields[q.place] = field{name, uint32(len(q.text))}
	q.text = append(q.text, name...)
}
