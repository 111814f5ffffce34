// Runs known call chains in goroutines, one after the other.
package main

import (
	"runtime"
	"time"
)

var sink uint64

//go:noinline
func leaf(rounds int) {
	for ; rounds > 0; rounds-- {
		sink = sink*69069 + 1
	}
}

// With few rounds, many samples fall in prologues and epilogues.
//
//go:noinline
func middle() {
	leaf(2)
	leaf(2)
}

//go:noinline
func short() {
	for i := 0; i < 10000; i++ {
		middle()
	}
}

// The runtime calls the vDSO on the thread's own stack, not the goroutine's.
//
//go:noinline
func clock() {
	for i := 0; i < 1000; i++ {
		time.Now()
	}
}

// This runs on the thread's stack too, through runtime.systemstack.
//
//go:noinline
func traceback() {
	var callers [8]uintptr
	runtime.Callers(0, callers[:])
}

// Together, more than the 64 KiB that the kernel can copy.
//
//go:noinline
func descend(depth int) byte {
	var padding [1024]byte
	padding[depth] = 1
	if depth > 1 {
		descend(depth - 1)
	} else {
		leaf(1000000)
	}
	return padding[sink%1024]
}

//go:noinline
func deep() {
	descend(80)
}

//go:noinline
func run(work func(), calls int, done chan bool) {
	for ; calls > 0; calls-- {
		work()
	}
	done <- true
}

func main() {
	done := make(chan bool)
	for _, scenario := range []struct {
		work  func()
		calls int
	}{{short, 2000}, {clock, 2000}, {traceback, 300000}, {deep, 100}} {
		go run(scenario.work, scenario.calls, done)
		<-done
	}
}
