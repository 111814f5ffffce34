// Images are matched in two steps, so that the order of the inputs cannot matter: by build while
// profiles are added, and by name in the result.
#include "pp/model/merge.h"

#include "libop/base/file.h"
#include "libop/base/intern.h"
#include "libop/base/text.h"
#include "pp/model/build.h"
#include "pp/model/merge_copy.h"

#define GENERATED_CODE "generated.jo"

struct build {
	uint32_t image; // in the sum
	struct op_image_info info; // with the best of the paths that it was seen at
};

struct op_merge {
	struct op_profile *sum;
	size_t added;
	struct op_intern build_keys;
	OP_VECTOR(struct build) builds; // alongside
};

struct op_merge *op_merge_new(void)
{
	struct op_merge *merge = op_new(struct op_merge);

	merge->sum = op_profile_new();
	return merge;
}

void op_merge_free(struct op_merge *merge)
{
	op_profile_free(merge->sum);
	op_intern_cleanup(&merge->build_keys);
	op_vector_cleanup(&merge->builds);
	free(merge);
}

static struct op_image_info by_name_alone(const char *path)
{
	return (struct op_image_info){ .kind = OP_IMAGE_SYNTHETIC, .path = path };
}

static struct op_image_info lasting_info(const struct op_profile_image *image)
{
	const struct op_image_info *info = &image->info;

	if (info->kind == OP_IMAGE_SYNTHETIC && op_has_suffix(info->path, ".jo"))
		return by_name_alone(GENERATED_CODE);
	if (info->kind == OP_IMAGE_SYNTHETIC || info->kind == OP_IMAGE_ANONYMOUS)
		return by_name_alone(info->path);
	return *info;
}

// A path that exists here lets the code be disassembled. Another user's file may only claim to be
// the same build.
static int path_rank(const char *path)
{
	struct stat status;

	return stat(path, &status) ? 0 : 1 + op_is_trusted_file(&status, 0);
}

static bool is_better_path(const char *path, const char *than)
{
	if (op_equal(path, than))
		return false;
	return (OP_COMPARE(path_rank(than), path_rank(path)) ?: strcmp(path, than)) < 0;
}

static uint32_t match_build(struct op_merge *merge, struct op_image_info info)
{
	op_auto(op_buffer) struct op_buffer key = { 0 };

	op_buffer_varint(&key, info.kind);
	op_buffer_blob(&key, info.build_id);
	if (!info.build_id.size) {
		op_buffer_string(&key, info.path);
		op_buffer_varint(&key, info.size);
		op_buffer_varint(&key, info.modified);
	}
	if (key.failed)
		op_out_of_memory();
	uint32_t id = op_intern_add(&merge->build_keys, key.data, key.size);
	if (id > merge->builds.count) {
		uint32_t image = op_profile_add_image(merge->sum, &info);

		op_vector_push(&merge->builds,
			       (struct build){ image, merge->sum->images.items[image].info });
	}
	struct build *build = &merge->builds.items[id - 1];
	if (is_better_path(info.path, build->info.path)) {
		info.path = op_profile_string(merge->sum, info.path);
		info.build_id = build->info.build_id;
		build->info = info;
	}
	return build->image;
}

// A property stays only if every input has the same.
static void add_properties(struct op_profile *sum, const struct op_profile *profile, bool first)
{
	for (size_t i = 0; first && i < profile->recording.properties.count; i++)
		op_profile_set_property(sum, &profile->recording.properties.items[i]);
	op_vector_each(property, &sum->recording.properties)
		if (!op_equal(property->value, op_profile_property(profile, property->key)) ||
		    op_equal(property->key, OP_PROPERTY_BOOT_ID) ||
		    op_equal(property->key, OP_PROPERTY_SEPARATE))
			property->value = "";
}

// Fifty runs would otherwise say the same of fifty pids.
static void add_notices(struct op_profile *sum, const struct op_recording *from)
{
	size_t earlier = sum->recording.notices.count;

	op_vector_each(notice, &from->notices) {
		bool told = false;

		for (size_t i = 0; notice->tgid && i < earlier; i++)
			told |= op_equal(notice->topic, sum->recording.notices.items[i].topic);
		if (!told)
			op_profile_add_notice(sum, notice);
	}
}

// Rounds up, so that no loss vanishes.
static void add_scaled(uint64_t *sum, uint64_t value, struct op_fraction weight)
{
	unsigned __int128 scaled =
		((unsigned __int128)value * weight.numerator + weight.denominator - 1) /
		weight.denominator;

	op_weight_add(sum, OP_MIN(scaled, UINT64_MAX));
}

static void add_facts(struct op_profile *sum, const struct op_profile *profile,
		      struct op_fraction weight)
{
	const struct op_recording *from = &profile->recording;
	struct op_recording *to = &sum->recording;

	if (from->start && (!to->start || from->start < to->start))
		to->start = from->start;
	double magnification = op_profile_magnification(profile) * (double)weight.numerator /
			       (double)weight.denominator;
	to->magnification = OP_MAX(to->magnification, magnification);
	to->measured |= from->measured;
	add_scaled(&to->elapsed, from->elapsed, weight);
	add_scaled(&to->cpu_time, from->cpu_time, weight);
	add_scaled(&to->lost_samples, from->lost_samples, weight);
	add_scaled(&to->lost_records, from->lost_records, weight);
	add_scaled(&to->throttles, from->throttles, weight);
	add_notices(sum, from);
	op_vector_each(warning, &profile->warnings)
		op_vector_push(&sum->warnings, op_strdup(*warning));
}

// Sums stop at the largest value, which therefore marks an overflow.
static bool overflowed(const struct op_profile *sum)
{
	uint64_t count = 0;
	bool full = op_traced_overflowed(&sum->traced);

	op_vector_each(event, &sum->events) {
		op_weight_add(&count, event->count);
		full |= event->weight == UINT64_MAX || count == UINT64_MAX;
	}
	op_vector_each(call, &sum->calls)
		full |= call->weight == UINT64_MAX || call->count == UINT64_MAX;
	return full;
}

static struct op_error *too_large(void)
{
	return op_error_new(
		"the exact sum does not fit in 64 bits; use smaller weights, or simpler fractions");
}

static struct op_fraction reduced(uint64_t numerator, uint64_t denominator)
{
	uint64_t common = op_greatest_common_divisor(numerator, denominator);

	return (struct op_fraction){ numerator / common, denominator / common };
}

struct op_error *op_merge_add(struct op_merge *merge, const struct op_profile *profile,
			      struct op_fraction weight)
{
	uint64_t factor;

	if (!weight.numerator)
		return NULL;
	weight = reduced(weight.numerator, weight.denominator);
	struct op_fraction rest = reduced(weight.numerator, profile->denominator);
	uint64_t denominator = op_weight_times(rest.denominator, weight.denominator);
	op_auto(op_error) struct op_error *unshared =
		op_profile_share_denominator(merge->sum, denominator, &factor);
	if (unshared || denominator == UINT64_MAX)
		return too_large();

	op_auto_free uint32_t *images = op_alloc(profile->images.count, sizeof(*images));
	op_each_id(id, &profile->images)
		images[id] = match_build(merge, lasting_info(&profile->images.items[id]));
	op_merge_copy(merge->sum, profile, images, op_weight_times(factor, rest.numerator));
	add_properties(merge->sum, profile, !merge->added++);
	add_facts(merge->sum, profile, weight);
	return overflowed(merge->sum) ? too_large() : NULL;
}

// Builds with one file name become one image. No file then has its addresses.
static void match_names(const struct op_merge *merge, struct op_profile *result, uint32_t *images)
{
	op_auto(op_intern) struct op_intern names = { 0 };
	op_auto(op_vector) OP_VECTOR(struct op_image_info) infos = { 0 };

	op_vector_each(build, &merge->builds) {
		const char *path = build->info.path;
		uint32_t id = op_intern_add(&names, op_basename(path), strlen(op_basename(path)));

		if (id > infos.count) {
			op_vector_push(&infos, build->info);
		} else {
			struct op_image_info *info = &infos.items[id - 1];

			*info = by_name_alone(is_better_path(path, info->path) ? path : info->path);
		}
		images[build->image] = id;
	}
	op_each_id(id, &merge->sum->images)
		images[id] = op_profile_add_image(result, &infos.items[images[id] - 1]);
}

struct op_profile *op_merge_result(const struct op_merge *merge)
{
	struct op_profile *result = op_profile_new();
	op_auto_free uint32_t *images = op_alloc(merge->sum->images.count, sizeof(*images));

	match_names(merge, result, images);
	result->denominator = merge->sum->denominator;
	op_merge_copy(result, merge->sum, images, 1);
	add_properties(result, merge->sum, true);
	add_facts(result, merge->sum, (struct op_fraction){ 1, 1 });
	return result;
}
