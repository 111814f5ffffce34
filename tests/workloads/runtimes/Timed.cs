// usage: Timed ROUNDS
//
// Each round takes 100 ms, split 50:30:20 among methods that print "timed NAME NANOSECONDS".
using System;
using System.Runtime.CompilerServices;
using System.Runtime.InteropServices;

static class Timed {
	const int ThreadCpuClock = 3;
	static long sink;

	struct Time {
		public long Seconds, Nanoseconds;
	}

	[DllImport("libc")]
	static extern int clock_gettime(int clock, out Time time);

	static long Now() {
		clock_gettime(ThreadCpuClock, out Time time);
		return time.Seconds * 1000000000 + time.Nanoseconds;
	}

	[MethodImpl(MethodImplOptions.NoInlining)]
	static void half() {
		for (int i = 0; i < 200000; i++)
			sink = sink * 31 + i;
	}

	[MethodImpl(MethodImplOptions.NoInlining)]
	static void third() {
		for (int i = 0; i < 200000; i++)
			sink ^= (sink << 13) + i;
	}

	[MethodImpl(MethodImplOptions.NoInlining)]
	static void fifth() {
		for (int i = 0; i < 200000; i++)
			sink += (sink >> 7) * i;
	}

	[MethodImpl(MethodImplOptions.NoInlining)]
	static void measure(string name, Action work, long milliseconds) {
		long start = Now();
		while (Now() - start < milliseconds * 1000000)
			work();
		Console.WriteLine("timed " + name + " " + (Now() - start));
	}

	static void Main(string[] args) {
		Console.WriteLine("pid " + Environment.ProcessId);
		for (int round = int.Parse(args[0]); round > 0; round--) {
			measure("half", half, 50);
			measure("third", third, 30);
			measure("fifth", fifth, 20);
		}
	}
}
