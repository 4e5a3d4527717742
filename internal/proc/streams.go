package proc

import (
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"reflect"
)

// streams are the pipes of one process. They are ours and not os/exec's, which
// would wait for every holder of a pipe, or drop what the pipe still holds.
type streams struct {
	childEnds    []*os.File
	input        *os.File
	callerOutput *os.File // read by whoever called Start
	pumps        []*pump
	followed     *follower
	// abort ends the process with a cause.
	abort func(error)
}

func (s *streams) connect(cmd *exec.Cmd, c Command, interactive bool) (err error) {
	if c.Stdin != nil || interactive {
		r, w, err := os.Pipe()
		if err != nil {
			return err
		}
		cmd.Stdin, s.input, s.childEnds = r, w, append(s.childEnds, r)
	}
	switch {
	case c.Stdout == nil && interactive:
		s.callerOutput, cmd.Stdout, err = s.outputPipe()
	case c.ExitsUnflushed && s.follow(c.Stdout):
		cmd.Stdout = s.followed.file
	default:
		cmd.Stdout, err = s.output(c.Stdout)
	}
	if err != nil {
		return err
	}
	if c.Stdout != nil && reflect.ValueOf(c.Stdout).Comparable() && c.Stdout == c.Stderr {
		cmd.Stderr = cmd.Stdout
		return nil
	}
	cmd.Stderr, err = s.output(c.Stderr)
	return err
}

// output returns the file that a child must write to for dst to receive it.
func (s *streams) output(dst io.Writer) (io.Writer, error) {
	if _, isFile := dst.(*os.File); isFile || dst == nil {
		return dst, nil
	}
	r, w, err := s.outputPipe()
	if err != nil {
		return nil, err
	}
	p := &pump{src: r, dst: dst, done: make(chan struct{})}
	s.pumps = append(s.pumps, p)
	go p.run()
	return w, nil
}

func (s *streams) outputPipe() (r, w *os.File, err error) {
	r, w, err = os.Pipe()
	if err == nil {
		s.childEnds = append(s.childEnds, w)
	}
	return r, w, err
}

func (s *streams) feed(src io.Reader) {
	if src == nil {
		return
	}
	go func() {
		_, _ = io.Copy(s.input, src) // a program need not read its input
		_ = s.input.Close()
	}()
}

func (s *streams) closeChildEnds() {
	for _, f := range s.childEnds {
		_ = f.Close()
	}
}

func (s *streams) closeCallerOutput() {
	if s.callerOutput != nil {
		_ = s.callerOutput.Close()
	}
}

// finish delivers what the pipes still hold. The tree must be gone.
func (s *streams) finish() error {
	if s.input != nil {
		_ = s.input.Close()
	}
	var err error
	if s.followed != nil {
		s.followed.stop()
	}
	for _, p := range s.pumps {
		p.stop()
		err = errors.Join(err, p.panicked)
	}
	return err
}

// pump copies one pipe to a writer.
type pump struct {
	src      *os.File
	dst      io.Writer
	done     chan struct{}
	panicked error
}

func (p *pump) run() {
	defer close(p.done)
	defer func() {
		// Writers decode what a program printed, here where no caller could recover.
		if v := recover(); v != nil {
			p.panicked = fmt.Errorf("internal error while reading the program's output: %v", v)
		}
		_ = p.src.Close()
	}()
	buf := make([]byte, 2<<10) // most output is short
	for {
		n, err := p.src.Read(buf)
		p.deliver(buf[:n])
		if err != nil {
			p.drain(buf, err)
			return
		}
		if n == len(buf) && n < 64<<10 {
			buf = make([]byte, 2*n)
		}
	}
}

func (p *pump) deliver(data []byte) {
	if len(data) == 0 {
		return
	}
	if _, err := p.dst.Write(data); err != nil {
		p.dst = io.Discard
	}
}

// closedAsEOF makes a pipe that Stop closed read like one that ended.
type closedAsEOF struct{ pipe *os.File }

func (c closedAsEOF) Read(p []byte) (int, error) {
	n, err := c.pipe.Read(p)
	if errors.Is(err, os.ErrClosed) {
		err = io.EOF
	}
	return n, err
}
