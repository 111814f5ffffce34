/**
 * Allocates while another allocating thread is suspended, again and again, until that once takes
 * long or three seconds have passed. Thread.suspend works up to JDK 19.
 */
public class Suspends {
    static volatile Object sink;

    static void allocate() {
        for (int i = 0; i < 20; i++)
            sink = new byte[20_000];
    }

    static void descend(int depth) {
        if (depth > 0)
            descend(depth - 1);
        else
            allocate();
    }

    @SuppressWarnings({"deprecation", "removal"})
    public static void main(String[] args) throws Exception {
        Thread victim = new Thread(() -> {
            while (true)
                descend(20);
        });
        victim.setDaemon(true);
        victim.start();
        long end = System.nanoTime() + 3_000_000_000L, took = 0;
        while (took < 900_000_000L && System.nanoTime() < end) {
            Thread.sleep(1);
            victim.suspend();
            long start = System.nanoTime();
            allocate();
            took = System.nanoTime() - start;
            victim.resume();
        }
        System.out.println("finished");
    }
}
