package model

/*
#include <clickodds.h>
#include <stdlib.h>
*/
import "C"

import "unsafe"

// A scorer is one of the library's, with the memory for its calls. For one goroutine at a time.
type scorer struct {
	handle *C.clickodds_scorer
	reply  *reply
	memory unsafe.Pointer // C's, since a query is full of pointers.
	size   uintptr
}

// A cTerm is a clickodds_term whose pointers are numbers, which spares each store a check for the
// garbage collector.
type cTerm struct {
	field, fieldSize, value, valueSize uintptr
	amount                             float32
}

// This does not compile unless the two have the same size.
var _ [unsafe.Sizeof(cTerm{})]byte = [C.sizeof_clickodds_term]byte{}

// copyOf lays out a query, its ends, its terms and their text. It expires at the next call.
func (s *scorer) copyOf(q *Query) *C.clickodds_query {
	const endsAt = C.sizeof_clickodds_query
	termsAt := endsAt + C.sizeof_size_t*uintptr(len(q.starts))
	textAt := termsAt + C.sizeof_clickodds_term*uintptr(len(q.terms))
	// One more byte keeps the start of an empty part inside the memory.
	if need := textAt + uintptr(len(q.text)) + 1; need > s.size {
		C.free(s.memory)
		s.memory, s.size = C.malloc(C.size_t(2*need)), 2*need
	}

	copy(unsafe.Slice((*byte)(unsafe.Add(s.memory, textAt)), len(q.text)), q.text)
	base := uintptr(s.memory) + textAt
	terms := unsafe.Slice((*cTerm)(unsafe.Add(s.memory, termsAt)), len(q.terms))
	for i := range q.terms {
		from, to := &q.terms[i], &terms[i]
		to.field, to.fieldSize = base+uintptr(from.field), uintptr(from.fieldSize)
		to.value, to.valueSize = base+uintptr(from.value), uintptr(from.valueSize)
		to.amount = from.amount
	}
	shared := len(q.terms)
	if len(q.starts) > 0 {
		shared = q.starts[0]
	}
	ends := unsafe.Slice((*C.size_t)(unsafe.Add(s.memory, endsAt)), len(q.starts))
	for i := range ends {
		end := len(q.terms)
		if i+1 < len(ends) {
			end = q.starts[i+1]
		}
		ends[i] = C.size_t(end - shared)
	}

	query := C.clickodds_query{
		shared:       (*C.clickodds_term)(unsafe.Add(s.memory, termsAt)),
		shared_count: C.size_t(shared),
		terms:        (*C.clickodds_term)(unsafe.Add(s.memory, termsAt+C.sizeof_clickodds_term*uintptr(shared))),
		ends:         (*C.size_t)(unsafe.Add(s.memory, endsAt)),
		item_count:   C.size_t(len(ends)),
	}
	if q.Uncertainty {
		query.uncertainty = 1
	}
	// As bytes, or the garbage collector would take what was there before for pointers.
	*(*[endsAt]byte)(s.memory) = *(*[endsAt]byte)(unsafe.Pointer(&query))
	return (*C.clickodds_query)(s.memory)
}

func (s *scorer) free() {
	C.clickodds_scorer_free(s.handle)
	C.free(s.memory)
}
