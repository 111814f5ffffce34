// usage: plugin_host keep|delete|memfd [LIBRARY FUNCTION MILLISECONDS]...
// Loads, calls and unloads each library in turn, and prints where the function was.
#include <dlfcn.h>
#include <err.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/sendfile.h>
#include <unistd.h>

static void *load_from_memory(const char *path)
{
	int file = open(path, O_RDONLY);
	int memory = memfd_create("plugin", 0);
	char name[32];

	if (sendfile(memory, file, NULL, 1 << 30) <= 0 || unlink(path))
		err(1, "%s", path);
	snprintf(name, sizeof(name), "/proc/self/fd/%d", memory);
	void *library = dlopen(name, RTLD_NOW);
	close(memory);
	close(file);
	return library;
}

int main(int argc, char **argv)
{
	for (int i = 2; i + 2 < argc; i += 3) {
		void *library = strcmp(argv[1], "memfd") ? dlopen(argv[i], RTLD_NOW) :
							   load_from_memory(argv[i]);
		void (*function)(long) =
			library ? (void (*)(long))dlsym(library, argv[i + 1]) : NULL;

		if (!function)
			errx(1, "%s", dlerror());
		if (!strcmp(argv[1], "delete") && unlink(argv[i]))
			err(1, "%s", argv[i]);
		printf("address %p\n", (void *)function);
		function(strtol(argv[i + 2], NULL, 10));
		dlclose(library);
	}
	return 0;
}
