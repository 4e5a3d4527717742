package render

import (
	"context"
	"encoding/base64"
	"fmt"

	"github.com/agent-factory-mcp/agent-factory-mcp/internal/history"
	"github.com/agent-factory-mcp/agent-factory-mcp/internal/job"
)

// Image is a picture that a program printed.
type Image struct {
	MediaType string
	Data      []byte
}

// withImage returns the result of a run whose answer is an image. It has one page, and a line about
// the image for its text.
func withImage(ctx context.Context, jobs *job.Queue, run history.Run) (Result, error) {
	result := resultOf(run)
	whole, err := jobs.Get(ctx, run.ID, 0, run.AnswerBytes)
	if err != nil {
		return Result{}, err
	}
	data, err := base64.StdEncoding.DecodeString(whole.Text)
	if err != nil {
		return Result{}, fmt.Errorf("the image of run %s is damaged; run the program again: %w", run.ID, err)
	}
	result.Image = &Image{run.ImageType, data}
	result.Answer = fmt.Sprintf("[%s, %d bytes]", run.ImageType, len(data))
	return result, nil
}
