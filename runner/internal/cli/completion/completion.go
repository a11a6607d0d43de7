// Package completion completes a kong command line in bash, zsh and fish. It
// mirrors the commands in cobra, whose scripts ask the program at each Tab.
//
// A value's candidates follow from its enum or its placeholder, in which FILE
// and DIR stand for paths and a lower-case word for itself; a positional
// argument's name serves as its placeholder. A `complete:"NAME"` tag adds those
// of a Source.
package completion

import (
	"fmt"
	"io"
	"regexp"
	"slices"
	"strings"

	"github.com/alecthomas/kong"
	"github.com/spf13/cobra"
)

// Source lists candidates, given the values of the flags typed so far.
type Source func(flag func(name string) string) []string

// Asked reports whether the arguments are a script's request for candidates.
func Asked(args []string) bool {
	return len(args) > 0 && (args[0] == cobra.ShellCompRequestCmd || args[0] == cobra.ShellCompNoDescRequestCmd)
}

// Script writes the script that a shell loads.
func Script(w io.Writer, program, shell string) error {
	root := &cobra.Command{Use: program}
	switch shell {
	case "bash":
		return root.GenBashCompletionV2(w, true)
	case "zsh":
		return root.GenZshCompletion(w)
	case "fish":
		return root.GenFishCompletion(w, true)
	}
	return fmt.Errorf("there is no completion for %q; expected bash, zsh or fish", shell)
}

// Answer writes the candidates for a script's request.
func Answer(w io.Writer, app *kong.Application, sources map[string]Source, args []string) error {
	// The default command's flags may come without its name.
	root, err := mirror(app.Name, app.DefaultCmd, sources)
	if err != nil {
		return err
	}
	for _, node := range app.Leaves(true) {
		command, err := mirror(node.Name, node, sources)
		if err != nil {
			return err
		}
		if node.Name == "help" {
			root.SetHelpCommand(command)
		}
		root.AddCommand(command)
	}
	root.CompletionOptions.DisableDefaultCmd = true
	root.SetArgs(args)
	root.SetOut(w)
	root.SetErr(io.Discard)
	return root.Execute()
}

func mirror(name string, node *kong.Node, sources map[string]Source) (*cobra.Command, error) {
	// cobra offers only commands that can run.
	command := &cobra.Command{Use: name, Short: node.Help, Run: func(*cobra.Command, []string) {}}
	for _, flag := range slices.Concat(node.AllFlags(true)...) {
		short := strings.Trim(string(flag.Short), "\x00")
		switch {
		case flag.IsBool():
			command.Flags().BoolP(flag.Name, short, false, flag.Help)
			continue
		case flag.IsSlice():
			command.Flags().StringSliceP(flag.Name, short, nil, flag.Help)
		default:
			command.Flags().StringP(flag.Name, short, flag.Default, flag.Help)
		}
		if err := command.RegisterFlagCompletionFunc(flag.Name, values(flag.Value, flag.PlaceHolder, sources)); err != nil {
			return nil, err
		}
	}
	command.ValidArgsFunction = func(c *cobra.Command, args []string, typed string) ([]string, cobra.ShellCompDirective) {
		for i, arg := range node.Positional {
			if i == len(args) || arg.IsSlice() {
				return values(arg, strings.ToUpper(arg.Name), sources)(c, args, typed)
			}
		}
		return nil, cobra.ShellCompDirectiveNoFileComp
	}
	return command, nil
}

// values completes one value. Paths are offered when no word fits.
func values(value *kong.Value, placeholder string, sources map[string]Source) cobra.CompletionFunc {
	return func(c *cobra.Command, _ []string, typed string) ([]string, cobra.ShellCompDirective) {
		var words []string
		if value.Enum != "" {
			words = value.EnumSlice()
		}
		forms := strings.Split(placeholder, "|")
		for _, form := range forms {
			if word := regexp.MustCompile(`^[a-z]+`).FindString(form); word != "" && !slices.Contains(words, word) {
				words = append(words, word)
			}
		}
		if source := sources[value.Tag.Get("complete")]; source != nil {
			words = append(words, source(func(name string) string {
				text, _ := c.Flags().GetString(name)
				return text
			})...)
		}
		earlier := ""
		if value.Flag != nil && value.IsSlice() {
			earlier = typed[:strings.LastIndex(typed, ",")+1]
		}
		var fitting []string
		for _, word := range words {
			if strings.HasPrefix(earlier+word, typed) {
				fitting = append(fitting, earlier+word)
			}
		}
		switch {
		case len(fitting) == 0 && slices.Contains(forms, "FILE"):
			return nil, cobra.ShellCompDirectiveDefault
		case len(fitting) == 0 && slices.Contains(forms, "DIR"):
			return nil, cobra.ShellCompDirectiveFilterDirs
		}
		return fitting, cobra.ShellCompDirectiveNoFileComp
	}
}
