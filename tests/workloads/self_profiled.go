// Writes cpu.pprof and heap.pprof with Go's own profiler.
package main

import (
	"context"
	"os"
	"runtime"
	"runtime/pprof"
	"time"
)

var kept [][]byte

//go:noinline
func spin(context.Context) {
	for start := time.Now(); time.Since(start) < 400*time.Millisecond; {
	}
}

func check(err error) {
	if err != nil {
		panic(err)
	}
}

func create(name string) *os.File {
	file, err := os.Create(name)
	check(err)
	return file
}

func main() {
	check(pprof.StartCPUProfile(create("cpu.pprof")))
	pprof.Do(context.Background(), pprof.Labels("phase", "spin"), spin)
	pprof.StopCPUProfile()
	for i := 0; i < 20; i++ {
		kept = append(kept, make([]byte, 1<<20))
	}
	runtime.GC()
	check(pprof.WriteHeapProfile(create("heap.pprof")))
}
