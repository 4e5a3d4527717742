package discover

import (
	"os"
	"path/filepath"
	"strings"
	"sync"
	"time"

	// Every launch decodes the cache, and this does it in a third of the standard library's time.
	"github.com/segmentio/encoding/json"

	"github.com/agent-factory-mcp/agent-factory-mcp/helpparse"
	"github.com/agent-factory-mcp/agent-factory-mcp/internal/textfile"
)

const (
	// maxCacheAge bounds how stale a page can be when a launcher such as npx or a
	// version manager's shim hides an update from the fingerprint.
	maxCacheAge  = 7 * 24 * time.Hour
	maxCacheFile = 8 * maxPage
)

// ownStamp changes with this program, and so with its parser.
var ownStamp = sync.OnceValue(func() string {
	path, _ := os.Executable() // without it, a parsed page lasts until it expires
	return fileStamp(path)
})

// diskCache keeps pages both parsed, for a quick launch, and raw, for a better parser to read anew.
// A file is a header line, a line of JSON and the page. Any fault in it is a miss.
type diskCache struct{ dir string }

// parsed is a cache file's line of JSON.
type parsed struct {
	Probed time.Time
	Parser string
	Help   *helpparse.Help
}

func (c diskCache) path(q question) string { return filepath.Join(c.dir, "help", q.key) }

func header(q question, body string) string { return "v2 " + q.fingerprint + " " + digest(body) }

func (c diskCache) read(q question) (*page, bool) {
	if c.dir == "" {
		return nil, false
	}
	info, err := os.Stat(c.path(q))
	if err != nil || !info.Mode().IsRegular() || info.Size() > maxCacheFile {
		return nil, false
	}
	data, err := os.ReadFile(c.path(q))
	first, body, _ := strings.Cut(string(data), "\n")
	if err != nil || first != header(q, body) {
		return nil, false
	}
	line, raw, _ := strings.Cut(body, "\n")
	var stored parsed
	if json.Unmarshal([]byte(line), &stored) != nil || time.Since(stored.Probed) > maxCacheAge {
		return nil, false
	}
	if stored.Parser == ownStamp() {
		return parsedPage(raw, stored.Help), true
	}
	anew := newPage(raw)
	c.write(q, anew, stored.Probed)
	return anew, true
}

// write keeps a page if it can. If not, the next launch probes again.
func (c diskCache) write(q question, p *page, probed time.Time) {
	if c.dir == "" || os.MkdirAll(filepath.Dir(c.path(q)), 0o700) != nil {
		return
	}
	line, _ := json.Marshal(parsed{probed, ownStamp(), p.help()}) // strings and a current time always encode
	body := string(line) + "\n" + p.raw
	_ = textfile.WriteAtomic(c.path(q), []byte(header(q, body)+"\n"+body), 0o600)
}
