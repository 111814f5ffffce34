#include "daemon/operf/in_process.h"
#include "daemon/operf/recording.h"
#include "libop/cli/cli.h"

int main(int argc, const char **argv)
{
	op_auto(operf_options) struct operf_options options = { 0 };

	op_cli_fill_standard_descriptors();
	struct op_error *error = operf_options_parse(argc, argv, &options);
	if (error)
		return op_cli_finish(error);
	return options.method == OPERF_PERF_EVENT ? operf_record(&options) :
						    operf_record_in_process(&options);
}
