/** Works in virtual threads that yield, and makes garbage for the collector. */
public class Virtual {
	static volatile Object sink;

	static long churn(long value) {
		for (int i = 0; i < 1_000_000; i++)
			value = value * 5 + (value >>> 7);
		sink = new long[20_000];
		return value;
	}

	static void task() {
		for (int i = 0; i < 100; i++) {
			sink = churn(i);
			Thread.yield();
		}
	}

	public static void main(String[] args) throws InterruptedException {
		Thread first = Thread.startVirtualThread(Virtual::task);
		Thread.startVirtualThread(Virtual::task).join();
		first.join();
	}
}
