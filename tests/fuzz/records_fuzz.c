// The records of info, names and code files.
#include <fcntl.h>

#include "libop/session/code_file.h"
#include "libop/session/info.h"
#include "libop/session/scopes.h"
#include "tests/fuzz/fuzz.h"

static void seed_info_and_names(void)
{
	op_auto(op_buffer) struct op_buffer out = { 0 };

	op_property_put(&out, OP_PROPERTY_HOST, "host");
	op_clock_anchor_put(&out, &(struct op_clock_anchor){ 1, 2 });
	op_event_info_put(&out, &(struct op_event_info){ .id = 1, .name = "cpu-clock" });
	op_image_info_put(&out, &(struct op_image_info){ .id = 1, .path = "/bin/true" });
	op_progress_put(&out, &(struct op_progress){ .time = 9, .samples = 3 });
	op_notice_put(&out, &(struct op_notice){ .topic = "topic", .text = "text" });
	op_segment_info_put(&out, &(struct op_segment_info){ 1, 0, 4096, 4096 });
	op_symbol_info_put(&out, &(struct op_symbol_info){ .image = 1, .size = 8, .name = "main" });
	op_place_info_put(&out, &(struct op_place_info){ .image = 1, .depth = 2 });
	fuzz_add_seed(out.data, out.size);
}

static void seed_code(void)
{
	static const uint8_t pair[] = { 1, 2 };
	static const struct op_scope chain[] = { { 0, 3 }, { 1, -1 } };
	op_auto(op_buffer) struct op_buffer scopes = { 0 };
	op_auto(op_buffer) struct op_buffer out = { 0 };
	struct op_bytes bytes = { pair, sizeof(pair) };
	struct op_scope_range last = { 0 };

	op_scopes_put(&scopes, &last, 1, chain, 1);
	op_scopes_put(&scopes, &last, 2, chain, 2);
	op_method_put(&out, &(struct op_method){ .id = 1, .name = "LA;a()V", .lines = bytes });
	op_method_put(&out, &(struct op_method){ .id = 2, .name = "LA;b()V" });
	op_code_put(&out, &(struct op_code){ .id = 1,
					     .size = bytes.size,
					     .bytes = bytes,
					     .methods = bytes,
					     .scopes = op_buffer_bytes(&scopes) });
	fuzz_add_seed(out.data, out.size);
}

void fuzz_seeds(void)
{
	seed_info_and_names();
	seed_code();
}

static void parse_every_way(struct op_cursor fields)
{
	struct op_image_info image;
	struct op_segment_info segment;
	struct op_symbol_info symbol;
	struct op_place_info place;

	op_property_get(fields, &(struct op_property){ 0 });
	op_clock_anchor_get(fields, &(struct op_clock_anchor){ 0 });
	op_event_info_get(fields, &(struct op_event_info){ 0 });
	op_progress_get(fields, &(struct op_progress){ 0 });
	op_notice_get(fields, &(struct op_notice){ 0 });
	if (op_image_info_get(fields, &image))
		FUZZ_CHECK(image.build_id.size <= OP_BUILD_ID_LIMIT);
	if (op_segment_info_get(fields, &segment))
		FUZZ_CHECK(segment.offset + segment.size > segment.offset);
	if (op_symbol_info_get(fields, &symbol))
		FUZZ_CHECK(symbol.offset + symbol.size > symbol.offset);
	if (op_place_info_get(fields, &place))
		FUZZ_CHECK(place.depth >= 1 && place.depth <= OP_INLINE_LIMIT);
}

static void walk_code(const struct op_code_file *file, const struct op_code *code)
{
	op_auto(op_vector) op_method_list methods = { 0 };
	struct op_cursor scopes = op_cursor_over(code->scopes.data, code->scopes.size);
	struct op_scope_range range = { 0 };

	op_code_file_methods_of(file, code, &methods);
	while (op_scopes_next(&scopes, &range)) {
		FUZZ_CHECK(range.start <= range.end && range.depth <= OP_INLINE_LIMIT);
		for (const struct op_scope *at = range.chain; at < range.chain + range.depth; at++)
			if (at->method < methods.count && methods.items[at->method])
				op_method_line(methods.items[at->method], at->position);
	}
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	op_auto(op_code_file) struct op_code_file file = { 0 };
	op_auto_close int fd = fuzz_container_file(OP_FILE_CODE, data, size);
	struct op_cursor records = op_cursor_over(data, size);
	struct op_record record;

	while (op_record_next(&records, &record))
		parse_every_way(record.fields);
	FUZZ_CHECK(!op_code_file_read(&file, AT_FDCWD, fuzz_path(fd).text));
	op_vector_each(code, &file.code)
		walk_code(&file, code);
	return 0;
}
