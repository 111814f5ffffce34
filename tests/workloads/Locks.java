import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.CountDownLatch;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;
import java.util.concurrent.Semaphore;
import java.util.concurrent.locks.Lock;
import java.util.concurrent.locks.ReentrantLock;
import java.util.concurrent.locks.ReentrantReadWriteLock;
import java.util.concurrent.locks.StampedLock;

/**
 * Makes threads wait for a lock of each kind, and prints each method's wait in nanoseconds.
 * "attach" waits for a line before and for the end of the input after; "virtual" needs JDK 21.
 */
public class Locks {
    static final class Ledger {}

    static final Ledger ledger = new Ledger();
    static final Lock reentrant = new ReentrantLock();
    static final ReentrantReadWriteLock readWrite = new ReentrantReadWriteLock();
    static final StampedLock stamped = new StampedLock();
    static final Semaphore semaphore = new Semaphore(1);
    static boolean virtual;

    interface Section {
        void enter(Runnable inside);
    }

    static void monitor(Runnable inside) {
        synchronized (ledger) {
            inside.run();
        }
    }

    static void reentrant(Runnable inside) {
        reentrant.lock();
        inside.run();
        reentrant.unlock();
    }

    static void readWrite(Runnable inside) {
        readWrite.writeLock().lock();
        inside.run();
        readWrite.writeLock().unlock();
    }

    static void stamped(Runnable inside) {
        long stamp = stamped.writeLock();
        inside.run();
        stamped.unlockWrite(stamp);
    }

    static void semaphore(Runnable inside) {
        semaphore.acquireUninterruptibly();
        inside.run();
        semaphore.release();
    }

    static void unchecked(java.util.concurrent.Callable<?> work) {
        try {
            work.call();
        } catch (Exception e) {
            throw new IllegalStateException(e);
        }
    }

    static void hold(ExecutorService pool, Runnable rival, CountDownLatch waiting) {
        pool.execute(rival);
        unchecked(() -> {
            waiting.await();
            Thread.sleep(2);
            return null;
        });
    }

    static void contend(String name, Section section, ExecutorService pool) throws Exception {
        long[] waited = {0};
        for (int i = 0; i < 200; i++) {
            CountDownLatch waiting = new CountDownLatch(1), done = new CountDownLatch(1);
            Runnable rival = () -> {
                long[] start = {0};
                Runnable stop = () -> waited[0] += System.nanoTime() - start[0];
                waiting.countDown();
                start[0] = System.nanoTime();
                section.enter(stop);
                done.countDown();
            };
            section.enter(() -> hold(pool, rival, waiting));
            done.await();
        }
        System.out.println(name + " " + waited[0]);
    }

    static Thread start(String name, Section section) {
        Thread thread = new Thread(() -> unchecked(() -> {
            ExecutorService pool = virtual
                ? (ExecutorService) Executors.class.getMethod("newVirtualThreadPerTaskExecutor")
                    .invoke(null)
                : Executors.newSingleThreadExecutor();
            contend(name, section, pool);
            pool.shutdown();
            return null;
        }));
        thread.start();
        return thread;
    }

    public static void main(String[] args) throws Exception {
        boolean attach = args[0].equals("attach");
        virtual = args[0].equals("virtual");
        if (attach) {
            System.err.println("ready");
            System.in.read();
        }
        ExecutorService idle = Executors.newSingleThreadExecutor(job -> new Thread(job, "idle"));
        idle.execute(() -> {});
        List<Thread> threads = new ArrayList<>();
        threads.add(start("monitor", Locks::monitor));
        threads.add(start("reentrant", Locks::reentrant));
        threads.add(start("readWrite", Locks::readWrite));
        threads.add(start("stamped", Locks::stamped));
        threads.add(start("semaphore", Locks::semaphore));
        for (Thread thread : threads)
            thread.join();
        idle.submit(() -> {}).get();
        idle.shutdown();
        System.err.println("finished");
        while (attach && System.in.read() >= 0)
            continue;
    }
}
