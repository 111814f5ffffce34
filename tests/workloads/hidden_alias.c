// Like a function of glibc: it has a public name and a hidden one, and is inlined and called.
static volatile unsigned long sink;

void stir(void) __asm__("__GI_stir");
__attribute__((always_inline)) inline void stir(void)
{
	for (unsigned long i = 0; i < 50000000; i++)
		sink += i;
}

extern void public_stir(void) __asm__("stir") __attribute__((alias("__GI_stir")));

int main(void)
{
	void (*volatile called)(void) = public_stir;

	stir();
	called();
	return 0;
}
