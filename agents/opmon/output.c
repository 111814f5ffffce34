#include "agents/opmon/output.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "agents/common/slice.h"
#include "agents/opmon/timers.h"
#include "libop/base/alloc.h"
#include "libop/base/io.h"
#include "libop/gmon/writer.h"

static uintptr_t file_address(const struct op_hit *hit)
{
	return hit->address - (hit->module ? hit->module->bias : 0);
}

static int by_name(const struct op_hit *a, const struct op_hit *b)
{
	return a->name && b->name ? strcmp(a->name, b->name) : !a->name - !b->name;
}

static int by_file(const struct op_hit *a, const struct op_hit *b)
{
	int order = by_name(a, b);

	return order ? order :
		       strcmp(a->module ? a->module->image.path : "",
			      b->module ? b->module->image.path : "");
}

static int by_place(const struct op_hit *a, const struct op_hit *b)
{
	int order = by_file(a, b);

	return order ? order :
		       (file_address(a) > file_address(b)) - (file_address(a) < file_address(b));
}

static void sift_down(struct op_hit *heap, size_t count, size_t place, struct op_hit hit)
{
	for (size_t child; (child = 2 * place + 1) < count; place = child) {
		child += child + 1 < count && by_place(&heap[child], &heap[child + 1]) < 0;
		if (by_place(&hit, &heap[child]) >= 0)
			break;
		heap[place] = heap[child];
	}
	heap[place] = hit;
}

// A heapsort. qsort() calls malloc(), which the handler that exits may have interrupted.
static void sort_by_place(struct op_hit *hits, size_t count)
{
	for (size_t i = count / 2; i-- > 0;)
		sift_down(hits, count, i, hits[i]);
	while (count-- > 1) {
		struct op_hit last = hits[count];

		hits[count] = hits[0];
		sift_down(hits, count, 0, last);
	}
}

// What to divide the counts and the rate by, so that the counts fit 16 bits and the rate stays
// whole. Beyond one sample a second, the writer repeats its records.
static unsigned choose_divisor(const struct op_hit *hits, size_t count)
{
	uint64_t most = 0;
	unsigned divisor = 1;

	for (size_t i = 0; i < count; i++)
		if (hits[i].count)
			most = OP_MAX(most, hits[i].count / op_hit_parts(&hits[i]));
	while (divisor < OP_TIMER_RATE && (most / divisor > UINT16_MAX || OP_TIMER_RATE % divisor))
		divisor++;
	return divisor;
}

static bool write_bytes(void *fd, const void *data, size_t size)
{
	return op_write_all(*(int *)fd, data, size);
}

static bool write_histogram(int fd, const struct op_hit *hits, size_t count)
{
	unsigned divisor = choose_divisor(hits, count);
	struct op_gmon_writer writer;
	uint64_t carried = divisor / 2; // so that small counts are not all rounded away

	op_gmon_begin(&writer, &(struct op_gmon_options){ write_bytes, &fd, sizeof(void *),
							  OP_TIMER_RATE / divisor, "seconds" });
	for (const struct op_hit *hit = hits; hit < hits + count; hit++)
		for (size_t i = 0, parts = op_hit_parts(hit); i < parts; i++) {
			struct op_hit share = op_hit_share(hit, i, parts);

			carried += share.count;
			op_gmon_add_hits(&writer, file_address(&share), carried / divisor);
			carried %= divisor;
		}
	return op_gmon_finish(&writer);
}

// By renaming, since processes that share a directory may exit together.
static void write_file(const char *path, const struct op_hit *hits, size_t count)
{
	char hidden[32];
	int fd, error = 0;

	snprintf(hidden, sizeof(hidden), ".gmon.%d", getpid());
	unlink(hidden);
	if ((fd = open(hidden, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0666)) < 0) {
		error = errno;
	} else {
		if (!write_histogram(fd, hits, count))
			error = errno;
		if ((close(fd) && !error) || (!error && rename(hidden, path)))
			error = errno;
		if (error)
			unlink(hidden);
	}
	if (error)
		op_monitor_say("cannot write %s in the working directory: %s", path,
			       strerror(error));
}

static void name_file(char path[PATH_MAX], const struct op_hit *hit, unsigned number,
		      struct op_gmon_naming naming)
{
	const char *name = !*hit->name && naming.plain_name_taken ? hit->module->name : hit->name;
	char repeat[16] = "", pid[16] = "";

	if (number > 1)
		snprintf(repeat, sizeof(repeat), ".%u", number);
	if (naming.with_pid)
		snprintf(pid, sizeof(pid), ".%d", getpid());
	snprintf(path, PATH_MAX, "gmon%s%s%s.out%s", *name ? "." : "", name, repeat, pid);
}

void op_monitor_write_gmon(struct op_hits *hits, struct op_gmon_naming naming)
{
	const struct op_hit *items = hits->items;
	unsigned number = 0;
	char path[PATH_MAX];

	sort_by_place(hits->items, hits->count);
	for (size_t first = 0, end = 0; first < hits->count && items[first].name; first = end) {
		while (end < hits->count && !by_file(&items[first], &items[end]))
			end++;
		number = first && !by_name(&items[first - 1], &items[first]) ? number + 1 : 1;
		name_file(path, &items[first], number, naming);
		write_file(path, &items[first], end - first);
	}
	if (hits->lost)
		op_monitor_say("%llu samples found no room; call smonitor() with a buffer",
			       (unsigned long long)hits->lost);
}

static struct op_own_bucket bucket_of(struct op_hit hit)
{
	struct op_own_bucket bucket = { .offset = hit.address, .count = hit.count };

	if (hit.module && op_own_module_offset(hit.module, hit.address, &bucket.offset))
		bucket.image = hit.module->image.id;
	return bucket;
}

void op_monitor_write_slice(const struct op_hits *hits, struct op_own_process *process,
			    const struct op_own_modules *modules)
{
	static const struct op_event_info event = {
		.id = 1,
		.name = "cpu-clock",
		.description = "CPU time, from each thread's timer",
		.unit = OP_UNIT_NANOSECONDS,
		.flags = OP_EVENT_USER | OP_EVENT_SAMPLED,
		.period = 1000000000 / OP_TIMER_RATE,
		.frequency = OP_TIMER_RATE,
		.unit_mask_text = "",
	};
	struct op_buffer buckets = { 0 };
	struct op_own_slice slice;
	int error = ENOMEM;

	for (size_t i = 0; i < hits->count; i++)
		for (size_t j = 0, parts = op_hit_parts(&hits->items[i]); j < parts; j++) {
			struct op_own_bucket bucket =
				bucket_of(op_hit_share(&hits->items[i], j, parts));

			op_buffer_add(&buckets, &bucket, sizeof(bucket));
		}
	if (!buckets.failed) {
		op_own_slice_begin(&slice, process, modules, "libopmon");
		op_event_info_put(&slice.info, &event);
		slice.progress.lost_samples = hits->lost;
		op_own_slice_add_samples(&slice, &event, (const struct op_own_bucket *)buckets.data,
					 buckets.size / sizeof(struct op_own_bucket));
		error = op_own_slice_commit(&slice);
	}
	op_buffer_cleanup(&buckets);
	if (error)
		op_monitor_say("cannot add to the session %s: %s", process->session,
			       strerror(error));
}
