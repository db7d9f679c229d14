package docs_test

import (
	"bytes"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/yuin/goldmark"
	"github.com/yuin/goldmark/ast"
	"github.com/yuin/goldmark/extension"
	"github.com/yuin/goldmark/text"
)

const repository = "../.."

// page is what the tests need of a Markdown file.
type page struct {
	blocks  []codeBlock
	links   []string
	anchors map[string]bool
}

type codeBlock struct {
	language, text string
	line           int
	// section counts the headings before the block.
	section int
}

// forEachPage runs test on each page of the manual.
func forEachPage(t *testing.T, test func(t *testing.T, file string, p page)) {
	files, err := filepath.Glob(filepath.Join(repository, "docs", "*.md"))
	if err != nil || len(files) == 0 {
		t.Fatalf("found no pages: %v", err)
	}
	for _, file := range append(files, filepath.Join(repository, "README.md"), filepath.Join(repository, "CHANGELOG.md")) {
		t.Run(filepath.Base(file), func(t *testing.T) {
			t.Parallel()
			source, err := os.ReadFile(file)
			if err != nil {
				t.Fatal(err)
			}
			test(t, file, parsePage(source))
		})
	}
}

func parsePage(source []byte) page {
	p := page{anchors: map[string]bool{}}
	root := goldmark.New(goldmark.WithExtensions(extension.Table)).Parser().Parse(text.NewReader(source))
	_ = ast.Walk(root, func(node ast.Node, entering bool) (ast.WalkStatus, error) { // it returns no error
		if !entering {
			return ast.WalkContinue, nil
		}
		switch node := node.(type) {
		case *ast.Heading:
			p.addAnchor(string(node.Lines().Value(source)))
		case *ast.Link:
			p.links = append(p.links, string(node.Destination))
		case *ast.Image:
			p.links = append(p.links, string(node.Destination))
		case *ast.FencedCodeBlock:
			p.addBlock(node, string(node.Language(source)), source)
		case *ast.CodeBlock:
			p.addBlock(node, "", source)
		}
		return ast.WalkContinue, nil
	})
	return p
}

func (p *page) addBlock(node ast.Node, language string, source []byte) {
	if lines := node.Lines(); lines.Len() > 0 {
		line := 1 + bytes.Count(source[:lines.At(0).Start], []byte("\n"))
		p.blocks = append(p.blocks, codeBlock{language: language, text: string(lines.Value(source)), line: line, section: len(p.anchors)})
	}
}

var punctuation = regexp.MustCompile(`[^\pL\pN _-]`)

// addAnchor names a heading as GitHub does.
func (p *page) addAnchor(heading string) {
	name := strings.ReplaceAll(punctuation.ReplaceAllString(strings.ToLower(heading), ""), " ", "-")
	anchor := name
	for n := 1; p.anchors[anchor]; n++ {
		anchor = fmt.Sprintf("%s-%d", name, n)
	}
	p.anchors[anchor] = true
}
