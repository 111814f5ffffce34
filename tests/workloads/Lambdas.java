import java.util.function.LongUnaryOperator;

/** Spins in two lambdas, whose classes get different names in each run. */
public class Lambdas {
    static volatile long sink;

    static void spin(LongUnaryOperator step) {
        for (long end = System.nanoTime() + 200_000_000; System.nanoTime() < end;)
            for (int i = 0; i < 10_000; i++)
                sink = step.applyAsLong(sink);
    }

    public static void main(String[] arguments) {
        spin(value -> value * 31 + 7);
        spin(value -> value ^ value >>> 3);
    }
}
