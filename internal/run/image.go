package run

import (
	"bytes"
	"encoding/base64"
	"io"
	"net/http"

	"github.com/agent-factory-mcp/agent-factory-mcp/internal/agent"
)

const (
	// maxImage keeps an image, in base64, below the 5 MB at which model APIs refuse it.
	maxImage = 3 << 20
	// signatureLength is how many bytes tell a PNG or a JPEG.
	signatureLength = 8
)

// imageCatcher keeps output that starts as a PNG or JPEG does, and passes any other on to text.
type imageCatcher struct {
	text io.Writer
	held bytes.Buffer
	// decided is set once the start has been seen, and mediaType if that is an image's.
	decided   bool
	mediaType string
}

func (c *imageCatcher) Write(p []byte) (int, error) {
	if c.decided && c.mediaType == "" {
		return c.text.Write(p)
	}
	if c.held.Len() <= maxImage {
		c.held.Write(p)
	}
	// Both signatures start with a byte that starts no text, so text is not held up.
	if c.held.Len() >= signatureLength || c.held.Len() > 0 && c.held.Bytes()[0] < 0x80 {
		c.decide()
	}
	return len(p), nil
}

// decide settles what the output is, if that is still open.
func (c *imageCatcher) decide() {
	if c.decided {
		return
	}
	c.decided = true
	if kind := http.DetectContentType(c.held.Bytes()); kind == "image/png" || kind == "image/jpeg" {
		c.mediaType = kind
	} else if c.held.Len() > 0 {
		_, _ = c.held.WriteTo(c.text) // it collects in memory, and does not fail
	}
}

// addTo makes the image the answer of a program that has succeeded, and reports whether it did.
func (c *imageCatcher) addTo(result *agent.Result, emit func(agent.Event)) bool {
	switch {
	case c.mediaType == "":
	case c.held.Len() > maxImage:
		emit(agent.Note("the output is an image of more than %d MiB, and is left out; have the program write it to a file, or make it smaller", maxImage>>20))
	case result.ExitCode == nil || *result.ExitCode != 0:
		emit(agent.Note("the output is an image that may be unfinished, and is left out"))
	default:
		result.Text, result.ImageType = base64.StdEncoding.EncodeToString(c.held.Bytes()), c.mediaType
	}
	return result.ImageType != ""
}
