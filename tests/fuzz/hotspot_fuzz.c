// The input is a JVM's memory, from which the tables, blobs and methods are read.
#include "libop/hotspot/debug_info.h"
#include "libop/hotspot/flags.h"
#include "libop/hotspot/method.h"
#include "libop/hotspot/routines.h"
#include "libop/session/scopes.h"
#include "tests/fake_hotspot.h"
#include "tests/fuzz/fuzz.h"

static void read_method(const struct op_hotspot_tables *tables, uint64_t address)
{
	struct op_hotspot_method_reader reader = { 0 };
	struct op_hotspot_method_mark mark;
	struct op_method method;

	if (op_hotspot_methods_are_understood(tables) &&
	    op_hotspot_read_method(&reader, tables, address, &method, &mark)) {
		FUZZ_CHECK(method.name[0] == 'L' && strchr(method.name, '('));
		FUZZ_CHECK(mark.bytecode_size <= UINT16_MAX);
		op_method_line(&method, mark.bytecode_size);
	}
	op_hotspot_method_reader_cleanup(&reader);
}

static void read_debug_info(const struct op_hotspot_tables *tables,
			    const struct op_hotspot_blob *blob)
{
	struct op_hotspot_debug_info info = { 0 };
	struct op_scope_range range = { 0 };

	op_hotspot_debug_info_read(&info, tables, blob);
	for (struct op_cursor scopes = op_cursor_over(info.scopes.data, info.scopes.size);
	     op_scopes_next(&scopes, &range);) {
		FUZZ_CHECK(range.end <= blob->code_end - blob->code_start &&
			   !range.chain[0].method);
		FUZZ_CHECK(range.chain[range.depth - 1].method < info.methods.count);
	}
	op_hotspot_debug_info_cleanup(&info);
}

static void read_blobs(const struct op_hotspot_tables *tables)
{
	struct op_hotspot_cache cache;
	struct op_hotspot_blob blob;
	struct op_hotspot_routine routine;

	if (!op_hotspot_cache_is_understood(tables) || !op_hotspot_cache_open(&cache, tables))
		return;
	for (uint64_t address = FAKE_BLOCK; address <= FAKE_HEAP_END; address += 64) {
		if (!op_hotspot_find_blob(&cache, address, &blob))
			continue;
		op_hotspot_describe_method(tables, &blob);
		FUZZ_CHECK(blob.code_start <= address && address < blob.code_end);
		FUZZ_CHECK(blob.layout.stubs <= blob.code_end - blob.code_start);
		FUZZ_CHECK(blob.header_size <= sizeof(blob.header));
		read_method(tables, blob.method);
		read_debug_info(tables, &blob);
		op_hotspot_holds_compilation(tables, &tables->memory, blob.address,
					     blob.compile_id);
		op_hotspot_find_routine(&tables->memory, FAKE_ROUTINES, &blob, address, &routine);
		FUZZ_CHECK(routine.start <= address && address < routine.end);
	}
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	struct op_bytes memory = { data, size };
	struct op_hotspot_tables tables;

	if (op_hotspot_tables_read(&tables, (struct op_memory_reader){ fake_read, &memory },
				   fake_export, NULL)) {
		read_blobs(&tables);
		read_method(&tables, FAKE_METHOD);
		op_hotspot_flag_is_on(&tables, "Chosen");
	}
	return 0;
}

void fuzz_seeds(void)
{
	struct fake_jvm jvm;

	fake_jvm_build(&jvm, "");
	fuzz_add_seed(jvm.memory, sizeof(jvm.memory));
}
