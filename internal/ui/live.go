package ui

import (
	"encoding/json"
	"fmt"
	"net/http"
	"strings"
	"time"
)

const (
	eventStream = "text/event-stream"
	// livePrefix starts the name of each template that is a live part of its page. Such a template
	// fills the element whose id is its name.
	livePrefix = "live-"
	// liveInterval matches the pace at which a running job is saved.
	liveInterval = 500 * time.Millisecond
)

// follow sends a page's live parts as server-sent events: all of them at first, and then each one as it
// changes. A browser that reconnects therefore misses nothing.
func (s *Site) follow(w http.ResponseWriter, r *http.Request, v view) {
	w.Header().Set("Content-Type", eventStream)
	fmt.Fprint(w, "retry: 1000\n\n")
	sent := map[string]string{}
	for {
		started := time.Now()
		p, err := v(r)
		if err != nil {
			p = errorPage(err)
		}
		for _, part := range s.templates[p.Template].Templates() {
			var html strings.Builder
			if !strings.HasPrefix(part.Name(), livePrefix) || part.Execute(&html, p.Data) != nil || sent[part.Name()] == html.String() {
				continue
			}
			sent[part.Name()] = html.String()
			message, _ := json.Marshal([]string{part.Name(), html.String()}) // strings always encode
			fmt.Fprintf(w, "data: %s\n\n", message)
		}
		if !p.Live && err == nil {
			fmt.Fprint(w, "event: end\ndata:\n\n")
		}
		if http.NewResponseController(w).Flush() != nil || !p.Live {
			return
		}
		// A page that is slow to make is made less often.
		select {
		case <-r.Context().Done():
			return
		case <-time.After(max(liveInterval, 10*time.Since(started))):
		}
	}
}
