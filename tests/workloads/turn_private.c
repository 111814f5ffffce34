// Touches 32 MiB, and later forbids its own user to inspect it and touches 32 MiB more.
#include <string.h>
#include <sys/prctl.h>
#include <unistd.h>

char memory[2][32 << 20];

int main(void)
{
	memset(memory[0], 1, sizeof(memory[0]));
	usleep(700000);
	if (prctl(PR_SET_DUMPABLE, 0))
		return 1;
	memset(memory[1], 1, sizeof(memory[1]));
	usleep(700000);
	return 0;
}
