// opreport -X: a profile in version 3.1 of OProfile's XML schema.
#pragma once

#include "libop/image/locate.h"
#include "pp/opreport/xml_outline.h"

struct op_xml_options {
	struct op_xml_shape shape;
	bool debug_info; // this needs OP_LOAD_LINES
	double threshold; // in percent: a symbol is shown if it reaches this in any class
	const bool *functions; // for each of the profile's, whether it may be shown
	const char *title;
	const struct op_property *settings; // the attributes of <options>; "" leaves one out
	size_t setting_count;
	struct op_image_search search; // for the bytes table
	void (*warn)(struct op_error *warning); // takes over the reasons why code is missing
};

OP_CHECK struct op_error *op_xml_report(struct op_buffer *out, const struct op_profile *profile,
					const struct op_xml_options *options);
