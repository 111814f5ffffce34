import java.io.IOException;
import java.io.InputStream;
import java.io.OutputStream;
import java.net.InetAddress;
import java.net.ServerSocket;
import java.net.Socket;
import java.nio.ByteBuffer;
import java.nio.channels.Pipe;
import java.util.concurrent.Semaphore;
import java.util.concurrent.locks.ReentrantLock;

/** The thread "worker" waits in known ways, and prints "timed NAME NANOSECONDS" by the wall clock. */
public class Waits {
    static final String[] NAMES = {
        "sleeping", "entering", "locking", "reading", "receiving", "computing", "meeting"};
    static final long[] times = new long[NAMES.length];
    static final Object monitor = new Object();
    static final ReentrantLock lock = new ReentrantLock();
    static final Semaphore ready = new Semaphore(0);
    static final Semaphore held = new Semaphore(0);
    static Pipe pipe;
    static InputStream input;
    static OutputStream output;
    static long sink;
    static long mark;

    static void sleeping() throws InterruptedException {
        Thread.sleep(25);
    }

    static void meeting() throws InterruptedException {
        ready.release();
        held.acquire();
    }

    static void entering() {
        synchronized (monitor) {
            sink++;
        }
    }

    static void locking() {
        lock.lock();
        lock.unlock();
    }

    static void reading() throws IOException {
        pipe.source().read(ByteBuffer.allocate(1));
    }

    static void receiving() throws IOException {
        sink += input.read();
    }

    static void computing() {
        long value = sink;
        for (long end = System.nanoTime() + 25000000; System.nanoTime() < end; ) {
            for (int i = 0; i < 50000; i++) {
                value = value * 6364136223846793005L + (value >>> 7);
            }
        }
        sink = value;
    }

    static void lap(int phase) {
        long now = System.nanoTime();
        times[phase] += now - mark;
        mark = now;
    }

    static class Worker extends Thread {
        final int rounds;

        Worker(int rounds) {
            super("worker");
            this.rounds = rounds;
        }

        @Override
        public void run() {
            mark = System.nanoTime();
            try {
                for (int round = 0; round < rounds; round++) {
                    sleeping();
                    lap(0);
                    meeting();
                    lap(6);
                    entering();
                    lap(1);
                    locking();
                    lap(2);
                    reading();
                    lap(3);
                    receiving();
                    lap(4);
                    computing();
                    lap(5);
                }
            } catch (IOException | InterruptedException e) {
                e.printStackTrace();
                System.exit(1);
            }
        }
    }

    static void keepWaiting() throws IOException, InterruptedException {
        ready.acquire();
        lock.lock();
        synchronized (monitor) {
            held.release();
            Thread.sleep(35);
        }
        Thread.sleep(20);
        lock.unlock();
        Thread.sleep(30);
        pipe.sink().write(ByteBuffer.allocate(1));
        Thread.sleep(15);
        output.write(0);
    }

    public static void main(String[] args) throws IOException, InterruptedException {
        InetAddress here = InetAddress.getLoopbackAddress();
        ServerSocket server = new ServerSocket(0, 1, here);
        Socket client = new Socket(here, server.getLocalPort());
        client.setTcpNoDelay(true);
        output = client.getOutputStream();
        input = server.accept().getInputStream();
        pipe = Pipe.open();

        Worker worker = new Worker(Integer.parseInt(args[0]));
        long start = System.nanoTime();
        worker.start();
        for (int round = 0; round < worker.rounds; round++) {
            keepWaiting();
        }
        worker.join();
        long life = System.nanoTime() - start;
        System.out.println("timed life " + life);
        for (int i = 0; i < NAMES.length; i++) {
            System.out.println("timed " + NAMES[i] + " " + times[i]);
        }
    }
}
