import java.io.IOException;
import java.lang.management.ManagementFactory;
import java.lang.management.ThreadMXBean;

/**
 * usage: SelfTimed ROUNDS [wait|fail]
 *
 * Each round takes 100 ms, split 50:30:20 among methods that print "timed NAME NANOSECONDS".
 */
public class SelfTimed {
	static final ThreadMXBean CLOCK = ManagementFactory.getThreadMXBean();
	static final StringBuilder TIMES = new StringBuilder();
	static long sink;

	static void note(String name, long start) {
		long used = CLOCK.getCurrentThreadCpuTime() - start;
		TIMES.append("timed SelfTimed.").append(name).append(' ').append(used).append('\n');
	}

	static void half(long nanoseconds) {
		long start = CLOCK.getCurrentThreadCpuTime();
		long value = start;
		while (CLOCK.getCurrentThreadCpuTime() - start < nanoseconds)
			for (int i = 0; i < 200_000; i++)
				value = value * 6364136223846793005L + i;
		sink += value;
		note("half", start);
	}

	static void third(long nanoseconds) {
		long start = CLOCK.getCurrentThreadCpuTime();
		long value = start;
		while (CLOCK.getCurrentThreadCpuTime() - start < nanoseconds)
			for (int i = 0; i < 200_000; i++)
				value ^= (value << 13) + i;
		sink += value;
		note("third", start);
	}

	static void fifth(long nanoseconds) {
		long start = CLOCK.getCurrentThreadCpuTime();
		long value = start;
		while (CLOCK.getCurrentThreadCpuTime() - start < nanoseconds)
			for (int i = 0; i < 200_000; i++)
				value += (value >>> 7) * i;
		sink += value;
		note("fifth", start);
	}

	public static void main(String[] args) throws IOException {
		String ending = args.length > 1 ? args[1] : "";
		for (int round = Integer.parseInt(args[0]); round > 0; round--) {
			half(50_000_000);
			third(30_000_000);
			fifth(20_000_000);
		}
		System.out.print(TIMES);
		TIMES.setLength(0);
		if (ending.equals("fail"))
			throw new IllegalStateException("failing on request");
		if (ending.equals("wait")) {
			System.out.println("waiting");
			System.in.read();
			half(300_000_000);
			System.out.println("finished");
		}
	}
}
