package fakecli

import (
	"encoding/json"
	"errors"
	"io"
	"maps"
	"net"
	"os"
	"runtime"
	"slices"
	"strings"
)

// Flag returns the value of a flag given as "--name value" or "--name=value", or "".
func (c Call) Flag(name string) string {
	for i, arg := range c.Args {
		if value, ok := strings.CutPrefix(arg, name+"="); ok {
			return value
		}
		if arg == name && i+1 < len(c.Args) {
			return c.Args[i+1]
		}
	}
	return ""
}

// Contains reports whether text reached the fake: in an argument, on stdin or in a file that it was shown.
func (c Call) Contains(text string) bool {
	given := slices.Concat(c.Args, []string{c.Stdin}, slices.Collect(maps.Values(c.Files)))
	return slices.ContainsFunc(given, func(s string) bool { return strings.Contains(s, text) })
}

func (c Call) hasArg(names ...string) bool {
	return slices.ContainsFunc(c.Args, func(arg string) bool { return slices.Contains(names, arg) })
}

// record adds the call, with its surroundings, to the log of the fake at self.
func record(self string, call Call) error {
	var err error
	if call.Dir, err = os.Getwd(); err != nil {
		return err
	}
	call.Env = map[string]string{}
	for _, variable := range os.Environ() {
		name, value, _ := strings.Cut(variable, "=")
		call.Env[name] = value
	}
	call.Files = namedFiles(slices.Concat(call.Args, os.Environ()))
	return appendLog(self, call)
}

// namedFiles reads the files named as PATH, KEY=PATH or KEY="PATH", which may be gone once the run ends.
func namedFiles(words []string) map[string]string {
	files := map[string]string{}
	for _, word := range words {
		_, value, _ := strings.Cut(word, "=")
		for _, path := range []string{word, strings.Trim(value, `"`)} {
			if info, err := os.Stat(path); err != nil || !info.Mode().IsRegular() || info.Mode()&0o111 != 0 {
				continue
			}
			if data, err := os.ReadFile(path); err == nil {
				files[path] = string(data)
			}
		}
	}
	return files
}

// appendLog makes one write per record, so that concurrent fakes do not interleave.
func appendLog(self string, call Call) error {
	// Wine does not keep two appends apart.
	if runtime.GOOS == "windows" || writeLog(self, call) != nil {
		return sendLog(self, call)
	}
	return nil
}

func writeLog(self string, call Call) error {
	log, err := os.OpenFile(self+LogSuffix, os.O_WRONLY|os.O_APPEND|os.O_CREATE, 0o600)
	if err != nil {
		return err
	}
	return errors.Join(json.NewEncoder(log).Encode(call), log.Close())
}

// sendLog has the test write the record, for a fake that runs in a sandbox.
func sendLog(self string, call Call) error {
	port, err := os.ReadFile(self + PortSuffix)
	if err != nil {
		return err
	}
	conn, err := net.Dial("tcp4", "127.0.0.1:"+string(port))
	if err != nil {
		return err
	}
	defer conn.Close()
	if err := json.NewEncoder(conn).Encode(call); err != nil {
		return err
	}
	_, err = io.Copy(io.Discard, conn) // the test hangs up once the record is in the log
	return err
}

// ServeLog takes the records that the fake at self sends, until the listener is closed.
func ServeLog(self string, listener net.Listener) {
	for {
		conn, err := listener.Accept()
		if err != nil {
			return
		}
		var call Call
		if json.NewDecoder(conn).Decode(&call) == nil {
			_ = writeLog(self, call) // the test will miss the record
		}
		_ = conn.Close()
	}
}
