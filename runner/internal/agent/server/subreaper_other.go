//go:build !linux

package server

import "errors"

func becomeSubreaper() error {
	return errors.New("a lab's hosts must run Linux")
}
