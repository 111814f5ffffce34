#include "pp/archive/plan.h"

#include <errno.h>
#include <inttypes.h>

#include "libop/base/hash.h"
#include "libop/base/text.h"
#include "libop/image/debug_files.h"
#include "libop/session/layout.h"
#include "pp/archive/copy.h"

// Takes `target`. Gives the new item, or NULL if that place is filled already.
static struct op_archive_item *add(struct op_archive_plan *plan, const char *source, char *target)
{
	if (op_intern_add(&plan->targets, target, strlen(target)) <= plan->items.count) {
		free(target);
		return NULL;
	}
	op_vector_push(&plan->items,
		       (struct op_archive_item){ .source = op_strdup(source), .target = target });
	return &op_vector_last(&plan->items);
}

static char *parent_of(const char *path)
{
	return op_strndup(path, OP_MAX(op_basename(path) - path, 1) - 1);
}

// Reports would add up what the archive holds and what joins it.
static struct op_error *check_no_strangers(const struct op_archive_plan *plan, const char *session,
					   const char *target)
{
	op_auto_free char *archived = op_format("%s%s", plan->directory, target);
	op_auto(op_strings) op_strings slices = { 0 };

	op_error_free(op_session_slices(archived, &slices));
	op_vector_each(slice, &slices) {
		op_auto_free char *original = op_format("%s/%s", session, op_basename(*slice));

		if (access(original, F_OK))
			return op_error_new(
				"%s holds another recording as session '%s'; remove it, "
				"or give another directory",
				plan->directory, op_basename(target));
	}
	return NULL;
}

// Samples go first: in a live slice, the names and code that are copied later then cover them.
static struct op_error *add_slice(struct op_archive_plan *plan, const char *slice,
				  const char *session_target)
{
	op_auto(op_strings) op_strings names = { 0 };

	OP_TRY(op_list_directory(AT_FDCWD, slice, &names));
	for (int samples = 1; samples >= 0; samples--) {
		op_vector_each(name, &names) {
			op_auto_free char *source = op_format("%s/%s", slice, *name);
			struct stat status;

			if (op_has_suffix(*name, OP_SAMPLE_SUFFIX) == samples && **name != '.' &&
			    !lstat(source, &status) && S_ISREG(status.st_mode))
				add(plan, source,
				    op_format("%s/%s/%s", session_target, op_basename(slice),
					      *name));
		}
	}
	return NULL;
}

struct op_error *op_archive_plan_sessions(struct op_archive_plan *plan)
{
	op_auto(op_intern) struct op_intern sessions = { 0 };
	op_auto(op_intern) struct op_intern names = { 0 };

	op_each_id(id, &plan->profile->slices) {
		const char *slice = plan->profile->slices.items[id].path;
		op_auto_free char *given = parent_of(slice);
		op_auto_free char *session = realpath(given, NULL);

		if (!session)
			return op_error_sys(errno, "cannot open %s", given);
		// A session may be named by a path such as ".".
		const char *name = op_basename(given);
		name = *name && *name != '.' ? name : op_basename(session);
		op_auto_free char *target = op_format(OP_DAEMON_SESSION_DIR "/samples/%s", name);
		size_t known = op_intern_count(&sessions);
		op_auto_close int dir = -1;
		op_auto(op_error) struct op_error *unpinned = op_slice_pin(slice, &dir);

		if (unpinned && unpinned->code == ENOENT) {
			op_vector_push(&plan->warnings,
				       op_format("%s was removed meanwhile", slice));
			continue;
		}

		if (op_intern_add(&sessions, session, strlen(session)) !=
		    op_intern_add(&names, name, strlen(name)))
			return op_error_new("two sessions are named '%s'; archive them apart",
					    name);
		bool is_oldest = op_intern_count(&sessions) > known;
		if (is_oldest)
			op_vector_push(&plan->pins, op_take_fd(&dir));
		if (is_oldest && plan->directory)
			OP_TRY(check_no_strangers(plan, session, target));
		OP_TRY(add_slice(plan, slice, target));
	}
	return NULL;
}

// A recording may come from anywhere, and its paths must not lead out of the archive.
static bool is_plain_path(const char *path)
{
	return *path == '/' && !strstr(path, "/../") && !op_has_suffix(path, "/..") &&
	       !op_has_suffix(path, "/") && !op_after_prefix(path, OP_DAEMON_SESSION_DIR "/");
}

// Whether no other file has the place, in the plan or from an earlier run.
static bool is_free_for(const struct op_archive_plan *plan, const char *target, const char *source)
{
	uint32_t id = op_intern_find(&plan->targets, target, strlen(target));

	if (id)
		return op_equal(plan->items.items[id - 1].source, source);
	if (!plan->directory)
		return true;
	op_auto_free char *archived = op_format("%s%s", plan->directory, target);

	return (access(archived, F_OK) && errno == ENOENT) || op_archive_is_copy(source, archived);
}

static char *binary_target(const struct op_archive_plan *plan, const struct op_image_info *image,
			   const char *source)
{
	bool has_own_path = image->kind == OP_IMAGE_FILE ||
			    (image->kind == OP_IMAGE_KERNEL && op_equal(image->path, source));
	const uint64_t identity[] = { op_hash(image->build_id.data, image->build_id.size),
				      op_hash(image->path, strlen(image->path)), image->size,
				      image->modified };

	if (has_own_path && is_plain_path(image->path) && is_free_for(plan, image->path, source))
		return op_strdup(image->path);
	// Reports search here by name, and a file from a server has lost its own.
	const char *name = op_basename(image->path);

	if (image->kind == OP_IMAGE_KERNEL && !has_own_path)
		name = op_image_is_module(image) ? op_basename(source) : "vmlinux";
	return op_format(OP_ARCHIVE_IMAGE_DIR "/%016" PRIx64 "/%s",
			 op_hash(identity, sizeof(identity)), name);
}

// The recording has the names, and a debug file alone can still give lines.
static void add_missing(struct op_archive_plan *plan, const struct op_image_info *image,
			const struct op_error *reason)
{
	op_auto(op_elf) struct op_elf *debug = op_locate_debug_only(image, plan->search);

	if (debug)
		add(plan, op_elf_name(debug), op_debug_installed_path(image->build_id));
	// Few machines have their kernel's files, and that is not worth a warning each time.
	if (image->kind != OP_IMAGE_KERNEL || reason->code == ESTALE)
		op_vector_push(&plan->warnings,
			       op_format("the archive has the names in %s, but not its code: %s",
					 image->path, reason->message));
}

static void add_image(struct op_archive_plan *plan, const struct op_image_info *image)
{
	op_auto(op_elf) struct op_elf *elf = NULL;
	op_auto(op_debug_files) op_debug_files files = { 0 };
	op_auto(op_error) struct op_error *error = op_locate_image(image, plan->search, &elf, NULL);

	if (error) {
		add_missing(plan, image, error);
		return;
	}
	char *target = binary_target(plan, image, op_elf_name(elf));
	op_auto_free char *directory = parent_of(target);
	struct op_archive_item *item = add(plan, op_elf_name(elf), target);

	if (item && op_equal(item->source, OP_VDSO_NAME)) {
		size_t size = 0;
		const char *bytes = elf_rawfile(op_elf_handle(elf), &size);

		op_buffer_add(&item->contents, bytes, size);
	}
	op_locate_debug_files(elf, &files);
	op_vector_each(file, &files) {
		char *beside = op_format("%s/.debug/%s", directory, op_basename(file->name));

		if (image->build_id.size && file == files.items &&
		    !is_free_for(plan, beside, file->path)) {
			free(beside);
			beside = op_debug_installed_path(image->build_id);
		}
		add(plan, file->path, beside);
	}
}

static void mark_frames(const struct op_profile *profile, const op_profile_samples *samples,
			bool *images)
{
	op_auto_free bool *visited = op_alloc(profile->nodes.count, sizeof(*visited));

	op_vector_each(sample, samples) {
		for (uint32_t id = sample->node; id && !visited[id];) {
			const struct op_profile_node *node = &profile->nodes.items[id];

			visited[id] = true;
			images[op_symbol_image(
				profile, profile->locations.items[node->location].symbol)] = true;
			id = node->parent;
		}
	}
}

void op_archive_plan_images(struct op_archive_plan *plan, bool dependent)
{
	const struct op_profile *profile = plan->profile;
	op_auto_free bool *wanted = op_alloc(profile->images.count, sizeof(*wanted));

	op_vector_each(sample, &profile->samples)
		wanted[profile->processes.items[op_sample_process(profile, sample)]
			       .info.executable] = true;
	if (dependent) {
		mark_frames(profile, &profile->samples, wanted);
		mark_frames(profile, &profile->calls, wanted);
	}
	op_each_id(id, &profile->images) {
		const struct op_image_info *image = &profile->images.items[id].info;

		if (wanted[id] && image->kind != OP_IMAGE_ANONYMOUS &&
		    image->kind != OP_IMAGE_SYNTHETIC)
			add_image(plan, image);
	}
}

void op_archive_plan_cleanup(struct op_archive_plan *plan)
{
	op_vector_each(item, &plan->items) {
		free(item->source);
		free(item->target);
		op_buffer_cleanup(&item->contents);
	}
	op_vector_cleanup(&plan->items);
	op_vector_each(pin, &plan->pins)
		op_descriptor_cleanup(pin);
	op_vector_cleanup(&plan->pins);
	op_strings_cleanup(&plan->warnings);
	op_intern_cleanup(&plan->targets);
}
