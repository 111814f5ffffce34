#include "agents/common/slice.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <pthread.h>
#include <stdio.h>
#include <sys/resource.h>
#include <sys/stat.h>

#include "libop/base/clock.h"
#include "libop/base/hash.h"
#include "libop/base/io.h"
#include "libop/session/layout.h"
#include "libop/session/machine_properties.h"

enum { NAME_ATTEMPTS = 16, DAY = 86400 };

static void fail(struct op_own_slice *slice, int code)
{
	if (!slice->error)
		slice->error = code;
}

static int open_directory(int dir, const char *path)
{
	return openat(dir, path, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
}

static int open_session(const char *session)
{
	int dir = open_directory(AT_FDCWD, session);

	if (dir >= 0 || errno != ENOENT || !*session)
		return dir;
	op_auto_free char *path = strdup(session);
	if (!path)
		return -1;
	for (char *end = path; *end;) {
		end = strchrnul(end + 1, '/');
		char next = *end;

		*end = '\0';
		if (access(path, F_OK) && mkdir(path, 0777) && errno != EEXIST)
			return -1;
		*end = next;
	}
	return open_directory(AT_FDCWD, session);
}

static unsigned days_in_month(unsigned year, unsigned month)
{
	if (month == 2)
		return year % 4 || (year % 100 == 0 && year % 400) ? 28 : 29;
	return month == 4 || month == 6 || month == 9 || month == 11 ? 30 : 31;
}

// Not by gmtime_r(), whose lock a thread that a fork left behind may hold for good.
static void choose_name(struct op_own_slice *slice, uint64_t wall_time)
{
	const uint64_t facts[] = { op_now(), slice->process->id.tgid, (uintptr_t)slice };
	unsigned second = wall_time / OP_SECOND % DAY;
	unsigned day = wall_time / OP_SECOND / DAY;
	unsigned months = 0;

	for (unsigned length; day >= (length = days_in_month(1970 + months / 12, months % 12 + 1));
	     months++)
		day -= length;
	snprintf(slice->hidden_name, sizeof(slice->hidden_name),
		 ".%04u%02u%02uT%02u%02u%02u.%06uZ-%06x", 1970 + months / 12, months % 12 + 1,
		 day + 1, second / 3600, second / 60 % 60, second % 60,
		 (unsigned)(wall_time % OP_SECOND / OP_MICROSECOND),
		 (unsigned)(op_hash(facts, sizeof(facts)) & 0xffffff));
}

static int make_directory(struct op_own_slice *slice, uint64_t wall_time)
{
	slice->session = open_session(slice->process->session);
	for (int i = 0; slice->session >= 0 && i < NAME_ATTEMPTS; i++) {
		choose_name(slice, wall_time);
		if (!mkdirat(slice->session, slice->hidden_name, 0777))
			return open_directory(slice->session, slice->hidden_name);
		if (errno != EEXIST)
			break;
	}
	*slice->hidden_name = '\0';
	return -1;
}

static void put_properties(struct op_own_slice *slice, const char *producer)
{
	char text[64];

	snprintf(text, sizeof(text), "%s %s", producer, PACKAGE_VERSION);
	op_property_put(&slice->info, OP_PROPERTY_PRODUCER, text);
	op_property_put(&slice->info, OP_PROPERTY_COMMAND, slice->process->command);
	op_property_put(&slice->info, OP_PROPERTY_SCOPE, "command");
	op_property_put(&slice->info, OP_PROPERTY_NAMING, OP_NAMING_DEFERRED);
	op_machine_properties_put(&slice->info);
}

static void describe_process(struct op_own_slice *slice)
{
	size_t length = op_read_head("/proc/self/comm", slice->comm, sizeof(slice->comm));

	if (length)
		slice->comm[length - 1] = '\0';
	slice->process_info = (struct op_process_info){
		.id = slice->process->id,
		.parent = slice->process->parent,
		.comm = length ? slice->comm : program_invocation_short_name,
		.command = slice->process->command,
		.cgroup = "",
	};
}

void op_own_slice_begin(struct op_own_slice *slice, struct op_own_process *process,
			const struct op_own_modules *modules, const char *producer)
{
	struct op_clock_anchor start = { process->since,
					 op_wall_clock() - (op_now() - process->since) };
	size_t count = modules->count;
	int saved = errno;

	*slice = (struct op_own_slice){ .process = process };
	pthread_setcancelstate(PTHREAD_CANCEL_DISABLE, &slice->cancel_state);
	slice->dir = make_directory(slice, start.wall_time);
	if (slice->dir < 0)
		fail(slice, *process->session ? errno : ENAMETOOLONG);
	op_clock_anchor_put(&slice->info, &start);
	put_properties(slice, producer);
	describe_process(slice);
	for (size_t i = 0; i < count; i++) {
		op_image_info_put(&slice->info, &modules->items[i].image);
		if (modules->items[i].is_program)
			slice->process_info.executable = modules->items[i].image.id;
	}
	errno = saved;
}

// Moves as many records as fit from `records` into a chunk.
static int pack_chunk(struct op_cursor *records, struct op_buffer *out)
{
	static const uint8_t header[OP_CHUNK_HEADER_SIZE];
	struct op_cursor ahead = *records;
	struct op_record record;
	size_t start = out->size;
	size_t size = 0;

	while (op_record_next(&ahead, &record) && records->left - ahead.left <= OP_CHUNK_LIMIT)
		size = records->left - ahead.left;
	if (!size)
		return EMSGSIZE;
	op_buffer_add(out, header, sizeof(header));
	op_buffer_add(out, op_cursor_split(records, size).at, size);
	if (out->failed)
		return ENOMEM;
	op_chunk_seal(out->data + start, size, 0);
	return 0;
}

static int append(int dir, const char *name, enum op_file_kind kind,
		  const struct op_buffer *records)
{
	op_auto_close int fd = openat(dir, name, O_WRONLY | O_CREAT | O_NOFOLLOW | O_CLOEXEC, 0666);
	off_t size = fd < 0 ? -1 : lseek(fd, 0, SEEK_END);
	op_auto(op_buffer) struct op_buffer out = { 0 };
	uint8_t header[OP_FILE_HEADER_SIZE];
	struct rlimit limit;

	if (size < 0)
		return errno;
	op_file_header_make(header, kind);
	op_buffer_add(&out, header, size ? 0 : sizeof(header));
	for (struct op_cursor rest = op_cursor_over(records->data, records->size); rest.left;) {
		int code = pack_chunk(&rest, &out);

		if (code)
			return code;
	}
	// Going past the limit would kill the program with SIGXFSZ.
	if (!getrlimit(RLIMIT_FSIZE, &limit) && size + out.size > limit.rlim_cur)
		return EFBIG;
	return op_write_all(fd, out.data, out.size) ? 0 : errno;
}

void op_own_slice_add_file(struct op_own_slice *slice, const char *name, enum op_file_kind kind,
			   struct op_buffer *records)
{
	int saved = errno;

	if (records->failed)
		fail(slice, ENOMEM);
	if (!slice->error && records->size)
		fail(slice, append(slice->dir, name, kind, records));
	op_buffer_clear(records);
	errno = saved;
}

static void discard(struct op_own_slice *slice)
{
	DIR *listing = slice->dir < 0 ? NULL : fdopendir(slice->dir);

	if (listing) {
		for (const struct dirent *entry; (entry = readdir(listing));)
			unlinkat(slice->dir, entry->d_name, 0);
		closedir(listing);
		slice->dir = -1;
	}
	if (*slice->hidden_name)
		unlinkat(slice->session, slice->hidden_name, AT_REMOVEDIR);
}

int op_own_slice_commit(struct op_own_slice *slice)
{
	struct op_own_process *process = slice->process;
	uint64_t cpu_time = op_clock_read(CLOCK_PROCESS_CPUTIME_ID);
	int saved = errno;

	slice->progress.time = op_now();
	slice->progress.cpu_time = cpu_time - OP_MIN(cpu_time, process->cpu_since);
	op_progress_put(&slice->info, &slice->progress);
	op_own_slice_add_file(slice, OP_INFO_FILE, OP_FILE_INFO, &slice->info);
	if (!slice->error &&
	    renameat(slice->session, slice->hidden_name, slice->session, slice->hidden_name + 1))
		fail(slice, errno);
	if (slice->error) {
		discard(slice);
	} else {
		process->since = slice->progress.time;
		process->cpu_since = cpu_time;
	}
	op_descriptor_cleanup(&slice->dir);
	op_descriptor_cleanup(&slice->session);
	op_buffer_cleanup(&slice->info);
	pthread_setcancelstate(slice->cancel_state, NULL);
	errno = saved;
	return slice->error;
}
