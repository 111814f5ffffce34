#include "daemon/operf/recording.h"
#include "libop/cli/cli.h"

int main(int argc, const char **argv)
{
	op_auto(operf_options) struct operf_options options = { 0 };

	op_cli_fill_standard_descriptors();
	struct op_error *error = operf_options_parse(argc, argv, &options);
	return error ? op_cli_finish(error) : operf_record(&options);
}
