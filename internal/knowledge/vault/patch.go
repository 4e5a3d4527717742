package vault

import (
	"errors"
	"slices"
	"strconv"
	"strings"
	"time"

	"go.yaml.in/yaml/v3"

	"github.com/agent-factory-mcp/agent-factory-mcp/internal/knowledge/source"
	"github.com/agent-factory-mcp/agent-factory-mcp/internal/knowledge/words"
	"github.com/agent-factory-mcp/agent-factory-mcp/internal/textfile"
)

// applyPatch patches a note's text. Lines that the patch does not concern keep their bytes, and new
// lines end as the note's first line does. Front matter at the start of new content joins the
// note's own, and the patch's fields overrule it.
func applyPatch(text string, patch source.Patch) (string, error) {
	doc := split(text)
	body := parseNote(readable(text)).Body
	front := slices.Clone(doc.front)
	if patch.Content != nil {
		body, patch.Content = doc.absorb(*patch.Content), nil
		doc.setBody(textfile.UnixLines(body))
	}
	patch.Prepend = doc.absorb(patch.Prepend)
	if blank(patch.Prepend + body) {
		patch.Append = doc.absorb(patch.Append)
	}
	want := parseNote(readable(doc.String()))
	for _, field := range []struct {
		key      string
		to, have *string
	}{{keyTitle, patch.Title, &want.Title}, {keyStatus, patch.Status, &want.Status}, {keyDue, patch.DueDate, &want.Due}} {
		if field.to != nil && words.OneLine(*field.to) != *field.have {
			*field.have = words.OneLine(*field.to)
			doc.set(field.key, quote(*field.have))
		}
	}
	if patch.Tags != nil && !slices.Equal(*patch.Tags, want.Tags) {
		want.Tags = *patch.Tags
		doc.setTags(want.Tags)
	}
	if patch.ChangesContent() {
		doc.setBody(textfile.UnixLines(patch.NewContent(body)))
	}
	text = doc.String()
	got := parseNote(readable(text))
	if damaged(front, doc.front) || got.Title != want.Title || got.Status != want.Status || got.Due != want.Due || !slices.Equal(got.Tags, want.Tags) {
		return "", errors.New("the note's front matter is laid out in a way that cannot be patched safely; edit it by hand")
	}
	return text, nil
}

// damaged reports whether a patch has harmed front matter. YAML that was already broken is still
// read line by line, but broken JSON is not.
func damaged(before, after []string) bool {
	if _, valid := mapping(after); valid || len(before) == 0 || slices.Equal(before, after) {
		return false
	}
	_, wasValid := mapping(before)
	return wasValid || isJSON(before)
}

// readable shows bytes that are not UTF-8 as a reader of the note saw them.
func readable(text string) string { return string([]rune(text)) }

// setBody replaces the body, reusing the bytes of each line that is still there.
func (d *document) setBody(content string) {
	old := map[string][]string{}
	for _, line := range d.body {
		key := readable(withoutEnd(line))
		old[key] = append(old[key], line)
	}
	d.body = textfile.Lines(content)
	previous := d.close
	for i, line := range d.body {
		text, end := withoutEnd(line), d.eol
		if kept := old[text]; len(kept) > 0 {
			old[text], text = kept[1:], withoutEnd(kept[0])
			if lineEnd(kept[0]) != "" {
				end = lineEnd(kept[0])
			}
		}
		if lineEnd(line) == "" {
			end = ""
		}
		if text+end == "\n" && lineEnd(previous) == "\r" {
			end = "\r\n" // or the two line ends would read as one
		}
		d.body[i], previous = text+end, text+end
	}
}

// find returns the last property of that name, which is the one that parseNote believes.
func (d *document) find(key string) (property, bool) {
	for _, p := range slices.Backward(properties(d.front)) {
		if p.key == key {
			return p, true
		}
	}
	return property{}, false
}

// set gives a property a value that is already YAML, or removes it if that is empty. The key's
// spelling and the comments on and among its lines stay.
func (d *document) set(key, value string) {
	d.front = blockStyle(d.front, d.eol)
	p, found := d.find(key)
	if !found {
		if value != "" {
			d.front = append(d.front, key+": "+value+d.eol)
		}
		return
	}
	first := d.front[p.start]
	lines := slices.DeleteFunc(slices.Clone(d.front[p.start:p.end]), func(line string) bool { return !comment(line) })
	if remark := trailingComment(first); value != "" || remark != "" {
		name, _, _ := strings.Cut(first, ":")
		lines = slices.Insert(lines, 0, strings.TrimRight(name+": "+value, " ")+remark+lineEnd(first))
	}
	d.front = slices.Replace(d.front, p.start, p.end, lines...)
}

// trailingComment returns the comment that ends a property's first line, with the space before it.
func trailingComment(line string) string {
	line = withoutEnd(line)
	pairs, _ := mapping([]string{line})
	for _, node := range pairs {
		if at := strings.LastIndex(line, node.LineComment); node.LineComment != "" && at >= 0 {
			return line[len(strings.TrimRight(line[:at], " \t")):]
		}
	}
	return ""
}

// setTags keeps a list of one tag a line in that form, and writes any other on one line.
func (d *document) setTags(tags []string) {
	d.front = blockStyle(d.front, d.eol)
	if _, plural := d.find(keyTags); !plural || len(tags) == 0 {
		d.set(keyTag, "")
	}
	if p, found := d.find(keyTags); found && len(tags) > 0 && p.end-p.start > 1 {
		if last := d.front[p.end-1]; strings.HasPrefix(strings.TrimSpace(last), "-") {
			indent, _, _ := strings.Cut(last, "-")
			d.front = slices.Replace(d.front, p.start+1, p.end, d.tagLines(d.front[p.start+1:p.end], indent, tags)...)
			return
		}
	}
	if len(tags) == 0 {
		d.set(keyTags, "")
		return
	}
	quoted := make([]string, len(tags))
	for i, tag := range tags {
		quoted[i] = quote(tag)
	}
	d.set(keyTags, "["+strings.Join(quoted, ", ")+"]")
}

func (d *document) tagLines(old []string, indent string, tags []string) []string {
	var lines []string
	written := map[string]string{}
	for _, line := range old {
		var item []string
		if !significant(line) {
			lines = append(lines, line)
		} else if yaml.Unmarshal([]byte(line), &item) == nil && len(item) == 1 {
			written[item[0]] = line
		}
	}
	for _, tag := range tags {
		line, kept := written[tag]
		if !kept {
			line = indent + "- " + quote(tag) + d.eol
		}
		lines = append(lines, line)
	}
	return lines
}

// quote returns text as a YAML scalar, bare where it reads back the same even inside a list.
func quote(text string) string {
	if _, err := time.Parse(time.DateOnly, text); err == nil || text == "" {
		return text
	}
	var list []any
	if err := yaml.Unmarshal([]byte("["+text+"]"), &list); err == nil && len(list) == 1 && !strings.HasSuffix(text, ":") {
		if read, ok := list[0].(string); ok && read == text && text != "-" {
			return text
		}
	}
	return strconv.Quote(text)
}
