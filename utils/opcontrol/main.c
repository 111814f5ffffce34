#include "libop/cli/cli.h"
#include "utils/opcontrol/actions.h"

int main(int argc, const char **argv)
{
	op_auto(opcontrol_options) struct opcontrol_options options = { 0 };
	struct op_error *error = opcontrol_options_parse(argc, argv, &options);

	return op_cli_finish(error ? error : opcontrol_act(&options));
}
