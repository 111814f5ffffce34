#include "libop/jit/log_format.h"
#include "libop/jit/log_reader.h"
#include "tests/fuzz/fuzz.h"

static void check_code(struct op_code_source *source, const struct op_code_event *event)
{
	struct op_method method;
	struct op_code code;

	FUZZ_CHECK(source->type->code(source, event->cookie, &code));
	FUZZ_CHECK(code.address == event->address && code.size == event->size && code.size);
	for (struct op_cursor ids = op_cursor_over(code.methods.data, code.methods.size);
	     ids.left;) {
		uint64_t id = op_cursor_varint(&ids);

		if (source->type->method(source, id, &method))
			FUZZ_CHECK(method.id == id);
	}
}

static void read_log(int fd)
{
	op_auto(op_code_source) struct op_code_source *source = NULL;
	op_auto(op_error) struct op_error *error = op_log_open(fd, "input", &source);
	struct op_code_event load = { 0 };
	struct op_code_event event;
	struct op_log_record sampling;

	if (error)
		return;
	while (source->type->next(source, &event)) {
		if (event.type == OP_CODE_LOADED)
			load = event;
		if (event.type == OP_CODE_SAMPLING)
			FUZZ_CHECK(source->type->sampling(source, event.cookie, &sampling) &&
				   sampling.time == event.time);
		// Later records can change what an earlier cookie gives.
		if (load.cookie)
			check_code(source, &load);
	}
	op_error_free(source->type->damage(source));
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	read_log(fuzz_file(data, size));
	read_log(fuzz_container_file(OP_FILE_LOG, data, size));
	return 0;
}

void fuzz_seeds(void)
{
	op_auto(op_buffer) struct op_buffer records = { 0 };
	op_auto(op_buffer) struct op_buffer file = { 0 };
	struct op_bytes one = { (const uint8_t *)"\1", 1 };
	struct op_code code = {
		.address = 64, .size = 1, .name = "c", .bytes = one, .methods = one
	};
	struct op_log_record other = {
		.address = 64, .new_address = 64, .text = "t", .methods = one, .data = one
	};

	op_method_put(&records, &(struct op_method){ .id = 1, .name = "m" });
	for (other.type = OP_RECORD_LOG_OPEN; other.type <= OP_RECORD_DROPPED; other.type++) {
		op_code_put(&records, &code);
		op_log_record_put(&records, &other);
	}
	fuzz_add_seed(records.data, records.size);
	fuzz_put_header(&file, OP_FILE_LOG);
	fuzz_put_chunk(&file, records.data, records.size);
	fuzz_put_chunk(&file, records.data, records.size);
	fuzz_add_seed(file.data, file.size);
}
