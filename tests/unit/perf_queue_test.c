// The stages between a ring and the collector, on made-up records.
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>

#include "daemon/source/duplicates.h"
#include "daemon/source/queue.h"
#include "libop/base/clock.h"

static void test_queue_is_bounded_and_recovers(void **state)
{
	enum { LIMIT = 1 << 20 };
	static uint8_t stack[30000];
	op_auto(op_queue) struct op_queue queue = { 0 };
	op_auto(op_vector) op_queued_vector out = { 0 };
	struct op_perf_record record = { .trace.sample.stack = { stack, sizeof(stack) } };
	uint8_t pushed = 0;

	(void)state;
	do
		memset(stack, pushed, sizeof(stack));
	while (op_queue_push(&queue, &record, 0, LIMIT) && ++pushed);
	assert_in_range(pushed * sizeof(stack), LIMIT / 2, LIMIT);
	op_queue_collect(&queue, &out);
	assert_int_equal(out.count, pushed);
	assert_false(op_queue_push(&queue, &record, 0, LIMIT));
	for (size_t i = 0; i < out.count; i++) {
		memset(stack, (int)i, sizeof(stack));
		assert_memory_equal(out.items[i].record->trace.sample.stack.data, stack,
				    sizeof(stack));
		op_queued_release(&out.items[i]);
	}
	op_queue_collect(&queue, &out);
	assert_true(op_queue_push(&queue, &record, 0, LIMIT));
}

static void test_duplicates(void **state)
{
	static const struct {
		enum op_trace_type type;
		uint32_t writer, tid, cpu, id;
		bool duplicate;
	} script[] = {
		{ OP_TRACE_SAMPLE, 7, 7, 0, 100, false },
		{ OP_TRACE_SAMPLE, 7, 7, 0, 200, true },
		{ OP_TRACE_SAMPLE, 7, 7, 1, 201, false },
		{ OP_TRACE_SAMPLE, 7, 7, 0, 100, false },
		{ OP_TRACE_EXIT, 7, 7, 0, 110, false },
		{ OP_TRACE_EXIT, 7, 7, 0, 210, true },
		// The tid is reused by a thread that inherits other events.
		{ OP_TRACE_FORK, 5, 7, 0, 310, false },
		{ OP_TRACE_FORK, 5, 7, 0, 410, true },
		{ OP_TRACE_SAMPLE, 7, 7, 0, 300, false },
		// It calls exec, and takes the main thread's tid.
		{ OP_TRACE_EXIT, 5, 5, 0, 310, false },
		{ OP_TRACE_EXEC, 5, 5, 0, 510, false },
		{ OP_TRACE_EXEC, 5, 5, 0, 310, true },
		{ OP_TRACE_EXIT, 7, 7, 0, 310, false },
	};
	op_auto(op_duplicates) struct op_duplicates duplicates = { 0 };
	struct op_perf_record record = { .trace.time = 10 * OP_SECOND };

	(void)state;
	for (size_t i = 0; i < OP_LENGTH(script); i++) {
		record.trace.time++;
		record.trace.type = script[i].type;
		record.trace.tid = script[i].tid;
		record.trace.cpu = script[i].cpu;
		record.writer_tid = script[i].writer;
		record.id = script[i].id;
		assert_int_equal(op_is_duplicate(&duplicates, &record), script[i].duplicate);
	}
	record.trace = (struct op_trace){ .time = 20 * OP_SECOND, .tid = 5 };
	record.writer_tid = 5;
	assert_false(op_is_duplicate(&duplicates, &record));
	assert_int_equal(duplicates.threads.count, 1);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(test_queue_is_bounded_and_recovers),
		cmocka_unit_test(test_duplicates),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
