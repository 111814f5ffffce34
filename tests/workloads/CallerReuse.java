import java.nio.file.Files;
import java.nio.file.Paths;
import java.util.function.LongUnaryOperator;

/**
 * Two classes take turns in one place in the code cache. Each lasts over a second, and is only ever
 * a caller, from a different offset.
 */
public class CallerReuse {
	static long sink;

	public static long spin(long value) {
		for (int i = 0; i < 200_000; i++)
			value = value * 6364136223846793005L + i;
		return value;
	}

	public static class Tenant0 implements LongUnaryOperator {
		@Override
		public long applyAsLong(long value) {
			value = spin(value);
			return value * value + (value >>> 7);
		}
	}

	public static class Tenant1 implements LongUnaryOperator {
		@Override
		public long applyAsLong(long value) {
			return spin(value * value + (value >>> 7)) + 1;
		}
	}

	static class Loader extends ClassLoader {
		Class<?> define(byte[] bytes) {
			return defineClass(null, bytes, 0, bytes.length);
		}
	}

	static void run(int number) throws Exception {
		byte[] bytes = Files.readAllBytes(
			Paths.get(CallerReuse.class.getResource("CallerReuse$Tenant" + number + ".class").toURI()));
		LongUnaryOperator tenant =
			(LongUnaryOperator) new Loader().define(bytes).getConstructor().newInstance();
		for (long end = System.nanoTime() + 1_100_000_000L; System.nanoTime() < end;)
			sink = tenant.applyAsLong(sink);
	}

	public static void main(String[] args) throws Exception {
		for (int i = 0; i < 4; i++) {
			run(i % 2);
			System.gc();
			Thread.sleep(20);
			System.gc();
		}
	}
}
