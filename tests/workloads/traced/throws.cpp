// Throws 100 exceptions through five frames.
extern "C" __attribute__((noinline)) void thrower(int depth)
{
	if (depth == 1)
		throw depth;
	if (depth > 1)
		thrower(depth - 1);
}

extern "C" __attribute__((noinline)) void roomy()
{
	char room[4096];

	__asm__ volatile("" : : "r"(room) : "memory");
}

int main()
{
	for (int i = 0; i < 100; i++)
		try {
			thrower(5);
		} catch (int) {
			roomy();
		}
}
