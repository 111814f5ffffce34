// The JSON in a page. The type Data in data.js defines it.
#pragma once

#include "pp/viewer/page.h"

void op_page_write_data(struct op_buffer *out, const struct op_page *page);
