import java.lang.management.ManagementFactory;
import java.net.URL;
import java.net.URLClassLoader;
import java.util.ArrayList;
import java.util.List;

/**
 * Allocates on the thread "allocator", and prints each method's bytes by the JVM's own count.
 * The first argument is a mode; with a second, it waits for a line before and for the end of its
 * input after.
 */
public class Allocations {
    static volatile Object sink;
    static final List<Object> leaked = new ArrayList<>(1 << 18);
    static final com.sun.management.ThreadMXBean THREADS =
        (com.sun.management.ThreadMXBean) ManagementFactory.getThreadMXBean();

    static final class Node {
        long a, b, c, d;
    }

    public static final class Guest implements Runnable {
        public void run() {
            for (int i = 0; i < 1000; i++)
                sink = new Guest[1000];
        }
    }

    static void small() {
        for (int i = 0; i < 400_000; i++)
            sink = new Node();
    }

    static void medium() {
        for (int i = 0; i < 500; i++)
            sink = new byte[20_000];
    }

    static void large() {
        for (int i = 0; i < 5; i++)
            sink = new long[400_000];
    }

    static void leak() {
        for (int i = 0; i < 2000; i++)
            leaked.add(new int[250]);
    }

    static void unload() {
        URL[] path = {Allocations.class.getProtectionDomain().getCodeSource().getLocation()};
        try (URLClassLoader loader = new URLClassLoader(path, null)) {
            ((Runnable) loader.loadClass("Allocations$Guest").getConstructor().newInstance()).run();
        } catch (Exception e) {
            throw new IllegalStateException(e);
        }
        System.gc();
    }

    static long measure(Runnable work) {
        long id = Thread.currentThread().getId();
        long before = THREADS.getThreadAllocatedBytes(id);
        work.run();
        return THREADS.getThreadAllocatedBytes(id) - before;
    }

    static void work(String mode) {
        long small = 0, medium = 0, large = 0, leak = 0;
        for (int round = 0; round < (mode.equals("unload") ? 5 : 40); round++) {
            small += measure(Allocations::small);
            medium += measure(Allocations::medium);
            large += measure(() -> large());
            if (mode.equals("leak"))
                leak += measure(Allocations::leak);
            if (mode.equals("unload"))
                unload();
        }
        sink = null;
        System.out.println("small " + small + "\nmedium " + medium + "\nlarge " + large
                           + "\nleak " + leak);
    }

    public static void main(String[] args) throws Exception {
        if (args.length > 1) {
            System.err.println("ready");
            System.in.read();
        }
        Thread thread = new Thread(() -> work(args[0]), "allocator");
        thread.start();
        thread.join();
        while (args.length > 1 && System.in.read() >= 0)
            continue;
    }
}
