import java.util.function.LongUnaryOperator;

/**
 * Spins in two lambdas, whose classes get different names in each run. The work is fixed, so a busy
 * machine takes no samples away, and each lambda divides, so that it gets a good share of them.
 */
public class Lambdas {
    static volatile long sink;

    static void spin(LongUnaryOperator step) {
        for (int i = 0; i < 15_000_000; i++)
            sink = step.applyAsLong(sink);
    }

    public static void main(String[] arguments) {
        spin(value -> value * 31 + 7 % (value | 1));
        spin(value -> value * 17 + 3 % (value | 1));
    }
}
