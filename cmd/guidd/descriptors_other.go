//go:build !unix

package main

import "math"

func descriptorLimit() uint64 { return math.MaxUint64 }
