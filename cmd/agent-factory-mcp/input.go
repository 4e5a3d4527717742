package main

import (
	"bufio"
	"context"
	"fmt"
	"io"
	"time"
)

const (
	// inputNotice is when a silent stdin is mentioned, and inputWait when it is given up on.
	inputNotice = 3 * time.Second
	inputWait   = 45 * time.Second
)

// awaitInput waits until input has a byte to read or has ended. A slow command in a pipeline cannot
// be told from a program that left its child's stdin open, so a long silence is an error: to go on
// could drop the input, and to wait could hang for ever.
func awaitInput(ctx context.Context, input *bufio.Reader, stderr io.Writer) error {
	started := make(chan struct{})
	go func() {
		_, _ = input.Peek(1) // an error comes up again when the input is read
		close(started)
	}()
	notice, deadline := time.After(inputNotice), time.After(inputWait)
	for {
		select {
		case <-started:
			return nil
		case <-ctx.Done():
			return ctx.Err()
		case <-notice:
			fmt.Fprintln(stderr, "Waiting for piped input. If there is none, close stdin, as with < /dev/null.")
		case <-deadline:
			return fmt.Errorf("stdin is open, but nothing came on it within %s, so the agent was not asked; "+
				"pass --stdin to wait for a slow command, or close stdin, as with < /dev/null", inputWait)
		}
	}
}

// readInput reads to the end of input, or to one byte past limit.
func readInput(ctx context.Context, input io.Reader, limit int64) ([]byte, error) {
	data, err := interruptible(ctx, func() ([]byte, error) { return io.ReadAll(io.LimitReader(input, limit+1)) })
	if err != nil {
		return nil, fmt.Errorf("read stdin: %w", err)
	}
	return data, nil
}

// interruptible calls work, which may block on a pipe, and returns early if ctx ends. work is then
// left to end with the process.
func interruptible[T any](ctx context.Context, work func() (T, error)) (T, error) {
	var value T
	finished := make(chan error, 1)
	go func() {
		var err error
		value, err = work()
		finished <- err
	}()
	select {
	case err := <-finished:
		return value, err
	case <-ctx.Done():
		var zero T
		return zero, ctx.Err()
	}
}
