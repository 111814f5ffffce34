import java.lang.ref.WeakReference;
import java.nio.file.Files;
import java.nio.file.Paths;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.locks.ReentrantLock;
import java.util.function.LongUnaryOperator;

/**
 * A short life with all that an agent must survive: threads that come and go, contended locks,
 * garbage, and compiled classes that are unloaded. The argument picks how it ends: "return",
 * "exit" or "halt", each with threads still at work.
 */
public class Turmoil {
	static final ReentrantLock LOCK = new ReentrantLock();
	static volatile Object sink;

	public static class Tenant implements LongUnaryOperator {
		@Override
		public long applyAsLong(long value) {
			long[] last = { value };
			for (int i = 0; i < 30_000; i++)
				last = new long[] { last[0] * 31 + i, i };
			return last[0];
		}
	}

	static class Loader extends ClassLoader {
		LongUnaryOperator tenant(byte[] bytes) throws Exception {
			Class<?> copy = defineClass(null, bytes, 0, bytes.length);
			return (LongUnaryOperator) copy.getConstructor().newInstance();
		}
	}

	static void contend() {
		for (;;) {
			synchronized (Turmoil.class) {
				sink = new byte[2000];
				Thread.yield();
			}
			LOCK.lock();
			try {
				Thread.sleep(1);
			} catch (InterruptedException e) {
				return;
			} finally {
				LOCK.unlock();
			}
		}
	}

	public static void main(String[] args) throws Exception {
		byte[] bytes = Files.readAllBytes(
			Paths.get(Turmoil.class.getResource("Turmoil$Tenant.class").toURI()));
		for (int i = 0; i < 3; i++) {
			Thread contender = new Thread(Turmoil::contend);
			contender.setDaemon(true);
			contender.start();
		}
		// ClassLoadingMXBean would count these, but JDK 8's own code for it fails -Xcheck:jni.
		List<WeakReference<Class<?>>> classes = new ArrayList<>();
		for (int round = 0; round < 4; round++) {
			LongUnaryOperator tenant = new Loader().tenant(bytes);
			classes.add(new WeakReference<>(tenant.getClass()));
			Thread user = new Thread(() -> {
				for (int i = 0; i < 10; i++)
					sink = tenant.applyAsLong(i);
			});
			user.start();
			user.join();
			System.gc();
		}
		System.out.println("unloaded " + classes.stream().filter(c -> c.get() == null).count());
		if (args[0].equals("exit"))
			System.exit(0);
		if (args[0].equals("halt"))
			Runtime.getRuntime().halt(0);
	}
}
