import java.net.URL;
import java.net.URLClassLoader;
import java.util.function.LongSupplier;

/** Checks sums while threads and compiled classes come and go, until its input ends. */
public class Busy {
	static volatile boolean stop;

	public static class Sum implements LongSupplier {
		static long square(long n) {
			return n * n;
		}

		public long getAsLong() {
			long sum = 0;
			for (int i = 1; i <= 100_000; i++)
				sum += square(i);
			return sum;
		}
	}

	static void check(LongSupplier sum) {
		for (int i = 0; i < 20; i++)
			if (sum.getAsLong() != 333_338_333_350_000L)
				Runtime.getRuntime().halt(3);
	}

	static void work() {
		URL[] path = { Busy.class.getProtectionDomain().getCodeSource().getLocation() };
		for (int round = 0; !stop; round++) {
			try (URLClassLoader loader = new URLClassLoader(path, null)) {
				Object sum = loader.loadClass("Busy$Sum").getConstructor().newInstance();
				Thread brief = new Thread(() -> check((LongSupplier) sum), "brief");
				brief.start();
				check(new Sum());
				brief.join();
				if (round % 50 == 0)
					System.gc();
				Thread.sleep(5);
			} catch (Exception failure) {
				Runtime.getRuntime().halt(4);
			}
		}
	}

	public static void main(String[] args) throws Exception {
		for (int i = 0; i < 2; i++)
			new Thread(Busy::work, "a worker with a long name " + i).start();
		check(new Sum());
		System.out.println("ready");
		System.in.read();
		stop = true;
		System.out.println("correct");
	}
}
