//go:build !linux

package sample

func readAllowances() map[allowance]int64 { return nil }
