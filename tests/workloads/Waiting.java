import java.io.ByteArrayOutputStream;
import java.io.PrintStream;
import java.lang.reflect.Method;
import java.util.Arrays;

/**
 * usage: Waiting CLASS ARGUMENT... Stands in for a service that was started long ago: it runs the
 * program silently, prints "ready", runs it again after a line of input, and prints "done".
 */
public class Waiting {
	public static void main(String[] args) throws Exception {
		Method main = Class.forName(args[0]).getMethod("main", String[].class);
		Object arguments = Arrays.copyOfRange(args, 1, args.length);
		PrintStream out = System.out;

		System.setOut(new PrintStream(new ByteArrayOutputStream()));
		if (!Boolean.getBoolean("cold"))
			main.invoke(null, arguments);
		System.setOut(out);
		out.println("ready");
		System.in.read();
		main.invoke(null, arguments);
		out.println("done");
		System.in.read();
	}
}
