// Package knowledge searches and updates a team's notes and tasks where they already live, and
// briefs agents from them. The sources stay the record; the index is a disposable copy.
//
// A [Service] mounts each configured source, whose kinds are in the packages below this one. A
// search refreshes the copies that are due, and merges the rankings of the index, of the sources'
// own searches and of the vectors. A source that fails degrades the result and stops no other. A
// write goes straight to its source under a lock, and is logged so that it can be undone.
package knowledge

import (
	"cmp"
	"context"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/agent-factory-mcp/agent-factory-mcp/internal/config"
	"github.com/agent-factory-mcp/agent-factory-mcp/internal/knowledge/dense"
	"github.com/agent-factory-mcp/agent-factory-mcp/internal/knowledge/graph"
	"github.com/agent-factory-mcp/agent-factory-mcp/internal/knowledge/index"
	"github.com/agent-factory-mcp/agent-factory-mcp/internal/proc"
	"github.com/agent-factory-mcp/agent-factory-mcp/internal/store"
)

const defaultTTL = 5 * time.Minute

// Options configures a Service. All paths are absolute.
type Options struct {
	Config                   config.Knowledge
	Root, StateDir, CacheDir string
	State                    *store.DB
	Runner                   *proc.Runner
	// Protected, if set, returns the files and folders that configure agents at that moment, and
	// ProtectedNames lists the base names that do. No note is written there.
	Protected      func() []string
	ProtectedNames []string
	// NoWrites, if set, makes every source read-only, and says why and what to do.
	NoWrites string
}

// Service is the knowledge of one project. It is safe for concurrent use, and several processes
// may serve one project.
type Service struct {
	mounts   []*mount
	ttl      time.Duration
	stateDir string
	index    *index.Index
	log      *UndoLog
	graph    *graph.Graph
	// dense is nil without an embedder.
	dense     *dense.Index
	embedding worker
	sweep     sync.Once

	// Background work runs under life and is counted in workers.
	life    context.Context
	end     context.CancelFunc
	mu      sync.Mutex
	workers sync.WaitGroup
}

// New returns a Service that touches nothing until it is used.
func New(o Options) *Service {
	cacheDir := filepath.Join(o.CacheDir, "knowledge")
	s := &Service{
		ttl:      cmp.Or(o.Config.CacheTTL, defaultTTL),
		stateDir: o.StateDir,
		index:    index.New(cacheDir, "index-"+shortHash(o.Root)),
		log:      &UndoLog{db: o.State, project: o.Root},
		graph:    graph.New(o.State, o.Root),
	}
	s.life, s.end = context.WithCancel(context.Background())
	for _, c := range o.Config.Sources {
		s.mounts = append(s.mounts, newMount(c, o))
	}
	if o.Config.Embeddings != nil {
		s.dense = dense.New(dense.Options{Embeddings: *o.Config.Embeddings, Qdrant: o.Config.Qdrant, CacheDir: cacheDir, Corpus: o.Root})
	}
	return s
}

// Networked reports whether the service reaches beyond this machine's files.
func (s *Service) Networked() bool {
	return s.dense != nil || slices.ContainsFunc(s.mounts, func(m *mount) bool { return m.remote })
}

// Graph returns the project's facts.
func (s *Service) Graph() *graph.Graph { return s.graph }

// Writes returns the project's undo log.
func (s *Service) Writes() *UndoLog { return s.log }

// ClearIndex drops the index's copy of every source, and the vectors made from it.
func (s *Service) ClearIndex(ctx context.Context) error {
	s.removeOtherFormats(0)
	if err := s.index.Clear(ctx); err != nil || s.dense == nil {
		return err
	}
	return s.embed(ctx)
}

// removeOtherFormats deletes the project's copies that other releases made and have left unused.
func (s *Service) removeOtherFormats(unusedFor time.Duration) {
	current := []string{s.index.Path()}
	if s.dense != nil {
		current = append(current, s.dense.Path())
	}
	for _, path := range current {
		dir, name := filepath.Split(path)
		stem := name[:strings.LastIndex(name, "-")+1]
		files, _ := os.ReadDir(dir)
		for _, file := range files {
			if !strings.HasPrefix(file.Name(), stem) || strings.HasPrefix(file.Name(), name) {
				continue
			}
			if info, err := file.Info(); err == nil && time.Since(info.ModTime()) >= unusedFor {
				_ = os.Remove(filepath.Join(dir, file.Name())) // it is tried again by the next process
			}
		}
	}
}

// Close stops background work, waits for it and closes the index.
func (s *Service) Close() error {
	s.mu.Lock()
	s.end()
	s.mu.Unlock()
	s.workers.Wait()
	if s.dense == nil {
		return s.index.Close()
	}
	return errors.Join(s.index.Close(), s.dense.Close())
}

func shortHash(text string) string {
	sum := sha256.Sum256([]byte(text))
	return hex.EncodeToString(sum[:6])
}
