// The linker sends a library's own allocations here. A signal handler may exit or exec
// while its thread is inside malloc, and the program's malloc may itself be traced.
#include <string.h>
#include <sys/mman.h>

struct block {
	size_t size;
} __attribute__((aligned(16)));

void *heap_take(size_t size) __asm__("__wrap_malloc");
void *heap_resize(void *memory, size_t size) __asm__("__wrap_realloc");
char *heap_copy(const char *text) __asm__("__wrap_strdup");
void heap_free(void *memory) __asm__("__wrap_free");

void *heap_resize(void *memory, size_t size)
{
	struct block *block = memory ? (struct block *)memory - 1 : NULL;

	if (__builtin_add_overflow(size, sizeof(*block), &size))
		return NULL;
	if (block)
		block = mremap(block, block->size, size, MREMAP_MAYMOVE);
	else
		block = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1,
			     0);
	if (block == MAP_FAILED)
		return NULL;
	block->size = size;
	return block + 1;
}

void *heap_take(size_t size)
{
	return heap_resize(NULL, size);
}

void heap_free(void *memory)
{
	if (memory) {
		struct block *block = (struct block *)memory - 1;

		munmap(block, block->size);
	}
}

char *heap_copy(const char *text)
{
	size_t size = strlen(text) + 1;
	char *copy = heap_resize(NULL, size);

	return copy ? memcpy(copy, text, size) : NULL;
}
