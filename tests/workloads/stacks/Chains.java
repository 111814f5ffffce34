import java.lang.management.ManagementFactory;
import java.lang.management.ThreadInfo;
import java.lang.management.ThreadMXBean;
import java.util.function.IntUnaryOperator;

/**
 * usage: Chains SCENARIO... Warms each up, then runs it in a thread of that name.
 * test_stacks_java.py has the call chains, and the flags that decide how each method is compiled.
 */
public class Chains implements Runnable {
    static final long NANOSECONDS = 250_000_000;
    static final int CYCLES = 60;
    static final int WARM = 250_000;
    static final IntUnaryOperator[] OPERATORS = {n -> leaf(n), new Left(), new Right()};
    static Base base = new Base();
    static volatile boolean stop;
    static int sink;

    static class Left implements IntUnaryOperator {
        public int applyAsInt(int n) { return leaf(n) + 1; }
    }

    static class Right implements IntUnaryOperator {
        public int applyAsInt(int n) { return leaf(n) + 2; }
    }

    static int leaf(int rounds) {
        int value = rounds;
        for (int i = 0; i < rounds; i++) value = value * value + i; // the hot line
        return value;
    }

    static int interpreted(int cycles, int rounds) { return byC1(cycles, rounds) + 1; }
    static int byC1(int cycles, int rounds) { return byC2(cycles, rounds) + 1; }
    static int byC2(int cycles, int rounds) { return inlined(cycles, rounds) + 1; }
    static int inlined(int cycles, int rounds) {
        return (cycles > 1 ? interpreted(cycles - 1, rounds) : leaf(rounds)) + 1;
    }

    // The idle turns get it replaced on the stack, while byC1 is called too seldom for C2.
    static void deep() {
        for (int i = 0; !stop; i++)
            if (i % 4096 == 0) sink += interpreted(CYCLES, 400_000);
    }

    static void calls() { while (!stop) sink += interpreted(2, 2); }

    static int thrower(int n) {
        if (leaf(n) != 0) throw new IllegalStateException();
        return 0;
    }
    static int passer(int n) { return thrower(n) + 1; }
    static void exceptions() {
        while (!stop) {
            try {
                passer(3);
            } catch (IllegalStateException expected) {
                sink++;
            }
        }
    }

    static int select(int i) { return OPERATORS[i].applyAsInt(2); }
    static void dispatch() { for (int i = 0; !stop; i = (i + 1) % 3) sink += select(i); }

    // Compiled on the assumption that Base has no subclass, which its callee then breaks.
    static int victim(boolean hold) throws Exception { return interpretedHold(hold) + base.get(); }
    static int interpretedHold(boolean hold) throws Exception {
        if (!hold) return 0;
        Class.forName("Derived");
        System.out.println("holding");
        while (!stop) sink += leaf(100_000);
        System.out.println("released");
        return 1;
    }

    static native int down(int rounds);
    static int up(int rounds) { return leaf(rounds) + 1; }
    static void jni() { while (!stop) sink += down(20); }

    static int pauser() {
        Thread.yield();
        return leaf(400_000);
    }
    static int nest(int depth) { return (depth > 1 ? nest(depth - 1) : pauser()) + 1; }
    static void yielding() { while (!stop) sink += nest(40); }

    final String scenario;

    Chains(String scenario) { this.scenario = scenario; }

    public void run() {
        try {
            switch (scenario) {
            case "deep": deep(); break;
            case "calls": calls(); break;
            case "exceptions": exceptions(); break;
            case "dispatch": dispatch(); break;
            case "deoptimised": victim(true); break;
            case "jni": jni(); break;
            case "yielding": yielding(); break;
            default: while (!stop) sink += leaf(100_000);
            }
        } catch (Exception failure) {
            throw new AssertionError(failure);
        }
    }

    static void warm(String scenario) throws Exception {
        if (scenario.equals("jni")) System.load(System.getProperty("library"));
        for (int i = 0; i < WARM; i++) {
            if (scenario.equals("deep")) byC2(i % 100 == 0 ? 2 : 1, 8);
            if (scenario.equals("deoptimised")) victim(false);
        }
    }

    static long carriersCpuTime(ThreadMXBean clocks) {
        long sum = 0;
        for (ThreadInfo info : clocks.getThreadInfo(clocks.getAllThreadIds()))
            if (info != null && info.getThreadName().startsWith("ForkJoinPool"))
                sum += clocks.getThreadCpuTime(info.getThreadId());
        return sum;
    }

    static void runVirtual(String scenario, ThreadMXBean clocks) throws Exception {
        long end = carriersCpuTime(clocks) + 3 * NANOSECONDS;
        Thread thread = (Thread) Thread.class.getMethod("startVirtualThread", Runnable.class)
                .invoke(null, new Chains(scenario));
        while (thread.isAlive() && carriersCpuTime(clocks) < end) Thread.sleep(50);
        stop = true;
        thread.join();
    }

    public static void main(String[] scenarios) throws Exception {
        ThreadMXBean clocks = ManagementFactory.getThreadMXBean();
        for (String scenario : scenarios) {
            stop = false;
            if (Boolean.getBoolean("virtual")) {
                runVirtual(scenario, clocks);
                continue;
            }
            warm(scenario);
            Thread thread = new Thread(new Chains(scenario), scenario);
            thread.start();
            // User time: the kernel's, which a growing heap can make most of it, gives an
            // ordinary user no samples.
            while (thread.isAlive() && clocks.getThreadUserTime(thread.getId()) < NANOSECONDS)
                Thread.sleep(10);
            stop = true;
            thread.join();
            System.out.println("finished " + scenario);
        }
    }
}

class Base {
    int get() { return 1; }
}

class Derived extends Base {
    int get() { return 2; }
}
