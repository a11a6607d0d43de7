// Package cli groups what the command line needs of the user's terminal and
// desktop: progress, prompts, shell completion and staying awake.
package cli
