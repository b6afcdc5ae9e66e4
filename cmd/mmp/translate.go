package main

import (
	"cmp"
	"regexp"
	"strconv"
	"strings"
)

// flagsByGoName maps what a library message calls an option to its flag. It lists only the fields
// whose flag is not their own name in kebab case, and the calls. A field with no flag maps to "".
var flagsByGoName = map[string]string{
	"FitOptions.Plan":              "--recipe",
	"FitOptions.Checkpoint":        "",
	"FitOptions.Checkpoint.Every":  "--checkpoint-every",
	"FitOptions.Checkpoint.Resume": "--resume",
	"FitOptions.Note":              "",
	"FitOptions.Progress":          "",

	"ExplainOptions.SkipSlopes": "",
	"ExplainOptions.OnWarning":  "",

	"files.Options.LabelName":      "--target",
	"files.Options.KeepEmptyRows":  "",
	"files.Options.NumericColumns": "",
	"files.Options.TextColumns":    "",
	"files.Options.OnSkippedLine":  "",
	"files.Options.Note":           "",

	"Evaluator.Weight":                   "--weight",
	"Evaluator.IsUnweighted":             "--unweighted",
	"AnomalyLabels.Positive":             "--positive",
	"Table.WithMissing":                  "--missing",
	"the target argument of mmp.Fit":     "--target",
	"Model.Evaluate after Model.Integer": "eval --integer",
}

const (
	quotedPattern = `"(?:[^"\\]|\\.)*"`
	fieldPattern  = `(?:FitOptions|ExplainOptions|files\.Options|Budget)(?:\.[A-Z]\w*)+`
	valuePattern  = quotedPattern + `|'[.,]'|(?:true|false|its name|it|-?\d+(?:\.\d+)?)\b`
)

// messageSyntax matches quoted user text, or an option with the verb and values that belong to it.
// A match starts a word, and group path shows that it does not end one, so file names are excluded.
var messageSyntax = func() *regexp.Regexp {
	names := []string{fieldPattern}
	for name := range flagsByGoName {
		if !strings.Contains(name, "Options.") {
			names = append(names, regexp.QuoteMeta(name))
		}
	}
	return regexp.MustCompile(`(^|[ (\[])(?:` + quotedPattern +
		`|(?P<verb>set |unset |(?:add|pass) (?P<element>` + valuePattern + `) to )?(?P<name>` + strings.Join(names, "|") + `)(?P<path>\.?[\w/\\-])?` +
		`(?: to (?P<values>(?:` + valuePattern + `)(?: or (?:` + valuePattern + `))*))?)`)
}()

var (
	valueSyntax  = regexp.MustCompile(valuePattern)
	shellWord    = regexp.MustCompile(`^[\w.+:-]+$`)
	wordBoundary = regexp.MustCompile(`([a-z\d])([A-Z])`)
)

// translateMessage rewrites the Go names in a library error or warning as flags:
//
//	FitOptions.MaxBytes                    --max-bytes
//	set FitOptions.KeepOutliers            pass --keep-outliers
//	unset FitOptions.Valid                 omit --valid
//	set FitOptions.Task to "classify"      pass --task classify
//	add "price" to FitOptions.Categorical  pass --categorical "price"
//	add its name to FitOptions.Numeric     pass --numeric with its name
//	pass "-inf" to Table.WithMissing       pass --missing=-inf
func translateMessage(message string) string {
	return messageSyntax.ReplaceAllStringFunc(message, func(match string) string {
		groups := messageSyntax.FindStringSubmatch(match)
		getGroup := func(name string) string { return groups[messageSyntax.SubexpIndex(name)] }
		prefix, flag := groups[1], findFlag(getGroup("name"))
		if flag == "" || getGroup("path") != "" {
			return match
		}
		switch getGroup("verb") {
		case "":
		case "unset ":
			prefix += "omit "
		default:
			prefix += "pass "
		}
		var alternatives []string
		for _, value := range valueSyntax.FindAllString(cmp.Or(getGroup("element"), getGroup("values")), -1) {
			alternatives = append(alternatives, formatFlagValue(flag, value))
		}
		return prefix + cmp.Or(strings.Join(alternatives, " or "), flag)
	})
}

// findFlag returns the flag for a Go name, or "" if there is none. A nested field that
// flagsByGoName does not list has the flag of its parent.
func findFlag(goName string) string {
	if flag, ok := flagsByGoName[goName]; ok || goName == "" {
		return flag
	}
	parent, field, _ := strings.CutLast(goName, ".")
	if !strings.HasSuffix(parent, "Options") && parent != "Budget" {
		return findFlag(parent)
	}
	return "--" + strings.ToLower(wordBoundary.ReplaceAllString(field, "$1-$2"))
}

// formatFlagValue returns flag with a value that matches valuePattern, as on a command line.
func formatFlagValue(flag, value string) string {
	switch value {
	case "true":
		return flag
	case "false":
		return "--no" + flag[1:]
	case "'.'":
		return flag + " point"
	case "','":
		return flag + " comma"
	case "it", "its name":
		return flag + " with " + value
	}
	// A column name keeps its quotes, as everywhere else in a message.
	if word, err := strconv.Unquote(value); err == nil && shellWord.MatchString(word) && flag != "--categorical" {
		value = word
	}
	if flag == "--missing" { // whose value often starts with a minus sign
		return flag + "=" + value
	}
	return flag + " " + value
}
