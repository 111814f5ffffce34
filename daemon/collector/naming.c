#include "daemon/collector/naming.h"

#include <fcntl.h>
#include <malloc.h>
#include <pthread.h>
#include <signal.h>

#include "libop/image/debug_files.h"
#include "libop/session/layout.h"

enum { UNWRITTEN_LIMIT = 16 << 20 };

struct job {
	enum { ADD, NAME, FORGET, DROP_CACHES, BEGIN_SLICE, RETRY, STOP } type;
	struct op_naming_image image;
	op_u64_vector offsets;
	int dir;
};

typedef OP_VECTOR(struct job) job_list;

struct op_naming {
	pthread_t thread;
	pthread_mutex_t lock;
	pthread_cond_t changed;
	// Under the lock.
	job_list queue;
	size_t queued_offsets;
	bool busy;
	bool behind; // records wait for room on the disk
	OP_VECTOR(struct op_error *) warnings;
	// The thread's own.
	struct op_namer *namer;
	struct op_chunk_writer writer;
	struct op_buffer records;
	int dir;
};

static void warn(struct op_naming *naming, struct op_error *warning)
{
	if (!warning)
		return;
	pthread_mutex_lock(&naming->lock);
	op_vector_push(&naming->warnings, warning);
	pthread_mutex_unlock(&naming->lock);
}

static void write_records(struct op_naming *naming)
{
	struct op_error *error = op_chunk_writer_append(&naming->writer, naming->dir, OP_NAMES_FILE,
							OP_FILE_NAMES, &naming->records);

	if (naming->records.size > UNWRITTEN_LIMIT)
		op_buffer_clear(&naming->records);
	warn(naming, op_error_remedy(error, "some functions may lack their names"));
}

static void add_file(struct op_namer *namer, const struct op_naming_image *image)
{
	op_auto_close int root = image->root;

	op_debug_attach(image->elf,
			&(struct op_debug_search){ .root = root, .path = op_elf_name(image->elf) });
	// Expanding a distribution's DWARF costs more than a short job, and reports can do it.
	if (op_debug_is_installed(image->elf))
		op_namer_add_symbols(namer, image->id, image->elf);
	else
		op_namer_add_elf(namer, image->id, image->elf);
}

static void add_image(struct op_namer *namer, const struct op_naming_image *image)
{
	if (image->is_vmlinux)
		op_namer_add_vmlinux(namer, image->id, image->elf, image->shift);
	else if (image->elf)
		add_file(namer, image);
	else
		op_namer_add_kernel(namer, image->id, image->kernel);
}

static void run_job(struct op_naming *naming, struct job *job)
{
	switch (job->type) {
	case ADD:
		add_image(naming->namer, &job->image);
		break;
	case NAME:
		warn(naming, op_namer_name(naming->namer, job->image.id, job->offsets.items,
					   job->offsets.count, &naming->records));
		op_vector_cleanup(&job->offsets);
		break;
	case FORGET:
		op_namer_forget(naming->namer, job->image.id);
		break;
	case DROP_CACHES:
		op_namer_drop_caches(naming->namer);
		malloc_trim(0);
		break;
	case BEGIN_SLICE:
		write_records(naming);
		op_buffer_clear(&naming->records);
		op_descriptor_cleanup(&naming->dir);
		naming->dir = job->dir;
		op_namer_restart(naming->namer);
		break;
	case RETRY:
	case STOP:
		break;
	}
}

static void *work(void *argument)
{
	struct op_naming *naming = argument;

	for (bool stop = false; !stop;) {
		pthread_mutex_lock(&naming->lock);
		naming->busy = false;
		naming->behind = naming->records.size;
		pthread_cond_broadcast(&naming->changed);
		while (!naming->queue.count)
			pthread_cond_wait(&naming->changed, &naming->lock);
		op_auto(op_vector) job_list jobs = naming->queue;
		naming->queue = (job_list){ 0 };
		naming->queued_offsets = 0;
		naming->busy = true;
		pthread_mutex_unlock(&naming->lock);

		op_vector_each(job, &jobs) {
			run_job(naming, job);
			stop |= job->type == STOP;
		}
		write_records(naming);
	}
	return NULL;
}

static void submit(struct op_naming *naming, struct job job)
{
	pthread_mutex_lock(&naming->lock);
	op_vector_push(&naming->queue, job);
	pthread_mutex_unlock(&naming->lock);
	pthread_cond_broadcast(&naming->changed);
}

struct op_error *op_naming_start(uint64_t dwarf_limit, struct op_naming **result)
{
	op_auto_free struct op_naming *naming = op_new(struct op_naming);
	op_auto(op_namer) struct op_namer *namer = op_namer_new();
	sigset_t all;
	sigset_t saved;

	op_namer_limit_dwarf(namer, dwarf_limit);
	*naming = (struct op_naming){ .lock = PTHREAD_MUTEX_INITIALIZER,
				      .changed = PTHREAD_COND_INITIALIZER,
				      .namer = namer,
				      .dir = -1 };
	// Signals are the front end's to take.
	sigfillset(&all);
	pthread_sigmask(SIG_SETMASK, &all, &saved);
	int code = pthread_create(&naming->thread, NULL, work, naming);
	pthread_sigmask(SIG_SETMASK, &saved, NULL);
	if (code)
		return op_error_sys(code, "cannot start a thread (see ulimit -u)");
	pthread_setname_np(naming->thread, "op-naming");
	namer = NULL;
	*result = op_take(&naming);
	return NULL;
}

void op_naming_free(struct op_naming *naming)
{
	if (!naming)
		return;
	submit(naming, (struct job){ .type = STOP });
	pthread_join(naming->thread, NULL);
	op_vector_each(warning, &naming->warnings)
		op_error_free(*warning);
	op_vector_cleanup(&naming->warnings);
	op_namer_free(naming->namer);
	op_chunk_writer_cleanup(&naming->writer);
	op_buffer_cleanup(&naming->records);
	op_descriptor_cleanup(&naming->dir);
	free(naming);
}

void op_naming_add(struct op_naming *naming, struct op_naming_image image)
{
	submit(naming, (struct job){ .type = ADD, .image = image });
}

void op_naming_name(struct op_naming *naming, uint32_t image, op_u64_vector *offsets)
{
	pthread_mutex_lock(&naming->lock);
	bool fits = naming->queued_offsets + offsets->count <= OP_NAMING_QUEUE_LIMIT;
	naming->queued_offsets += fits ? offsets->count : 0;
	pthread_mutex_unlock(&naming->lock);
	if (!fits) {
		op_vector_cleanup(offsets);
		warn(naming,
		     op_error_new("more than %d addresses waited to be named; some functions "
				  "may lack their names",
				  OP_NAMING_QUEUE_LIMIT));
		return;
	}
	submit(naming, (struct job){ .type = NAME, .image.id = image, .offsets = *offsets });
	*offsets = (op_u64_vector){ 0 };
}

void op_naming_forget(struct op_naming *naming, uint32_t image)
{
	submit(naming, (struct job){ .type = FORGET, .image.id = image });
}

void op_naming_drop_caches(struct op_naming *naming)
{
	submit(naming, (struct job){ .type = DROP_CACHES });
}

void op_naming_begin_slice(struct op_naming *naming, const struct op_slice *slice)
{
	submit(naming,
	       (struct job){ .type = BEGIN_SLICE, .dir = fcntl(slice->dir, F_DUPFD_CLOEXEC, 0) });
}

bool op_naming_is_busy(struct op_naming *naming)
{
	pthread_mutex_lock(&naming->lock);
	bool busy = naming->busy || naming->queue.count;
	pthread_mutex_unlock(&naming->lock);
	return busy;
}

void op_naming_collect(struct op_naming *naming, struct op_slice *slice, bool wait)
{
	pthread_mutex_lock(&naming->lock);
	if (naming->behind && !naming->queue.count) {
		op_vector_push(&naming->queue, (struct job){ .type = RETRY });
		pthread_cond_broadcast(&naming->changed);
	}
	while (wait && (naming->busy || naming->queue.count))
		pthread_cond_wait(&naming->changed, &naming->lock);
	op_vector_each(warning, &naming->warnings)
		op_slice_notice(slice, 0, "names", *warning);
	naming->warnings.count = 0;
	pthread_mutex_unlock(&naming->lock);
}
