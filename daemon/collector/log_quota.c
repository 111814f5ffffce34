#include "daemon/collector/log_quota.h"

#include "libop/base/clock.h"
#include "libop/base/file.h"
#include "libop/base/units.h"

enum {
	LEAST_CHARGE = 64 << 10, // for one file, so that their number is limited too
	REST_FACTOR = 100, // times the CPU time that a look took
};
#define LONGEST_REST (60 * OP_SECOND)

struct entry {
	const char *name;
	uid_t owner;
	uint64_t charge;
};

typedef OP_VECTOR(struct entry) entry_list;

static int by_owner_and_falling_charge(const void *left, const void *right)
{
	const struct entry *a = left;
	const struct entry *b = right;

	return OP_COMPARE(a->owner, b->owner) ?: OP_COMPARE(b->charge, a->charge);
}

static void survey(struct op_slice *slice, int dir, const op_strings *names, entry_list *entries)
{
	op_vector_each(name, names) {
		struct stat status;

		if (fstatat(dir, *name, &status, AT_SYMLINK_NOFOLLOW) || !status.st_uid)
			continue;
		// Emptying a directory could remove what its maker may not.
		if (S_ISDIR(status.st_mode))
			op_slice_notice(
				slice, 0, "limit",
				op_error_new("user %u keeps a directory among the JIT logs, "
					     "whose contents are not limited; remove it",
					     status.st_uid));
		uint64_t size = OP_MAX(status.st_blocks * S_BLKSIZE, status.st_size);
		op_vector_push(entries,
			       (struct entry){ *name, status.st_uid, OP_MAX(size, LEAST_CHARGE) });
	}
	op_vector_sort(entries, by_owner_and_falling_charge);
}

// A log that is being followed stays readable to its writer and to us.
static void trim(struct op_slice *slice, int dir, const struct entry *first,
		 const struct entry *end)
{
	uint64_t quota = slice->options->log_quota;
	unsigned __int128 total = 0; // sparse files can be of any size

	for (const struct entry *entry = first; entry < end; entry++)
		total += entry->charge;
	if (total <= quota)
		return;
	op_slice_notice(slice, 0, "limit",
			op_error_new("user %u passed the limit of %s of JIT logs, and the largest "
				     "were removed; opcontrol --max-size raises it",
				     first->owner, op_format_size(quota).text));
	for (const struct entry *entry = first; entry < end && total > quota / 4 * 3; entry++) {
		if (unlinkat(dir, entry->name, 0))
			unlinkat(dir, entry->name, AT_REMOVEDIR);
		total -= entry->charge;
	}
}

void op_log_quota_enforce(struct op_collector_context *context)
{
	op_auto(op_strings) op_strings names = { 0 };
	op_auto(op_vector) entry_list entries = { 0 };

	if (!context->options->log_quota || op_now() < context->next_quota_check)
		return;
	int dir = op_log_dir_descriptor(context->log_dir);
	uint64_t began = op_clock_read(CLOCK_THREAD_CPUTIME_ID);

	op_error_free(op_list_directory(dir, ".", &names));
	survey(&context->slice, dir, &names, &entries);
	for (size_t first = 0, end = 0; first < entries.count; first = end) {
		while (end < entries.count &&
		       entries.items[end].owner == entries.items[first].owner)
			end++;
		trim(&context->slice, dir, entries.items + first, entries.items + end);
	}
	uint64_t spent = op_clock_read(CLOCK_THREAD_CPUTIME_ID) - began;
	context->next_quota_check = op_now() + OP_MIN(spent * REST_FACTOR, LONGEST_REST);
}
