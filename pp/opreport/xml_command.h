// Runs opreport -X. This belongs to the command's own files, so it prints.
#pragma once

#include "pp/command/command.h"

struct op_xml_request {
	const char *const *command_line; // main's argv
	const char *const *words; // the profile specification
	const char *output_file; // or NULL
	bool details;
	bool debug_info;
	bool call_graph;
	bool inlined;
};

OP_CHECK struct op_error *op_xml_command_run(const struct op_xml_request *request);
