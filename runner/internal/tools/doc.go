// Package tools groups the programs for pqlab's developers. None is shipped.
package tools
