/** Retains MIB mebibytes through a full collection, says so, and waits for MILLISECONDS. */
public class Retain {
    private static final int BLOCK = 4096;
    private static byte[][] kept;

    public static void main(String[] arguments) throws InterruptedException {
        kept = new byte[(Integer.parseInt(arguments[0]) << 20) / BLOCK][];
        for (int i = 0; i < kept.length; i++) {
            kept[i] = new byte[BLOCK];
        }
        System.gc();
        System.out.println("retained");
        Thread.sleep(Long.parseLong(arguments[1]));
        // An orderly exit would allocate.
        Runtime.getRuntime().halt(0);
    }
}
