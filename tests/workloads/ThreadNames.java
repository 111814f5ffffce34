import java.util.concurrent.CountDownLatch;

/** Threads that get their names in every way there is. Prints "tid name" for each final name. */
public class ThreadNames {
    static volatile long sink;

    static void work() {
        long end = System.nanoTime() + 150_000_000L;
        while (System.nanoTime() < end)
            for (int i = 0; i < 10_000; i++)
                sink += i;
    }

    static void report() {
        try {
            String tid = new java.io.File("/proc/thread-self").getCanonicalFile().getName();
            String line = tid + " " + Thread.currentThread().getName() + "\n";
            System.out.write(line.getBytes("UTF-8"));
            System.out.flush();
        } catch (java.io.IOException e) {
            throw new IllegalStateException(e);
        }
    }

    static void await(CountDownLatch latch) {
        try {
            latch.await();
        } catch (InterruptedException e) {
            throw new IllegalStateException(e);
        }
    }

    static void renameFromOutside(String name, boolean outlivesMain) throws InterruptedException {
        CountDownLatch started = new CountDownLatch(1);
        CountDownLatch renamed = new CountDownLatch(1);
        CountDownLatch done = new CountDownLatch(1);
        Thread thread = new Thread(() -> {
            started.countDown();
            await(renamed);
            work();
            report();
            done.countDown();
            if (outlivesMain)
                await(new CountDownLatch(1));
        }, "unnamed so far");
        thread.setDaemon(true);
        thread.start();
        await(started);
        thread.setName(name);
        renamed.countDown();
        await(done);
        if (!outlivesMain)
            thread.join();
    }

    static void run(String name, Runnable first) throws InterruptedException {
        Thread thread = new Thread(() -> {
            first.run();
            work();
            report();
        }, name);
        thread.start();
        thread.join();
    }

    /** Exits while threads start, end and rename each other. */
    static void churn() throws InterruptedException {
        for (int i = 0; i < 4; i++)
            new Thread(() -> {
                for (;;) {
                    Thread brief = new Thread(() -> Thread.currentThread().setName("by itself"));
                    brief.start();
                    brief.setName("by its parent");
                }
            }).start();
        Thread.sleep(100);
        System.gc();
        Thread.sleep(100);
        System.exit(0);
    }

    public static void main(String[] args) throws InterruptedException {
        if (args.length > 0)
            churn();
        run("a name with spaces, longer than the kernel's", () -> { });
        run("Gr\u00f6\u00dfe-\u7dda\u7a0b-\ud83d\ude80-worker-number-1", () -> { });
        run("about to rename itself", () -> Thread.currentThread().setName("has renamed itself now"));
        renameFromOutside("renamed by another thread", false);
        renameFromOutside("renamed and alive at the exit", true);
        // More threads at the exit than JNI has local references by default.
        for (int i = 0; i < 80; i++) {
            Thread idle = new Thread(() -> await(new CountDownLatch(1)));
            idle.setDaemon(true);
            idle.start();
        }
        work();
        report();
    }
}
