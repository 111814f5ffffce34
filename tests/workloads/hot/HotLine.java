package hot;

/** Spends most of a second on one line, which is inlined. */
public class HotLine {
	static long divisor = 7;

	static long scramble(long x, long by) {
		return (x | 1L << 62) / by / by / by / by + x; // hot
	}

	static long crunch(long x) {
		for (int i = 0; i < 10000; i++)
			x = scramble(x, divisor); // call
		return x;
	}

	public static void main(String[] args) {
		java.lang.management.ThreadMXBean clock =
			java.lang.management.ManagementFactory.getThreadMXBean();
		long end = clock.getCurrentThreadCpuTime() + 700_000_000;
		long x = 1;
		while (clock.getCurrentThreadCpuTime() < end)
			x = crunch(x);
		System.out.println(x);
	}
}
