// Never run: its symbols and debug data are compared with what other tools read. It is both C and
// C++, and includes nothing, so that it builds for any CPU.
#ifdef __cplusplus
extern "C" {
#endif
int first_import(int);
int second_import(int);
#ifdef __cplusplus
}
#endif

static inline __attribute__((always_inline)) int innermost(int value)
{
	return first_import(value) * 3;
}

static inline __attribute__((always_inline)) int middle(int count)
{
	int sum = 0;

	for (int i = 0; i < count; i++)
		sum += innermost(i);
	return sum;
}

static __attribute__((noinline)) int hidden(int value)
{
	return middle(value) ^ second_import(value);
}

int outer(int value)
{
	return hidden(value) + middle(value + 1) + hidden(value * 7);
}
