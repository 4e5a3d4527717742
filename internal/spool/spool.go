// Package spool holds output that may be too long to keep in memory.
package spool

import (
	"io"
	"os"
	"runtime"
	"strings"

	"github.com/agent-factory-mcp/agent-factory-mcp/internal/cut"
)

const (
	// Max is the most that is kept of one run's output.
	Max = 32 << 20
	// inMemory is how much of that stays in memory.
	inMemory = 2 << 20
)

// CutNote is the format of the note on an output that was cut. It takes the size that was kept, in MiB.
const CutNote = "the output was too long, and was cut after %.0f MiB"

// Buffer keeps the first [Max] bytes of UTF-8 text: the start in memory, and the rest in a
// temporary file. The zero value is ready to use. It is not safe for concurrent use.
type Buffer struct {
	start     strings.Builder
	rest      *os.File
	size      int
	truncated bool
}

// Add appends whole characters. What does not fit, within the limit or on the disk, is dropped.
func (b *Buffer) Add(text string) {
	if b.truncated {
		return
	}
	if b.size+len(text) > Max {
		text = cut.Head(text, Max-b.size)
		b.truncated = true
	}
	if b.rest == nil {
		held := cut.Head(text, inMemory-b.size)
		b.start.WriteString(held)
		b.size += len(held)
		text = text[len(held):]
	}
	if text != "" && b.spill(text) != nil {
		b.truncated = true
	}
}

func (b *Buffer) spill(text string) (err error) {
	if b.rest == nil {
		if b.rest, err = TempFile(); err != nil {
			return err
		}
	}
	if _, err := b.rest.WriteString(text); err != nil {
		return err
	}
	b.size += len(text)
	return nil
}

// Len returns the number of bytes that were kept.
func (b *Buffer) Len() int { return b.size }

// Truncated reports whether anything was dropped.
func (b *Buffer) Truncated() bool { return b.truncated }

// Text returns the start of the text, and a reader of the rest, which is nil if there is none.
func (b *Buffer) Text() (start string, rest *io.SectionReader) {
	if b.size == b.start.Len() {
		return b.start.String(), nil
	}
	return b.start.String(), io.NewSectionReader(b.rest, 0, int64(b.size-b.start.Len()))
}

// TempFile returns a private file whose space is freed once it is closed or no longer referred to.
func TempFile() (*os.File, error) {
	file, err := os.CreateTemp("", "agent-factory-output-")
	if err != nil {
		return nil, err
	}
	if os.Remove(file.Name()) != nil { // Windows does not remove an open file
		runtime.AddCleanup(file, func(name string) { _ = os.Remove(name) }, file.Name())
	}
	return file, nil
}
