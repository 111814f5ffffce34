#include "libop/jit/log_writer.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <limits.h>
#include <pthread.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdio.h>
#include <sys/file.h>
#include <sys/mman.h>
#include <sys/random.h>
#include <sys/stat.h>
#include <sys/sysmacros.h>

#include "libop/base/clock.h"
#include "libop/base/hash.h"
#include "libop/base/io.h"
#include "libop/jit/log_restate.h"
#include "libop/session/layout.h"

enum {
	CLOSE_ROOM = 64, // kept free below the size limit, for the LOG_CLOSE chunk
	LEAST_SEGMENT = 4096,
	START_TIME_FIELD = 22, // of /proc/PID/stat
};

struct segment {
	int fd;
	dev_t device;
	ino_t inode;
	void *marker; // the mapping that announces it, or MAP_FAILED
	uint64_t size;
	uint64_t restated_size; // up to the end of what it repeats
	char *path;
};

struct op_log_writer {
	pthread_mutex_t lock; // orders the writes
	atomic_bool stopped;
	pid_t owner;
	uint64_t start_time;
	struct segment file;
	atomic_uint segment;
	char *previous_path; // of the segment before, or NULL
	size_t family_length; // of the part that all the segments' paths share
	uint64_t roll_at; // the size at which to begin the next segment
	uint64_t segment_size;
	uint64_t size_limit;
	bool renews_methods;
	void (*complain)(const char *message);
	char name[NAME_MAX];
};

static uint64_t own_start_time(void)
{
	op_auto_close int fd = open("/proc/self/stat", O_RDONLY | O_CLOEXEC);
	char text[1024] = "";

	if (fd < 0 || op_read_at(fd, text, sizeof(text) - 1, 0) < 0)
		return 0;
	// The second field is the command's name, which may hold anything.
	const char *at = strrchr(text, ')');
	for (int field = 2; at && field < START_TIME_FIELD; field++)
		at = strchr(at + 1, ' ');
	return at ? strtoull(at, NULL, 10) : 0;
}

static uint32_t unique_number(void)
{
	uint32_t number;

	if (getrandom(&number, sizeof(number), GRND_NONBLOCK) == sizeof(number))
		return number;
	return op_hash_u64(op_now());
}

static OP_PRINTF(2, 3) void complain(const struct op_log_writer *writer, const char *format, ...)
{
	op_auto_free char *message = NULL;
	va_list arguments;

	va_start(arguments, format);
	if (vasprintf(&message, format, arguments) < 0)
		message = NULL;
	va_end(arguments);
	if (writer->complain)
		writer->complain(message ? message : "out of memory");
}

// The host may close descriptors that it does not know, and the number may then be reused.
static bool holds_the_log(const struct segment *file)
{
	struct statx brief;
	struct stat status;

	// Asking for a file's times, as fstat() does, makes its next write update them on disk.
	if (!statx(file->fd, "", AT_EMPTY_PATH, STATX_INO, &brief))
		return makedev(brief.stx_dev_major, brief.stx_dev_minor) == file->device &&
		       brief.stx_ino == file->inode;
	return !fstat(file->fd, &status) && status.st_dev == file->device &&
	       status.st_ino == file->inode;
}

// Returns 0 or an errno value. Passing RLIMIT_FSIZE sends this thread SIGXFSZ, which by default
// kills the process, so the signal is blocked and taken back.
static int write_without_signal(int fd, struct op_bytes bytes)
{
	sigset_t too_large;
	sigset_t saved;

	sigemptyset(&too_large);
	sigaddset(&too_large, SIGXFSZ);
	pthread_sigmask(SIG_BLOCK, &too_large, &saved);
	int failure = op_write_all(fd, bytes.data, bytes.size) ? 0 : errno;
	if (failure == EFBIG)
		sigtimedwait(&too_large, NULL, &(struct timespec){ 0 });
	pthread_sigmask(SIG_SETMASK, &saved, NULL);
	return failure;
}

// Returns 0 or an errno value.
static int append(struct segment *file, struct op_bytes bytes)
{
	if (!holds_the_log(file))
		return EBADF;
	int failure = write_without_signal(file->fd, bytes);
	if (!failure)
		file->size += bytes.size;
	else if (holds_the_log(file))
		// If this fails too, readers take the log as cut short.
		(void)!ftruncate(file->fd, (off_t)file->size);
	return failure;
}

void op_log_chunk_begin(struct op_buffer *chunk)
{
	static const uint8_t header[OP_CHUNK_HEADER_SIZE];

	op_buffer_clear(chunk);
	op_buffer_add(chunk, header, sizeof(header));
}

static bool seal(struct op_buffer *chunk)
{
	if (chunk->failed || chunk->size - OP_CHUNK_HEADER_SIZE > OP_CHUNK_LIMIT)
		return false;
	op_chunk_seal(chunk->data, chunk->size - OP_CHUNK_HEADER_SIZE, 0);
	return true;
}

// For the first and last records, to which the size limit does not apply.
static int append_record(struct segment *file, const struct op_log_record *record)
{
	op_auto(op_buffer) struct op_buffer chunk = { 0 };

	op_log_chunk_begin(&chunk);
	op_log_record_put(&chunk, record);
	return seal(&chunk) ? append(file, op_buffer_bytes(&chunk)) : ENOMEM;
}

// The cleaner ignores a file without a header, so locking first leaves it no opening.
static int lock_and_start(const struct op_log_writer *writer, struct segment *file, uint32_t number)
{
	uint8_t header[OP_FILE_HEADER_SIZE];
	struct stat status;

	// A host that has closed stdout must not find our file there.
	if (file->fd <= STDERR_FILENO) {
		op_auto_close int low = file->fd;

		file->fd = fcntl(low, F_DUPFD_CLOEXEC, STDERR_FILENO + 1);
	}
	if (file->fd < 0 || flock(file->fd, LOCK_EX | LOCK_NB) || fstat(file->fd, &status))
		return errno;
	file->device = status.st_dev;
	file->inode = status.st_ino;
	op_file_header_make(header, OP_FILE_LOG);
	int failure = append(file, (struct op_bytes){ header, sizeof(header) });
	if (failure)
		return failure;
	return append_record(file, &(struct op_log_record){ .type = OP_RECORD_LOG_OPEN,
							    .time = op_now(),
							    .task = writer->owner,
							    .start_time = writer->start_time,
							    .segment = number,
							    .text = writer->name });
}

static void discard(struct segment *file)
{
	unlink(file->path);
	op_descriptor_cleanup(&file->fd);
	free(op_take(&file->path));
}

// Takes `path`. Returns 0 or an errno value.
static int create_segment(const struct op_log_writer *writer, struct segment *file, char *path,
			  uint32_t number)
{
	op_auto_free char *owned = path;
	int fd = open(path, O_RDWR | O_CREAT | O_EXCL | O_APPEND | O_CLOEXEC, 0600);

	if (fd < 0)
		return errno;
	// The host may change its directory before the next segment.
	*file = (struct segment){ .fd = fd,
				  .marker = MAP_FAILED,
				  .path = realpath(path, NULL) ?: op_take(&owned) };
	int failure = lock_and_start(writer, file, number);
	if (failure)
		discard(file);
	return failure;
}

// Creates the log in `directory`, with `below` appended. Returns 0 or an errno value.
static int create(struct op_log_writer *writer, const char *directory, const char *below)
{
	char *path;

	if (asprintf(&path, "%s%s/%d-%" PRIu64 "-%08" PRIx32 OP_LOG_SUFFIX, directory, below,
		     writer->owner, writer->start_time, unique_number()) < 0)
		return ENOMEM;
	return create_segment(writer, &writer->file, path, 0);
}

static const char *variable_or(const char *name, const char *fallback)
{
	const char *value = secure_getenv(name);

	return value && *value ? value : fallback;
}

// Returns 0 or an errno value.
static int create_somewhere(struct op_log_writer *writer, const struct op_log_options *options)
{
	const char *directory = options->directory ?: variable_or(OP_LOG_DIR_VARIABLE, NULL);

	if (!directory &&
	    !create(writer, variable_or(OP_SESSION_DIR_VARIABLE, OP_DAEMON_SESSION_DIR),
		    "/" OP_LOG_DIR))
		return 0;
	int failure = create(writer, directory ?: ".", "");
	if (failure)
		complain(writer,
			 "cannot create a log in %s: %s; generated code will have no names unless "
			 "the log goes to a writable directory",
			 directory ?: "the current directory", strerror(failure));
	return failure;
}

// The kernel reports each executable mapping to the collector, with the file's name.
static void *announce(const struct segment *file)
{
	void *page = mmap(NULL, getpagesize(), PROT_READ | PROT_EXEC, MAP_PRIVATE, file->fd, 0);

	if (page != MAP_FAILED)
		madvise(page, getpagesize(), MADV_DONTFORK);
	return page;
}

static void withdraw(void *page)
{
	if (page != MAP_FAILED)
		munmap(page, getpagesize());
}

static void release_file(struct segment *file, bool is_owner)
{
	if (holds_the_log(file)) {
		// Closing alone would leave it locked while a forked child lives.
		if (is_owner)
			flock(file->fd, LOCK_UN);
		close(file->fd);
	}
	if (is_owner)
		withdraw(file->marker);
	file->fd = -1;
	file->marker = MAP_FAILED;
}

static uint64_t segment_size_of(const struct op_log_options *options)
{
	uint64_t size = options->segment_size ?:
				strtoull(variable_or(OP_LOG_SEGMENT_VARIABLE, ""), NULL, 10);

	return size ? OP_MIN(OP_MAX(size, LEAST_SEGMENT), OP_LOG_SIZE_LIMIT / 2) :
		      OP_LOG_SEGMENT_SIZE;
}

struct op_log_writer *op_log_writer_open(const struct op_log_options *options)
{
	op_auto_free struct op_log_writer *writer = calloc(1, sizeof(*writer));

	if (!writer) {
		if (options->complain)
			options->complain("cannot create a log: out of memory");
		errno = ENOMEM;
		return NULL;
	}
	writer->owner = getpid();
	writer->start_time = own_start_time();
	writer->size_limit = OP_MIN(options->size_limit ?: UINT64_MAX, OP_LOG_SIZE_LIMIT);
	writer->roll_at = writer->segment_size = segment_size_of(options);
	writer->renews_methods = options->renews_methods;
	writer->complain = options->complain;
	snprintf(writer->name, sizeof(writer->name), "%s", options->writer_name ?: "");
	int failure = create_somewhere(writer, options);
	if (failure) {
		free(op_take(&writer));
		errno = failure;
		return NULL;
	}
	pthread_mutex_init(&writer->lock, NULL);
	writer->family_length = strlen(writer->file.path) - strlen(OP_LOG_SUFFIX);
	writer->file.marker = announce(&writer->file);
	return op_take(&writer);
}

bool op_log_writer_is_active(const struct op_log_writer *writer)
{
	return !writer->stopped && writer->owner == getpid();
}

uint32_t op_log_writer_segment(const struct op_log_writer *writer)
{
	return writer->segment;
}

static void close_log(struct op_log_writer *writer, enum op_log_close_reason reason)
{
	writer->stopped = reason != OP_LOG_CONTINUED;
	append_record(&writer->file, &(struct op_log_record){ .type = OP_RECORD_LOG_CLOSE,
							      .time = op_now(),
							      .reason = reason });
}

static int append_restated(void *file, struct op_bytes records)
{
	op_auto(op_buffer) struct op_buffer chunk = { 0 };

	op_log_chunk_begin(&chunk);
	op_buffer_add(&chunk, records.data, records.size);
	return seal(&chunk) ? append(file, op_buffer_bytes(&chunk)) : ENOMEM;
}

// The random digits keep other users from taking the name first.
static bool prepare_next(const struct op_log_writer *writer, struct segment *next)
{
	const struct segment *file = &writer->file;
	uint32_t number = writer->segment + 1;
	char *path;

	if (asprintf(&path, "%.*s%08" PRIx32 "%08" PRIx32 OP_LOG_SUFFIX, (int)writer->family_length,
		     file->path, number, unique_number()) < 0 ||
	    create_segment(writer, next, path, number))
		return false;
	if (op_log_restate(&(struct op_log_restatement){
		    .fd = file->fd,
		    .size = file->size,
		    .methods_from = writer->renews_methods ? file->restated_size : 0,
		    .write = append_restated,
		    .context = next })) {
		discard(next);
		return false;
	}
	next->restated_size = next->size;
	return true;
}

// After a failure the log goes on in the same segment, and tries again later.
static void roll(struct op_log_writer *writer)
{
	struct segment next;

	if (prepare_next(writer, &next)) {
		next.marker = announce(&next);
		close_log(writer, OP_LOG_CONTINUED);
		release_file(&writer->file, true);
		// A collector may have yet to open the segment that ends, but not the one before.
		if (writer->previous_path)
			unlink(writer->previous_path);
		free(writer->previous_path);
		writer->previous_path = writer->file.path;
		writer->file = next;
		writer->segment++;
	}
	// So much is new each time that restating at most doubles what is written.
	writer->roll_at =
		writer->file.size + OP_MAX(writer->segment_size, writer->file.restated_size);
}

static void append_or_stop(struct op_log_writer *writer, struct op_bytes chunk)
{
	if (writer->file.size + chunk.size + CLOSE_ROOM > writer->size_limit) {
		close_log(writer, OP_LOG_FULL);
		complain(writer,
			 "%s has reached its limit of %" PRIu64
			 " bytes; code generated from now on is not logged",
			 writer->file.path, writer->size_limit);
		return;
	}
	int failure = append(&writer->file, chunk);
	if (failure) {
		// This small record may still fit, and sends the collector to the JVM's own tables.
		close_log(writer, OP_LOG_FULL);
		complain(writer, "cannot write %s: %s; code generated from now on is not logged",
			 writer->file.path, strerror(failure));
	} else if (writer->file.size >= writer->roll_at) {
		roll(writer);
	}
}

bool op_log_write_chunk(struct op_log_writer *writer, struct op_buffer *chunk)
{
	// Checked before locking, because a child may have inherited the mutex locked.
	if (!op_log_writer_is_active(writer) || !seal(chunk))
		return false;
	pthread_mutex_lock(&writer->lock);
	if (!writer->stopped)
		append_or_stop(writer, op_buffer_bytes(chunk));
	bool written = !writer->stopped;
	pthread_mutex_unlock(&writer->lock);
	return written;
}

bool op_log_write(struct op_log_writer *writer, const struct op_log_record *record)
{
	op_auto(op_buffer) struct op_buffer chunk = { 0 };

	op_log_chunk_begin(&chunk);
	op_log_record_put(&chunk, record);
	return op_log_write_chunk(writer, &chunk);
}

static bool is_awaited(const struct op_log_writer *writer)
{
	return op_log_is_locked(writer->file.fd, OP_LOG_LOCK_EXIT, F_WRLCK);
}

static void hold_for_collector(struct op_log_writer *writer)
{
	struct op_log_record exiting = { .type = OP_RECORD_EXITING, .time = op_now() };
	uint64_t deadline = exiting.time + OP_LOG_EXIT_HOLD_MS * OP_MILLISECOND;

	// The collector's lock is on this segment, so it must be the last.
	pthread_mutex_lock(&writer->lock);
	writer->roll_at = UINT64_MAX;
	pthread_mutex_unlock(&writer->lock);
	if (!is_awaited(writer) || !op_log_write(writer, &exiting))
		return;
	void *page = announce(&writer->file);
	while (is_awaited(writer) && op_now() + OP_MILLISECOND < deadline)
		op_sleep(OP_MILLISECOND);
	withdraw(page);
}

void op_log_writer_finish(struct op_log_writer *writer)
{
	if (!op_log_writer_is_active(writer))
		return;
	hold_for_collector(writer);
	pthread_mutex_lock(&writer->lock);
	if (!writer->stopped)
		close_log(writer, OP_LOG_FINISHED);
	pthread_mutex_unlock(&writer->lock);
}

void op_log_writer_retire(struct op_log_writer *writer)
{
	pthread_mutex_lock(&writer->lock);
	if (!writer->stopped)
		close_log(writer, OP_LOG_FINISHED);
	release_file(&writer->file, true);
	pthread_mutex_unlock(&writer->lock);
}

void op_log_writer_free(struct op_log_writer *writer)
{
	bool is_owner = writer->owner == getpid();

	release_file(&writer->file, is_owner);
	if (is_owner)
		pthread_mutex_destroy(&writer->lock);
	free(writer->file.path);
	free(writer->previous_path);
	free(writer);
}
