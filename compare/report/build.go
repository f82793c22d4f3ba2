package main

import (
	"cmp"
	"fmt"
	"runtime"
	"runtime/debug"

	"github.com/klauspost/cpuid/v2"
)

func machine() string {
	return fmt.Sprintf("%s, %d CPUs, %s/%s, %s",
		cmp.Or(cpuid.CPU.BrandName, "unknown processor"), runtime.GOMAXPROCS(0), runtime.GOOS, runtime.GOARCH, runtime.Version())
}

func build() string {
	info, ok := debug.ReadBuildInfo()
	if !ok {
		return "unknown"
	}
	return buildName(info.Settings)
}

// buildName is the build's tags, such as purego, or "default" if it has none.
func buildName(settings []debug.BuildSetting) string {
	for _, s := range settings {
		if s.Key == "-tags" && s.Value != "" {
			return s.Value
		}
	}
	return "default"
}
