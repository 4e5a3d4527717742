package sources

import (
	"cmp"
	"slices"
	"strings"
	"time"
	"unicode/utf16"
)

type notionName struct{ Name string }

type notionEdit struct {
	Parent struct {
		DataSourceID string `json:"data_source_id"`
	}
	Markdown   string
	InTrash    bool `json:"in_trash"`
	Properties struct {
		Task *struct {
			Title []struct{ Text struct{ Content string } }
		}
		Stage *struct{ Status notionName }
		Tags  *struct {
			MultiSelect []notionName `json:"multi_select"`
		}
		Deadline *struct{ Date Object }
	}
}

// edit answers both the creation and the update of a page.
func (n *Notion) edit(r Request, p *Page) Response {
	var body notionEdit
	creating := r.PathValue("id") == ""
	if err := r.decode(&body); err != nil || creating != (body.Parent.DataSourceID != "") || (!creating && body.Markdown != "") {
		return n.reject(r, "validation_error (%v)", err)
	}
	p.DataSource, p.Markdown = cmp.Or(body.Parent.DataSourceID, p.DataSource), cmp.Or(body.Markdown, p.Markdown)
	p.InTrash, p.Edited = body.InTrash, time.Now()
	if task := body.Properties.Task; task != nil {
		p.Title, p.BoldTitle = "", false
		for _, run := range task.Title {
			p.Title += run.Text.Content
			if len(utf16.Encode([]rune(run.Text.Content))) > 2000 {
				return n.reject(r, "a run of text is too long")
			}
		}
	}
	if stage := body.Properties.Stage; stage != nil {
		p.Status = stage.Status.Name
		if !slices.Contains([]string{"Queued", "Building", "Shipped"}, p.Status) {
			return n.reject(r, "no such status")
		}
	}
	if tags := body.Properties.Tags; tags != nil {
		p.Tags = nil
		if tags.MultiSelect == nil {
			return n.reject(r, "multi_select must be an array")
		}
		for _, tag := range tags.MultiSelect {
			p.Tags = append(p.Tags, tag.Name)
		}
	}
	if deadline := body.Properties.Deadline; deadline != nil {
		p.Due = deadline.Date
	}
	return ok(p.json())
}

func (n *Notion) editMarkdown(r Request, p *Page) Response {
	var body struct {
		Type   string
		Insert *struct {
			Content  string
			Position struct{ Type string }
		} `json:"insert_content"`
		Update *struct {
			Updates []struct {
				Old string `json:"old_str"`
				New string `json:"new_str"`
			} `json:"content_updates"`
		} `json:"update_content"`
	}
	switch err := r.decode(&body); {
	case err != nil:
		return n.reject(r, "%v", err)
	case body.Type == "insert_content" && body.Insert != nil && body.Insert.Position.Type == "start":
		p.Markdown = body.Insert.Content + "\n" + p.Markdown
	case body.Type == "insert_content" && body.Insert != nil && body.Insert.Position.Type == "end":
		p.Markdown += "\n" + body.Insert.Content
	case body.Type == "update_content" && body.Update != nil:
		for _, update := range body.Update.Updates {
			if update.Old == "" || strings.Count(p.Markdown, update.Old) != 1 {
				return n.reject(r, "old_str must match exactly once")
			}
			p.Markdown = strings.Replace(p.Markdown, update.Old, update.New, 1)
		}
	default:
		return n.reject(r, "unknown command")
	}
	p.Markdown, p.Edited = strings.Trim(p.Markdown, "\n"), time.Now()
	return n.markdown(r, p)
}
