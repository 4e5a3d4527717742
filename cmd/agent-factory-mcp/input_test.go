package main

import (
	"bufio"
	"io"
	"strings"
	"testing"
	"testing/synctest"
)

func TestASilentStdinIsMentionedAndThenAnError(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		stdin, writer := io.Pipe()
		defer writer.Close()
		var stderr strings.Builder
		err := awaitInput(t.Context(), bufio.NewReader(stdin), &stderr)
		if err == nil || !strings.Contains(err.Error(), "--stdin") {
			t.Errorf("got %v, want an error that names --stdin", err)
		}
		if !strings.Contains(stderr.String(), "Waiting for piped input") {
			t.Errorf("stderr holds %q", &stderr)
		}
	})
}
