package logged;

/** Gets outer() compiled with inner() inside it, prints "ready", and ends with its input. */
public class Inlining {
    static volatile long sink;

    static long inner(long value) {
        return value * 31 + (value >>> 7); // INNER
    }

    static long outer(long value) {
        for (int i = 0; i < 20; i++) {
            value = inner(value); // OUTER
        }
        return value;
    }

    public static void main(String[] arguments) throws java.io.IOException {
        for (int i = 0; i < 100000; i++) {
            sink = outer(i) + Runtime.getRuntime().freeMemory();
        }
        System.out.println("ready");
        System.in.read();
    }
}
