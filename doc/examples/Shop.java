// A slow service for doc/finding-latency.md. With the argument "fixed" it is not slow.
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;
import java.util.concurrent.Future;

public class Shop {
    static final int WORKERS = 4;
    static final int ORDERS = 400;

    static class Ledger {
        long total;
    }

    static final Ledger ledger = new Ledger();
    static boolean fixed;

    static long price(int order) {
        long price = order;
        for (int i = 0; i < 300_000; i++)
            price = price * 31 + (price >>> 7);
        return price & 0xff;
    }

    static int receipt(long price) {
        String text = "";
        for (int line = 0; line < 500; line++)
            text = text.concat(Long.toString(price));
        return text.length();
    }

    static void audit() throws InterruptedException {
        Thread.sleep(5); // stands for a call to another service
    }

    static void book(long price) throws InterruptedException {
        synchronized (ledger) {
            ledger.total += price;
            if (!fixed)
                audit();
        }
        if (fixed)
            audit();
    }

    static int serve(int order) throws InterruptedException {
        long price = price(order);
        book(price);
        return receipt(price);
    }

    public static void main(String[] arguments) throws Exception {
        fixed = arguments.length > 0 && arguments[0].equals("fixed");
        ExecutorService pool = Executors.newFixedThreadPool(WORKERS);
        List<Future<Integer>> replies = new ArrayList<>();
        long start = System.nanoTime();
        for (int i = 0; i < ORDERS; i++) {
            int order = i;
            replies.add(pool.submit(() -> serve(order)));
        }
        for (Future<Integer> reply : replies)
            reply.get();
        pool.shutdown();
        System.out.printf("%d orders in %.2f s%n", ORDERS, (System.nanoTime() - start) / 1e9);
    }
}
