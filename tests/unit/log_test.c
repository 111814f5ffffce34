#include <errno.h>
#include <pthread.h>
#include <setjmp.h>
#include <signal.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdio.h>
#include <sys/file.h>
#include <sys/resource.h>
#include <sys/wait.h>

#include <cmocka.h>

#include "libop/base/clock.h"
#include "libop/base/file.h"
#include "libop/jit/log_dir.h"
#include "libop/jit/log_reader.h"
#include "libop/jit/log_writer.h"

enum { THREADS = 4, LOADS_PER_THREAD = 500, LARGE = 10000 };

static struct {
	char directory[32];
	char *path;
	struct op_log_writer *writer;
	struct op_code_source *source;
	int complaints;
} the;

static void count_complaint(const char *message)
{
	the.complaints += *message != 0;
}

static void start_writer(uint64_t size_limit)
{
	op_auto(op_strings) op_strings names = { 0 };

	the.writer = op_log_writer_open(&(struct op_log_options){ .directory = the.directory,
								  .size_limit = size_limit,
								  .complain = count_complaint });
	assert_non_null(the.writer);
	assert_null(op_list_directory(AT_FDCWD, the.directory, &names));
	assert_true(op_is_log_name(op_vector_last(&names)));
	the.path = op_format("%s/%s", the.directory, op_vector_last(&names));
}

static void start_reader(void)
{
	assert_null(op_log_open(open(the.path, O_RDONLY), "the log", &the.source));
}

static int set_up(void **state)
{
	(void)state;
	memset(&the, 0, sizeof(the));
	snprintf(the.directory, sizeof(the.directory), "/tmp/op-log-XXXXXX");
	return !mkdtemp(the.directory);
}

static int tear_down(void **state)
{
	(void)state;
	op_code_source_cleanup(&the.source);
	if (the.writer)
		op_log_writer_free(the.writer);
	free(the.path);
	return op_remove_tree(AT_FDCWD, the.directory) != NULL;
}

static bool load(uint64_t address, uint32_t size)
{
	static const uint8_t bytes[LARGE] = { 1, 2, 3, [LARGE - 1] = 4 };
	op_auto(op_buffer) struct op_buffer chunk = { 0 };

	op_log_chunk_begin(&chunk);
	op_method_put(&chunk, &(struct op_method){ .id = address, .name = "m", .file = "M.java" });
	op_code_put(&chunk, &(struct op_code){ .time = 7,
					       .address = address,
					       .size = size,
					       .name = "code",
					       .bytes = { bytes, size } });
	return op_log_write_chunk(the.writer, &chunk);
}

static void put(struct op_log_record record)
{
	assert_true(op_log_write(the.writer, &record));
}

static struct op_code_event expect(enum op_code_event_type type, uint64_t address)
{
	struct op_code_event event;

	assert_true(the.source->type->next(the.source, &event));
	assert_int_equal(event.type, type);
	assert_int_equal(event.address, address);
	return event;
}

// `warning` is a part of the expected one, or NULL.
static void expect_end(const char *warning)
{
	struct op_code_event event;

	assert_false(the.source->type->next(the.source, &event));
	op_auto(op_error) struct op_error *damage = the.source->type->damage(the.source);
	assert_true(warning ? damage && strstr(damage->message, warning) : !damage);
}

static off_t log_size(void)
{
	struct stat status;

	assert_int_equal(stat(the.path, &status), 0);
	return status.st_size;
}

static void expect_success(pid_t child)
{
	int status;

	assert_int_equal(waitpid(child, &status, 0), child);
	assert_int_equal(status, 0);
}

static void every_record_comes_back(void **state)
{
	struct op_bytes data = { (const uint8_t *)"abc", 3 };
	struct op_method method;
	struct op_code code;

	(void)state;
	start_writer(0);
	start_reader();
	expect_end(NULL);
	assert_true(load(0x1000, LARGE) && load(0x9000, 0));
	put((struct op_log_record){ OP_RECORD_MOVE, .address = 0x1000, .new_address = 0x5000 });
	put((struct op_log_record){ OP_RECORD_SCOPES, .address = 0x5000, .data = data });
	put((struct op_log_record){ OP_RECORD_UNLOAD, .time = 9, .address = 0x5000 });
	assert_true(load(0x5000, 2));
	put((struct op_log_record){ .type = 999 });
	put((struct op_log_record){ OP_RECORD_THREAD_NAME, .task = 12, .text = "main" });

	struct op_code_event first = expect(OP_CODE_LOADED, 0x1000);
	assert_true(first.size == LARGE && first.time == 7);
	assert_int_equal(expect(OP_CODE_MOVED, 0x1000).new_address, 0x5000);
	assert_int_equal(expect(OP_CODE_UNLOADED, 0x5000).time, 9);
	struct op_code_event second = expect(OP_CODE_LOADED, 0x5000);
	struct op_code_event named = expect(OP_CODE_THREAD_NAMED, 0);
	assert_true(named.tid == 12 && !strcmp(named.text, "main"));
	expect_end(NULL);

	assert_true(the.source->type->code(the.source, first.cookie, &code));
	assert_true(the.source->type->method(the.source, 0x1000, &method));
	assert_string_equal(method.file, "M.java");
	assert_true(code.bytes.data[LARGE - 1] == 4 && code.scopes.size == 3);
	assert_true(the.source->type->code(the.source, second.cookie, &code));
	assert_true(code.size == 2 && !code.scopes.size);
	assert_false(the.source->type->method(the.source, 5, &method));
	assert_int_equal(truncate(the.path, 100), 0);
	assert_false(the.source->type->code(the.source, first.cookie, &code));
}

static void a_cut_log_resumes_when_it_grows(void **state)
{
	op_auto(op_buffer) struct op_buffer whole = { 0 };

	(void)state;
	start_writer(0);
	load(1, 1);
	off_t cut = log_size() + 1;
	load(2, 1);
	assert_null(op_read_file(AT_FDCWD, the.path, LARGE, &whole));
	op_auto_close int fd = open(the.path, O_WRONLY | O_APPEND);
	assert_int_equal(ftruncate(fd, cut), 0);
	start_reader();
	expect(OP_CODE_LOADED, 1);
	for (size_t at = cut; at < whole.size; at++) {
		expect_end("cut short");
		assert_int_equal(write(fd, whole.data + at, 1), 1);
	}
	expect(OP_CODE_LOADED, 2);
	expect_end(NULL);
	assert_int_equal(ftruncate(fd, (off_t)1 << 32), 0);
	expect_end("larger than");

	assert_int_equal(ftruncate(fd, 0), 0);
	op_auto(op_error) struct op_error *error =
		op_log_open(open(the.path, O_RDONLY), "empty", &the.source);
	assert_true(error && error->code == EAGAIN);
}

static void damage_costs_one_chunk(void **state)
{
	(void)state;
	start_writer(0);
	load(1, 1);
	off_t place = log_size() + 30;
	load(2, 1);
	load(3, 1);
	op_auto_close int fd = open(the.path, O_WRONLY);
	assert_int_equal(pwrite(fd, "junk", 4, place), 4);
	start_reader();
	expect(OP_CODE_LOADED, 1);
	expect(OP_CODE_LOADED, 3);
	expect_end("damaged");
}

static void *load_many(void *unused)
{
	for (int i = 0; i < LOADS_PER_THREAD; i++)
		load(1, 100);
	return unused;
}

static void threads_write_whole_chunks(void **state)
{
	pthread_t threads[THREADS];

	(void)state;
	start_writer(0);
	for (int i = 0; i < THREADS; i++)
		assert_int_equal(pthread_create(&threads[i], NULL, load_many, NULL), 0);
	for (int i = 0; i < THREADS; i++)
		pthread_join(threads[i], NULL);
	start_reader();
	for (int i = 0; i < THREADS * LOADS_PER_THREAD; i++)
		expect(OP_CODE_LOADED, 1);
	expect_end(NULL);
}

static void the_size_limit_closes_the_log(void **state)
{
	(void)state;
	start_writer(LARGE);
	assert_true(load(1, 1) && !load(2, LARGE) && !load(3, 1));
	assert_int_equal(the.complaints, 1);
	start_reader();
	expect(OP_CODE_LOADED, 1);
	expect(OP_CODE_CLOSED, 0);
	expect_end("size limit");
}

static void a_segment_restates_what_lives(void **state)
{
	op_auto(op_strings) op_strings names = { 0 };
	struct op_bytes first_method = { (const uint8_t *)"\x01", 1 };
	struct op_method method;
	struct op_code code;

	(void)state;
	the.writer = op_log_writer_open(&(struct op_log_options){
		.directory = the.directory, .segment_size = LARGE, .renews_methods = true });
	assert_true(load(1, 1) && load(10, 5) && load(20, 5) && load(30, 5) && load(32, 5));
	put((struct op_log_record){ OP_RECORD_UNLOAD, .address = 1 });
	put((struct op_log_record){ OP_RECORD_UNLOAD, .address = 10 });
	put((struct op_log_record){ OP_RECORD_SCOPES, .address = 20, .methods = first_method });
	put((struct op_log_record){ OP_RECORD_MOVE, .address = 20, .new_address = 50 });
	put((struct op_log_record){ OP_RECORD_THREAD_NAME, .task = gettid(), .text = "runs" });
	put((struct op_log_record){ OP_RECORD_THREAD_NAME, .task = INT32_MAX, .text = "gone" });
	while (op_log_writer_segment(the.writer) < 5)
		assert_true(load(1000, LARGE));
	assert_null(op_list_directory(AT_FDCWD, the.directory, &names));
	assert_int_equal(names.count, 2);
	assert_true(op_log_is_continued_by(names.items[0], names.items[1]));
	the.path = op_format("%s/%s", the.directory, names.items[1]);
	start_reader();
	assert_true(expect(OP_CODE_LOADED, 32).time > 7);
	assert_true(the.source->type->code(the.source, expect(OP_CODE_LOADED, 50).cookie, &code));
	assert_true(code.time == 7 && code.methods.size == 1 && code.bytes.data[2] == 3);
	expect(OP_CODE_LOADED, 1000);
	assert_string_equal(expect(OP_CODE_THREAD_NAMED, 0).text, "runs");
	expect_end(NULL);
	assert_true(the.source->type->method(the.source, 1, &method));
	assert_false(the.source->type->method(the.source, 10, &method));
}

static void a_file_size_limit_does_not_kill(void **state)
{
	struct rlimit saved;

	(void)state;
	start_writer(0);
	signal(SIGXFSZ, SIG_DFL);
	getrlimit(RLIMIT_FSIZE, &saved);
	assert_int_equal(setrlimit(RLIMIT_FSIZE, &(struct rlimit){ 1000, saved.rlim_max }), 0);
	bool as_expected = load(1, 1) && !load(2, LARGE) && !load(3, 1);
	setrlimit(RLIMIT_FSIZE, &saved);
	assert_true(as_expected);
	assert_int_equal(the.complaints, 1);
	start_reader();
	expect(OP_CODE_LOADED, 1);
	expect(OP_CODE_CLOSED, 0);
	expect_end("size limit");
}

static void a_reused_descriptor_is_left_alone(void **state)
{
	op_auto_close int other = open(the.directory, O_TMPFILE | O_RDWR, 0600);
	int next = dup(other);

	(void)state;
	close(next);
	start_writer(0);
	assert_int_equal(lseek(next, 0, SEEK_END), log_size());
	assert_int_equal(dup2(other, next), next);
	assert_false(load(1, 1));
	op_log_writer_free(op_take(&the.writer));
	assert_int_equal(lseek(next, 0, SEEK_END), 0);
	assert_int_equal(the.complaints, 1);
	close(next);
}

static void a_child_leaves_the_log_alone(void **state)
{
	(void)state;
	start_writer(0);
	pid_t child = fork();
	if (!child) {
		bool wrote = load(1, 1);

		op_log_writer_finish(the.writer);
		op_log_writer_free(the.writer);
		_exit(wrote);
	}
	expect_success(child);
	op_auto_close int fd = open(the.path, O_RDONLY);
	assert_int_equal(flock(fd, LOCK_SH | LOCK_NB), -1);
	load(2, 1);
	start_reader();
	expect(OP_CODE_LOADED, 2);
	expect_end(NULL);
}

static void exit_waits_for_a_reader_but_not_for_ever(void **state)
{
	(void)state;
	start_writer(0);
	start_reader();
	op_log_writer_finish(the.writer);
	uint64_t start = expect(OP_CODE_EXITING, 0).time;
	assert_in_range((expect(OP_CODE_CLOSED, 0).time - start) / OP_MILLISECOND,
			OP_LOG_EXIT_HOLD_MS - 1, 10 * OP_LOG_EXIT_HOLD_MS);
}

static void exit_does_not_wait_after_release(void **state)
{
	(void)state;
	start_writer(0);
	start_reader();
	the.source->type->release(the.source);
	op_log_writer_finish(the.writer);
	expect(OP_CODE_CLOSED, 0);
}

static void count_log(void *count, const char *name, const struct op_error *failure)
{
	*(int *)count += *name && !failure;
}

static int due(void)
{
	int count = 0;
	struct op_log_sweep sweep = { .dry_run = true, .report = count_log, .context = &count };

	assert_null(op_log_dir_sweep(the.directory, &sweep));
	return count;
}

static void a_log_is_spared_while_anyone_needs_it(void **state)
{
	op_auto_free char *squatter = op_format("%s/.collector", the.directory);
	struct op_log_dir *dir;
	struct stat status;

	(void)state;
	assert_int_equal(mkdir(squatter, 0700), 0);
	start_writer(0);
	assert_int_equal(due(), 0);
	start_reader();
	op_log_writer_free(op_take(&the.writer));
	the.source->type->release(the.source);
	assert_int_equal(due(), 0);
	op_code_source_free(op_take(&the.source));
	assert_int_equal(due(), 1);

	assert_null(op_log_dir_open(the.directory, &dir));
	assert_true(!stat(the.directory, &status) && (status.st_mode & 07777) == 01777);
	assert_int_equal(due(), 0);
	op_log_dir_stamp(dir, op_wall_clock() + OP_SECOND);
	assert_int_equal(due(), 1);
	op_log_dir_stamp(dir, op_wall_clock() - 100 * OP_SECOND);
	assert_int_equal(due(), 0);
	op_log_dir_free(dir);
	assert_int_equal(due(), 1);

	assert_null(op_log_dir_open(the.directory, &dir));
	start_reader();
	assert_false(op_log_dir_remove_closed(dir, op_basename(the.path)));
	op_code_source_free(op_take(&the.source));
	assert_true(op_log_dir_remove_closed(dir, op_basename(the.path)));
	assert_int_equal(access(the.path, F_OK), -1);
	op_log_dir_free(dir);
}

#define LOG_TEST(name) cmocka_unit_test_setup_teardown(name, set_up, tear_down)

int main(void)
{
	const struct CMUnitTest tests[] = {
		LOG_TEST(every_record_comes_back),
		LOG_TEST(a_cut_log_resumes_when_it_grows),
		LOG_TEST(damage_costs_one_chunk),
		LOG_TEST(threads_write_whole_chunks),
		LOG_TEST(the_size_limit_closes_the_log),
		LOG_TEST(a_segment_restates_what_lives),
		LOG_TEST(a_file_size_limit_does_not_kill),
		LOG_TEST(a_reused_descriptor_is_left_alone),
		LOG_TEST(a_child_leaves_the_log_alone),
		LOG_TEST(exit_waits_for_a_reader_but_not_for_ever),
		LOG_TEST(exit_does_not_wait_after_release),
		LOG_TEST(a_log_is_spared_while_anyone_needs_it),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
