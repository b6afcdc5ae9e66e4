package mmp_test

import (
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"
)

var (
	codeBlockPattern = regexp.MustCompile("(?ms)^ *```.*?^ *```")
	codeSpanPattern  = regexp.MustCompile("`[^`\n]*`")
	headingPattern   = regexp.MustCompile(`(?m)^#+ (.*)`)
	linkPattern      = regexp.MustCompile(`\]\(([^)\s]+)\)`)

	// GitHub removes these characters from a heading to form its anchor.
	nonAnchorPattern = regexp.MustCompile(`[^\pL\pN _-]`)
)

// readMarkdown returns the text of a page without its fenced code blocks.
func readMarkdown(t *testing.T, path string) string {
	t.Helper()
	text, err := os.ReadFile(path)
	if err != nil {
		t.Fatal(err)
	}
	return codeBlockPattern.ReplaceAllString(string(text), "")
}

// listAnchors returns the anchors that GitHub generates for the headings of a page.
func listAnchors(markdown string) (anchors []string) {
	occurrenceCounts := map[string]int{}
	for _, heading := range headingPattern.FindAllStringSubmatch(markdown, -1) {
		slug := strings.ReplaceAll(nonAnchorPattern.ReplaceAllString(strings.ToLower(heading[1]), ""), " ", "-")
		anchor := slug
		if count := occurrenceCounts[slug]; count > 0 {
			anchor = fmt.Sprintf("%s-%d", slug, count)
		}
		occurrenceCounts[slug]++
		anchors = append(anchors, anchor)
	}
	return anchors
}

func TestDocumentationLinksResolve(t *testing.T) {
	pages, err := filepath.Glob("docs/*.md")
	if err != nil || len(pages) == 0 {
		t.Fatalf("found %d pages in docs, with error %v", len(pages), err)
	}
	for _, page := range append(pages, "README.md", "CHANGELOG.md") {
		prose := codeSpanPattern.ReplaceAllString(readMarkdown(t, page), "")
		for _, link := range linkPattern.FindAllStringSubmatch(prose, -1) {
			if strings.Contains(link[1], "://") {
				continue
			}
			relativePath, anchor, hasAnchor := strings.Cut(link[1], "#")
			target := page
			if relativePath != "" {
				target = filepath.Join(filepath.Dir(page), relativePath)
			}
			if _, err := os.Stat(target); err != nil {
				t.Errorf("%s: link %q: %v", page, link[1], err)
			} else if hasAnchor && !slices.Contains(listAnchors(readMarkdown(t, target)), anchor) {
				t.Errorf("%s: link %q: %s has no heading with that anchor", page, link[1], target)
			}
		}
	}
}
