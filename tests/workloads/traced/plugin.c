// A library with one function, which -DNAME names.
void NAME(void)
{
	__asm__ volatile("");
}
