// The credentials file, which must never give more than one header line, and the place file.
#include <sys/mman.h>
#include <sys/stat.h>

#include "libop/base/io.h"
#include "libop/control/push.h"
#include "tests/fuzz/fuzz.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	op_auto_close int fd = memfd_create("input", MFD_CLOEXEC);
	op_auto_free char *path = op_format("/proc/self/fd/%d", fd);
	op_auto_free char *line = NULL;
	struct op_push_place first;
	struct op_push_place second;

	FUZZ_CHECK(op_write_all(fd, data, size) && !fchmod(fd, 0600));
	op_auto(op_error) struct op_error *error = op_push_read_credentials(path, &line);
	FUZZ_CHECK(error || (*line && !strpbrk(line, "\r\n")));
	if (!op_push_place_read(fd, &first))
		return 0;
	op_auto(op_error) struct op_error *failure = op_push_place_write(fd, &first);
	FUZZ_CHECK(!failure && op_push_place_read(fd, &second));
	FUZZ_CHECK(!memcmp(&first, &second, sizeof(first)));
	return 0;
}

void fuzz_seeds(void)
{
	fuzz_add_text_seed("user:pass word\r\n");
	fuzz_add_text_seed("Bearer token\n");
	fuzz_add_text_seed("001798194600 001798194615 000000000002\n");
}
