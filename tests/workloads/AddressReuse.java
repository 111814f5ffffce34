import java.lang.management.ManagementFactory;
import java.lang.management.ThreadMXBean;
import java.nio.charset.StandardCharsets;
import java.nio.file.Files;
import java.nio.file.Paths;
import java.util.function.LongUnaryOperator;

/**
 * Runs copies of one class under different names and throws each away, so that the next one's
 * code takes its place. Prints "timed CLASS NANOSECONDS" for each.
 */
public class AddressReuse {
	static final ThreadMXBean CLOCK = ManagementFactory.getThreadMXBean();
	static long sink;

	public static class Tenant00 implements LongUnaryOperator {
		@Override
		public long applyAsLong(long value) {
			for (int i = 0; i < 200_000; i++)
				value = value * 6364136223846793005L + i;
			return value;
		}
	}

	static class Loader extends ClassLoader {
		Class<?> copy(String template, String name) {
			byte[] bytes = template.replace("Tenant00", name).getBytes(StandardCharsets.ISO_8859_1);
			return defineClass(null, bytes, 0, bytes.length);
		}
	}

	static long run(String template, String name, long nanoseconds) throws Exception {
		LongUnaryOperator tenant =
			(LongUnaryOperator) new Loader().copy(template, name).getConstructor().newInstance();
		long start = CLOCK.getCurrentThreadCpuTime();
		long used;
		while ((used = CLOCK.getCurrentThreadCpuTime() - start) < nanoseconds)
			sink = tenant.applyAsLong(sink);
		return used;
	}

	public static void main(String[] args) throws Exception {
		byte[] bytes = Files.readAllBytes(
			Paths.get(AddressReuse.class.getResource("AddressReuse$Tenant00.class").toURI()));
		String template = new String(bytes, StandardCharsets.ISO_8859_1);
		for (int i = 10; i < 30; i++) {
			// Uneven times, so that charging a neighbour cannot come out right.
			long used = run(template, "Tenant" + i, (80 + i * 7 % 5 * 60) * 1_000_000L);
			System.out.println("timed Tenant" + i + " " + used);
			System.gc();
			Thread.sleep(20);
			System.gc();
		}
	}
}
