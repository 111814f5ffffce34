// touch_memory MIB MILLISECONDS [huge]: the thread "toucher" touches that much, and the thread
// "diver" recurses through 2 MiB of stack. Both hold on for that long. The memory is then freed.
#include <pthread.h>
#include <stdint.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <unistd.h>

enum { STACK_SIZE = 4 << 20, DEPTH = 2 << 20 };

static size_t size;
static useconds_t hold;
static int advice;

static void *toucher(void *unused)
{
	pthread_setname_np(pthread_self(), "toucher");
	usleep(hold / 2);
	char *memory = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
	if (memory == MAP_FAILED)
		abort();
	madvise(memory, size, advice);
	for (size_t at = 0; at < size; at += 4096)
		memory[at] = 1;
	usleep(hold);
	munmap(memory, size);
	return unused;
}

static __attribute__((noinline)) int dive(uintptr_t top)
{
	volatile char frame[1000];

	frame[0] = 1;
	return (top - (uintptr_t)frame < DEPTH ? dive(top) : 0) + frame[0];
}

static void *diver(void *unused)
{
	pthread_setname_np(pthread_self(), "diver");
	dive((uintptr_t)__builtin_frame_address(0));
	// An ordinary user may find a stack only through a sample.
	for (volatile int spin = 0; hold && spin < 50000000; spin++)
		continue;
	usleep(hold);
	return unused;
}

int main(int argc, char **argv)
{
	pthread_t threads[2];
	pthread_attr_t attributes;

	if (argc < 3)
		return 2;
	size = strtoul(argv[1], NULL, 10) << 20;
	hold = strtoul(argv[2], NULL, 10) * 1000;
	advice = argc > 3 ? MADV_HUGEPAGE : MADV_NOHUGEPAGE;
	pthread_attr_init(&attributes);
	pthread_attr_setstacksize(&attributes, STACK_SIZE);
	if (pthread_create(&threads[0], &attributes, toucher, NULL) ||
	    pthread_create(&threads[1], &attributes, diver, NULL))
		return 1;
	pthread_join(threads[0], NULL);
	pthread_join(threads[1], NULL);
	return 0;
}
