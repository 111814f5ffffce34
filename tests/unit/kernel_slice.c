// Writes a session in the current directory with 100 samples at one kernel address, so that tests
// need not load a module. Numbers are hexadecimal, and BUILD_ID may be empty.
//
// usage: kernel_slice IMAGE BUILD_ID IMAGE_START SAMPLE [SYMBOL SYMBOL_START SYMBOL_SIZE]
#include "tests/unit/made_slice.h"

enum { IMAGE = KERNEL + 1 };

static uint64_t number(const char *text)
{
	return strtoull(text, NULL, 16);
}

int main(int count, char **words)
{
	uint8_t id[OP_BUILD_ID_LIMIT];

	if (count != 5 && count != 8)
		return 2;
	struct op_image_info image = {
		IMAGE, OP_IMAGE_KERNEL, words[1], { id, 0 }, .start = number(words[3])
	};
	for (const char *at = words[2]; at[0] && at[1] && image.build_id.size < sizeof(id); at += 2)
		id[image.build_id.size++] = number((char[]){ at[0], at[1], 0 });
	made.slice = -1;
	made.directory[0] = '.';
	begin_slice(OP_CURRENT_SESSION, PERIOD);
	op_image_info_put(&made.info, &image);
	if (count == 8)
		add_symbol(IMAGE, number(words[6]), number(words[7]), words[5]);
	add_samples(100, IMAGE, number(words[4]));
	end_process();
	return 0;
}
