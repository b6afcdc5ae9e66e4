// Package lazyregexp compiles a regular expression on its first use, so that the start of a
// program does not pay for the patterns of features that it does not run.
package lazyregexp

import (
	"regexp"
	"sync"
)

// A Regexp is safe for concurrent use.
type Regexp struct{ compile func() *regexp.Regexp }

// New returns a Regexp whose methods panic if pattern is invalid.
func New(pattern string) *Regexp {
	return &Regexp{sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(pattern) })}
}

// MatchString is [regexp.Regexp.MatchString].
func (r *Regexp) MatchString(s string) bool { return r.compile().MatchString(s) }

// ReplaceAllString is [regexp.Regexp.ReplaceAllString].
func (r *Regexp) ReplaceAllString(s, replacement string) string {
	return r.compile().ReplaceAllString(s, replacement)
}

// FindStringSubmatch is [regexp.Regexp.FindStringSubmatch].
func (r *Regexp) FindStringSubmatch(s string) []string { return r.compile().FindStringSubmatch(s) }
