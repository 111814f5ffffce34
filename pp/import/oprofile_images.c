#include "pp/import/oprofile_images.h"

#include <errno.h>
#include <inttypes.h>

#include "libop/base/clock.h"
#include "libop/base/file.h"
#include "libop/base/map.h"
#include "libop/base/text.h"
#include "libop/image/namer.h"
#include "libop/image/sections.h"

#define KALLSYMS "/proc/kallsyms"

enum { MODULE_LIST_LIMIT = 1 << 20 };

struct op_imported_image {
	struct op_image_info info;
	uint64_t time; // of its file, in seconds, as OProfile saw it
	uint64_t base; // turns a key into a frame's offset
	bool in_kallsyms;
	struct op_error *problem; // why it has no names
	struct op_map offsets; // those that frames use
};

static struct op_oprofile_path *facts_of(struct op_oprofile_images *images, const char *path)
{
	uint32_t id = op_intern_add(&images->paths, path, strlen(path));

	op_vector_extend(&images->facts, id + 1);
	return &images->facts.items[id];
}

void op_oprofile_images_learn(struct op_oprofile_images *images,
			      const struct op_oprofile_file *file)
{
	struct op_oprofile_path *facts = facts_of(images, file->image.path);

	facts->kernel |= file->image.kernel;
	facts->conflicting |= facts->time && facts->time != file->image_time;
	facts->time = file->image_time ?: facts->time;
}

// A modification time is all that OProfile kept to tell one build from another. It kept nothing
// for a module, whose file is taken on the user's word.
static struct op_error *open_binary(const struct op_oprofile_images *images,
				    const struct op_imported_image *image, struct op_elf **elf)
{
	struct op_image_info wanted = { .kind = image->info.kind,
					.path = image->info.path,
					.modified = image->time * OP_SECOND };
	struct op_image_info found = { 0 };
	op_auto(op_elf) struct op_elf *opened = NULL;
	bool timed = !op_image_is_module(&wanted);

	if (timed && !image->time)
		return op_error_new("the recording does not say which build of it ran");
	op_auto(op_error) struct op_error *error =
		op_locate_image(&wanted, &images->import->search, &opened, NULL);
	if (error && error->code != ESTALE)
		return op_take(&error);
	if (!error)
		op_elf_identify(opened, &found);
	if (timed && found.modified / OP_SECOND != image->time)
		return op_error_new(
			"it has changed since it was profiled (its modification time "
			"differs); restore that build, or if the file is a copy of it, run "
			"'touch -d @%" PRIu64 "' on it, and import again",
			image->time);
	*elf = op_take(&opened);
	return op_take(&error);
}

static struct op_error *identify_binary(struct op_oprofile_images *images,
					struct op_imported_image *image)
{
	op_auto(op_elf) struct op_elf *elf = NULL;
	struct op_image_info *info = &image->info;
	GElf_Shdr text;

	OP_TRY(open_binary(images, image, &elf));
	if (info->kind == OP_IMAGE_KERNEL) {
		if (!op_section_named(elf, ".text", &text))
			return op_error_new("%s has no .text section", op_elf_name(elf));
		info->start = image->base = text.sh_addr;
		info->end = text.sh_addr + text.sh_size;
		op_elf_find_export(elf, "_stext", &info->start);
	}
	op_elf_identify(elf, info);
	info->build_id.data =
		op_intern_get(&images->paths, op_intern_add(&images->paths, info->build_id.data,
							    info->build_id.size));
	return NULL;
}

// OProfile kept nothing that identifies the kernel, so an earlier boot takes the user's word.
static struct op_error *open_kernel(struct op_oprofile_images *images)
{
	uint64_t booted = op_wall_clock() - op_clock_read(CLOCK_BOOTTIME);

	if (images->kernel)
		return NULL;
	if (!images->import->search.root && images->recorded < booted)
		return op_error_new("it was recorded before this kernel started; if the kernel is "
				    "the same, import again with --root=/");
	return op_error_remedy(op_kernel_open(images->import->search.root, &images->kernel),
			       "--root=DIR can hold copies of the recorded kernel's "
			       "proc/kallsyms and proc/modules");
}

static struct op_error *find_module(struct op_oprofile_images *images,
				    struct op_imported_image *image)
{
	op_auto_free char *path = op_format("%s/proc/modules", images->import->search.root ?: "");
	op_auto_free char *prefix = op_format("%s ", image->info.path + 1);
	op_auto(op_buffer) struct op_buffer contents = { 0 };

	OP_TRY(op_read_file(AT_FDCWD, path, MODULE_LIST_LIMIT, &contents));
	op_auto_free char *text = op_strdup(op_buffer_as_text(&contents));
	// A module's file may have dashes where the kernel has underscores.
	for (char *dash; (dash = strchr(prefix, '-'));)
		*dash = '_';
	for (char *rest = text, *line; (line = strsep(&rest, "\n"));) {
		const char *address = op_after_prefix(line, prefix) ? strstr(line, " 0x") : NULL;

		if (address)
			image->base = strtoull(address, NULL, 16);
	}
	return image->base ? NULL : op_error_new("%s does not give its address", path);
}

static struct op_error *identify_in_kallsyms(struct op_oprofile_images *images,
					     struct op_imported_image *image)
{
	OP_TRY(open_kernel(images));
	image->in_kallsyms = true;
	if (!op_equal(image->info.path, KALLSYMS))
		return find_module(images, image);
	op_kernel_identify(images->kernel, &image->info);
	image->base = image->info.start;
	return NULL;
}

static bool has_no_names(const struct op_image_info *info)
{
	return info->kind == OP_IMAGE_ANONYMOUS || op_equal(info->path, "/no-vmlinux");
}

static struct op_error *identify(struct op_oprofile_images *images, struct op_imported_image *image)
{
	if (has_no_names(&image->info))
		return NULL;
	if (op_equal(image->info.path, KALLSYMS))
		return identify_in_kallsyms(images, image);
	op_auto(op_error) struct op_error *error = identify_binary(images, image);
	if (error && error->code == ENOENT && op_image_is_module(&image->info))
		return op_error_remedy(identify_in_kallsyms(images, image),
				       "or give the directory of its .ko file with --image-path");
	return op_take(&error);
}

uint32_t op_oprofile_image_id(struct op_oprofile_images *images,
			      const struct op_oprofile_file *file,
			      const struct op_oprofile_image *image)
{
	const char *path = op_intern_string(&images->paths, image->path);
	struct op_oprofile_path facts = *facts_of(images, path);
	// A header gives the time of one image alone.
	uint64_t time = image == &file->image ? file->image_time :
			facts.conflicting     ? 0 :
						facts.time;
	const uint64_t key[] = { (uintptr_t)path, time, image->tgid, image->start, image->end };
	uint32_t id = op_intern_add(&images->keys, key, sizeof(key));

	if (id <= images->list.count)
		return id;
	struct op_imported_image *added = op_new(struct op_imported_image);
	bool kernel = image->kernel || facts.kernel || op_equal(path, KALLSYMS);
	added->info = (struct op_image_info){ .id = id,
					      .kind = image->anonymous ? OP_IMAGE_ANONYMOUS :
						      kernel	       ? OP_IMAGE_KERNEL :
									 OP_IMAGE_FILE,
					      .path = path,
					      .modified = time * OP_SECOND,
					      .start = image->start,
					      .end = image->end,
					      .tgid = image->tgid };
	added->time = time;
	added->base = image->start;
	added->problem = identify(images, added);
	op_vector_push(&images->list, added);
	return id;
}

struct op_frame op_oprofile_frame(struct op_oprofile_images *images, uint32_t image, uint64_t key)
{
	struct op_imported_image *owner = images->list.items[image - 1];

	op_map_put(&owner->offsets, owner->base + key, true);
	return (struct op_frame){ OP_FRAME_ADDRESS, image, owner->base + key };
}

// An offset past the end of a module must not take a name from the next one.
static bool is_in_image(struct op_oprofile_images *images, const struct op_imported_image *image,
			uint64_t offset)
{
	return !image->in_kallsyms || op_kernel_module_at(images->kernel, offset) ==
					      op_kernel_module_at(images->kernel, image->base);
}

static struct op_error *store_names(struct op_oprofile_images *images,
				    struct op_imported_image *image)
{
	op_auto(op_namer) struct op_namer *namer = op_namer_new();
	op_auto(op_vector) op_u64_vector offsets = { 0 };
	struct op_elf *elf = NULL;
	uint32_t id = image->info.id;

	OP_TRY(op_take(&image->problem));
	if (image->in_kallsyms) {
		op_namer_add_kernel(namer, id, images->kernel);
	} else {
		OP_TRY(open_binary(images, image, &elf));
		if (image->info.kind == OP_IMAGE_KERNEL)
			op_namer_add_vmlinux(namer, id, elf, 0);
		else
			op_namer_add_elf(namer, id, elf);
	}
	op_map_each(slot, &image->offsets)
		if (is_in_image(images, image, slot->key))
			op_vector_push(&offsets, slot->key);
	op_import_warn(images->import,
		       op_namer_name(namer, id, offsets.items, offsets.count, &images->out->names));
	return NULL;
}

void op_oprofile_images_store(struct op_oprofile_images *images)
{
	op_vector_each(item, &images->list) {
		struct op_imported_image *image = *item;

		op_image_info_put(&images->out->info, &image->info);
		if (image->offsets.count && !has_no_names(&image->info))
			op_import_warn(images->import,
				       op_error_context(store_names(images, image),
							"no names for %s", image->info.path));
	}
}

void op_oprofile_images_cleanup(struct op_oprofile_images *images)
{
	op_vector_each(image, &images->list) {
		op_error_free((*image)->problem);
		op_map_cleanup(&(*image)->offsets);
		free(*image);
	}
	op_vector_cleanup(&images->list);
	op_vector_cleanup(&images->facts);
	op_intern_cleanup(&images->paths);
	op_intern_cleanup(&images->keys);
	op_kernel_free(images->kernel);
}
