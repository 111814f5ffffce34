#include <fcntl.h>

#include "daemon/operf/recording.h"
#include "libop/cli/cli.h"

// Keeps a closed stderr's number from going to a file of the recording. The command still finds
// it closed.
static void fill_standard_descriptors(void)
{
	int fd;

	while ((fd = open("/dev/null", O_RDWR | O_CLOEXEC)) >= 0 && fd <= STDERR_FILENO)
		continue;
	op_descriptor_cleanup(&fd);
}

int main(int argc, const char **argv)
{
	op_auto(operf_options) struct operf_options options = { 0 };

	fill_standard_descriptors();
	struct op_error *error = operf_options_parse(argc, argv, &options);
	return error ? op_cli_finish(error) : operf_record(&options);
}
