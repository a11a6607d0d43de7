// Package testkit groups test helpers, and the tests that span the whole project.
// Only tests import them.
package testkit
