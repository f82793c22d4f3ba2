package main

// These benchmarks drive real processes with wrk and redis-benchmark. Each round of one takes a few
// seconds, so give -benchtime 5x. They report medians.

import (
	"fmt"
	"net"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/snowguid/snowguid/internal/redistest"
	"github.com/snowguid/snowguid/internal/testserver"
)

// serveConstant is the fastest that a net/http server can answer, with or without guidd's time-outs.
func serveConstant(timeouts bool) {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		panic(err)
	}
	fmt.Fprintf(os.Stderr, "serving address=%s\n", listener.Addr())
	answer := []byte(`{"ids":["1138126255816704000"]}` + "\n")
	server := &http.Server{Handler: http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) { _, _ = w.Write(answer) })}
	if timeouts {
		server = newServer(server.Handler)
	}
	panic(server.Serve(listener))
}

// wrk returns the requests a second, all of which must succeed.
func wrk(b *testing.B, url string, connections, seconds int) float64 {
	script := filepath.Join(b.TempDir(), "post.lua")
	require.NoError(b, os.WriteFile(script, []byte(`wrk.method = "POST"`), 0o600))
	out, err := exec.Command(testserver.Find(b, "apt-get install wrk", "wrk"),
		"-t1", fmt.Sprint("-c", connections), fmt.Sprint("-d", seconds), "--timeout=15", "-s", script, url).Output()
	require.NoError(b, err)
	require.NotRegexp(b, "Non-2xx|Socket errors", string(out))
	return figure(b, out, `Requests/sec: +(\S+)`)
}

// medians runs round for each of b's iterations, and reports the median of each figure.
func medians(b *testing.B, round func() map[string]float64) {
	samples := map[string][]float64{}
	for b.Loop() {
		for unit, n := range round() {
			samples[unit] = append(samples[unit], n)
		}
	}
	for unit, all := range samples {
		b.ReportMetric(slices.Sorted(slices.Values(all))[len(all)/2], unit)
	}
}

func BenchmarkSingleIDs(b *testing.B) {
	ours, bare, timed := start(b), launch(b, childEnv+"=bare"), launch(b, childEnv+"=timed")
	rate := func(p *process) float64 { return wrk(b, p.url+"/v1/ids", 64, 2) }
	medians(b, func() map[string]float64 {
		before, got, after := rate(bare), rate(ours), rate(timed)
		return map[string]float64{"requests/s": got, "%constant": 100 * got / before, "%constant-with-timeouts": 100 * got / after}
	})
}

func BenchmarkBatches(b *testing.B) {
	ours, redis := start(b), redistest.Start(b, "")
	incr := func(pipeline int) float64 {
		out, err := exec.Command("redis-benchmark", "-h", "127.0.0.1", "-p", redis.Port, "-t", "incr", "-c", "64", "-n", "3000000",
			"-P", strconv.Itoa(pipeline), "--csv").Output()
		require.NoError(b, err)
		return figure(b, out, `"INCR","([\d.]+)"`)
	}
	medians(b, func() map[string]float64 {
		rate, shallow, deep := 1000*wrk(b, ours.url+"/v1/ids?count=1000", 64, 2), incr(16), incr(1000)
		return map[string]float64{"IDs/s": rate, "%ceiling": rate / 4_096_000 * 100, "x-INCR-P16": rate / shallow, "x-INCR-P1000": rate / deep}
	})
}

// BenchmarkMemory reports the peak resident memory with 1,000 connections, after 10 s and after 100 s.
func BenchmarkMemory(b *testing.B) {
	for _, count := range []int{1, maxCount} {
		b.Run(fmt.Sprint("count=", count), func(b *testing.B) {
			medians(b, func() map[string]float64 {
				p := start(b)
				defer p.kill()
				peak := func(seconds int) float64 {
					wrk(b, fmt.Sprint(p.url, "/v1/ids?count=", count), 1000, seconds)
					status, err := os.ReadFile(fmt.Sprintf("/proc/%d/status", p.Process.Pid))
					require.NoError(b, err)
					return figure(b, status, `VmHWM:\s+(\d+)`) / 1024
				}
				return map[string]float64{"MB-after-10s": peak(10), "MB-after-100s": peak(90)}
			})
		})
	}
}
