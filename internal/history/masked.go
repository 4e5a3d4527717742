package history

import (
	"slices"
	"sync"
)

const (
	maxMaskedRuns = 256
	maxSpans      = 4096
)

// masked is what was taken out of a run in order to store it.
type masked struct {
	id string
	// details is nil if it held no key.
	details *details
	spans   []span
}

// span is a key at its place in an answer.
type span struct {
	offset int
	value  string
}

func (m *masked) add(offset int, value string) {
	if len(m.spans) < maxSpans {
		m.spans = append(m.spans, span{offset, value})
	}
}

// restore puts the keys back into a part of the answer that starts at offset.
func (m masked) restore(part []byte, offset int) {
	for _, s := range m.spans {
		start := s.offset - offset
		if start < len(part) && -start < len(s.value) {
			copy(part[max(0, start):], s.value[max(0, -start):])
		}
	}
}

// maskedRuns remembers the latest runs that had a key in them. It lives only in memory.
type maskedRuns struct {
	mu   sync.Mutex
	runs []masked
}

func (r *maskedRuns) put(m masked) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.runs = slices.DeleteFunc(r.runs, func(old masked) bool { return old.id == m.id })
	if m.details != nil || len(m.spans) > 0 {
		r.runs = append(r.runs[max(0, len(r.runs)+1-maxMaskedRuns):], m)
	}
}

func (r *maskedRuns) get(id string) masked {
	r.mu.Lock()
	defer r.mu.Unlock()
	if i := slices.IndexFunc(r.runs, func(m masked) bool { return m.id == id }); i >= 0 {
		return r.runs[i]
	}
	return masked{}
}
