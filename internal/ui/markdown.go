package ui

import (
	"html/template"
	"io"
	"strings"
	"sync"

	"github.com/yuin/goldmark/v2/ast"
	"github.com/yuin/goldmark/v2/extension"
	"github.com/yuin/goldmark/v2/parser"
	"github.com/yuin/goldmark/v2/renderer"
	"github.com/yuin/goldmark/v2/renderer/html"
	"github.com/yuin/goldmark/v2/util"
)

// markdownParser is CommonMark with tables and without its two parsers of HTML, so a tag stays text.
var markdownParser = sync.OnceValue(func() parser.Parser {
	return parser.New(
		parser.WithDefaultParsers(false),
		parser.WithBlockParsers(inOrder(
			parser.NewSetextHeadingParser(), parser.NewThematicBreakParser(), parser.NewListParser(), parser.NewListItemParser(),
			parser.NewCodeBlockParser(), parser.NewATXHeadingParser(), parser.NewFencedCodeBlockParser(), parser.NewBlockquoteParser(),
			parser.NewParagraphParser())...),
		parser.WithInlineParsers(inOrder(parser.NewCodeSpanParser(), parser.NewLinkParser(), parser.NewAutoLinkParser(), parser.NewEmphasisParser())...),
		parser.WithExtensions(extension.NewTableParser(), extension.NewStrikethroughParser()),
	)
})

func inOrder[T any](parsers ...T) []util.PrioritizedValue[T] {
	ordered := make([]util.PrioritizedValue[T], len(parsers))
	for i, p := range parsers {
		ordered[i] = util.Prioritized(p, 100*(i+1))
	}
	return ordered
}

var markdownRenderer = sync.OnceValue(func() html.Renderer {
	// A table's alignment would otherwise be an inline style, which the content policy refuses.
	tables := extension.NewTableHTMLRenderer(extension.WithTableCellAlignMethod(extension.TableCellAlignAttribute))
	return html.New(html.WithHardWraps(), html.WithNodeRenderer(ast.KindImage, html.NodeRendererFunc(imageAsText)),
		html.WithExtensions(tables, extension.NewStrikethroughHTMLRenderer()))
})

// imageAsText names an image and does not load it, since its address could carry data away.
func imageAsText(w io.Writer, source []byte, node ast.Node, entering bool, _ renderer.Context) (ast.WalkStatus, error) {
	text := "[image: "
	if image, ok := node.(*ast.Image); ok && !entering {
		text = " " + template.HTMLEscapeString(image.Destination.Value(source)) + "]"
	}
	_, err := io.WriteString(w, text)
	return ast.WalkContinue, err
}

// markdown renders what an agent wrote.
func markdown(text string) (template.HTML, error) {
	var out strings.Builder
	source := []byte(text)
	err := markdownRenderer().Render(&out, source, markdownParser().Parse(source))
	return template.HTML(out.String()), err
}
