package main

import (
	"os"
	"slices"
	"strings"

	"github.com/alecthomas/kong"
)

type completionCmd struct {
	Shell string   `arg:"" enum:"bash,zsh,fish" help:"bash, zsh or fish."`
	Typed []string `hidden:"" sep:"none" help:"The words so far, to complete the last of."`
}

func (*completionCmd) Help() string {
	return `Put one of these in the shell's start-up file:

    source <(mmp completion bash)
    source <(mmp completion zsh)
    mmp completion fish | source`
}

// Each script passes the words up to the cursor to the program, which prints the
// candidates for the whole last word. With none, the shell completes a file name.
var completionScripts = map[string]string{
	// COMP_WORDS is split at "=", and readline replaces only $2, the part after it.
	"bash": `_mmp() {
    local line=${COMP_LINE:0:COMP_POINT} words
    IFS=$' \t' read -ra words <<<"$line"
    [[ $line == *[[:blank:]] ]] && words+=("")
    local current=${words[${#words[@]}-1]}
    words=("${words[@]:1}")
    COMPREPLY=($(mmp completion bash "${words[@]/#/--typed=}"))
    COMPREPLY=("${COMPREPLY[@]#"${current%"$2"}"}")
}
complete -o default -F _mmp mmp
`,
	"zsh": `_mmp() {
    local -a typed=("${(@)words[2,CURRENT]}") candidates
    candidates=(${(f)"$(mmp completion zsh "${(@)typed/#/--typed=}")"})
    compset -P 1 '--*=' && candidates=(${candidates#*=})
    if (($#candidates)); then compadd -a candidates; else _files; fi
}
(($+functions[compdef])) || { autoload -Uz compinit && compinit }
compdef _mmp mmp
`,
	// The quotes keep an empty current word, which fish would otherwise drop.
	"fish": `function __mmp_list_candidates
    set -l words (commandline -opc)
    set -e words[1]
    set -l current (commandline -ct)
    mmp completion fish --typed=$words --typed="$current"
end
complete -c mmp -f -n '__mmp_list_candidates | string length -q' -a '(__mmp_list_candidates)'
`,
}

func (c *completionCmd) Run(ctx *kong.Context) error {
	text := completionScripts[c.Shell]
	if len(c.Typed) > 0 {
		current := c.Typed[len(c.Typed)-1]
		candidates := slices.DeleteFunc(listCandidates(ctx.Model.Node, c.Typed), func(word string) bool { return !strings.HasPrefix(word, current) })
		text = strings.Join(append(candidates, ""), "\n")
	}
	_, err := os.Stdout.WriteString(text)
	return err
}

// listCandidates returns the words that are valid at the position of the last one typed.
func listCandidates(root *kong.Node, typed []string) (candidates []string) {
	if len(typed) == 1 {
		for _, command := range root.Children {
			if !command.Hidden {
				candidates = append(candidates, command.Name)
			}
		}
		return candidates
	}
	index := slices.IndexFunc(root.Children, func(command *kong.Node) bool { return command.Name == typed[0] })
	if index < 0 {
		return nil
	}
	command, previous, current := root.Children[index], typed[len(typed)-2], typed[len(typed)-1]
	for _, flag := range command.Flags {
		switch name := "--" + flag.Name; {
		case previous == name && flag.Enum != "":
			return listEnumValues(flag.Value, "")
		case strings.HasPrefix(current, name+"="):
			return listEnumValues(flag.Value, name+"=")
		case !flag.Hidden && strings.HasPrefix(current, "-"):
			candidates = append(candidates, name)
		}
	}
	if len(typed) == 2 && len(command.Positional) > 0 {
		candidates = append(candidates, listEnumValues(command.Positional[0], "")...)
	}
	return candidates
}

func listEnumValues(value *kong.Value, prefix string) (words []string) {
	for word := range strings.SplitSeq(value.Enum, ",") {
		if word != "" {
			words = append(words, prefix+word)
		}
	}
	return words
}
