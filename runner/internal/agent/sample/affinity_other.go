//go:build !linux

package sample

import "errors"

func affinity() ([]int, error) {
	return nil, errors.New("a lab's hosts must run Linux")
}
