import java.util.Arrays;
import java.util.HashMap;
import java.util.Map;
import java.util.Random;

/** Three seconds of assorted work to profile. */
public class Demo {
	static int countPrimes(int limit) {
		boolean[] composite = new boolean[limit];
		int count = 0;
		for (int n = 2; n < limit; n++) {
			if (composite[n])
				continue;
			count++;
			for (int multiple = 2 * n; multiple < limit; multiple += n)
				composite[multiple] = true;
		}
		return count;
	}

	static int median(Random random, int count) {
		int[] numbers = random.ints(count).toArray();
		Arrays.sort(numbers);
		return numbers[count / 2];
	}

	static int countWords(Random random, int count) {
		Map<String, Integer> words = new HashMap<>();
		for (int i = 0; i < count; i++)
			words.merge(Integer.toString(random.nextInt(5000), 36), 1, Integer::sum);
		return words.size();
	}

	public static void main(String[] args) {
		Random random = new Random(1);
		long start = System.nanoTime();
		long sum = 0;
		while (System.nanoTime() - start < 3_000_000_000L)
			sum += (long) countPrimes(500_000) + median(random, 20_000) + countWords(random, 20_000);
		System.out.println("Demo finished: " + sum);
	}
}
