#include "libop/image/locate.h"

#include <errno.h>
#include <fts.h>

#include "libop/base/clock.h"
#include "libop/base/file.h"
#include "libop/base/text.h"
#include "libop/image/debug_files.h"
#include "libop/image/debuginfod.h"
#include "libop/image/kernel.h"
#include "libop/image/relocatable.h"
#include "libop/image/unpack.h"

struct hunt {
	const struct op_image_info *image;
	const struct op_image_search *search;
	struct op_elf *elf;
	uint64_t shift;
	struct op_error *refusal; // of the first file that was there but would not do
};

static void hunt_cleanup(struct hunt *hunt)
{
	op_elf_free(hunt->elf);
	op_error_free(hunt->refusal);
}

static bool is_unnamed_kernel(const struct op_image_info *image)
{
	return op_equal(image->path, "/proc/kallsyms") || op_equal(image->path, "/no-vmlinux");
}

bool op_image_is_module(const struct op_image_info *image)
{
	return image->kind == OP_IMAGE_KERNEL && op_basename(image->path) == image->path + 1 &&
	       !op_equal(image->path, "/bpf") && !strstr(image->path, "vmlinux");
}

static bool is_recorded_file(const struct op_elf *elf, const struct op_image_info *image)
{
	struct op_image_info found = { 0 };

	if (image->build_id.size)
		return op_elf_has_build_id(elf, image->build_id);
	if (image->kind == OP_IMAGE_KERNEL)
		return true;
	op_elf_identify(elf, &found);
	if (!image->size)
		return found.modified / OP_SECOND == image->modified / OP_SECOND;
	// Some archivers and file systems keep only seconds.
	return found.size == image->size &&
	       (found.modified == image->modified ||
		found.modified == image->modified / OP_SECOND * OP_SECOND);
}

static struct op_error *open_candidate(struct hunt *hunt, const char *path)
{
	const struct op_image_info *image = hunt->image;
	op_auto(op_elf) struct op_elf *elf = NULL;
	bool module = op_image_is_module(image);

	if (image->kind == OP_IMAGE_KERNEL && !module)
		return op_vmlinux_open(path, image, &hunt->elf, &hunt->shift);
	OP_TRY(module ? op_elf_open_packed(path, &elf) : op_elf_open(path, &elf));
	if (!is_recorded_file(elf, image)) {
		struct op_error *error = op_error_new(
			"%s has changed since it was profiled (its %s differs); restore that "
			"build, give its directory with --image-path, or record again",
			path, image->build_id.size ? "build-id" : "size or time");

		error->code = ESTALE;
		return error;
	}
	if (!op_elf_has_code(elf))
		return op_error_new("%s is a debug file, without the code", path);
	if (module)
		OP_TRY(op_relocatable_link(&elf));
	hunt->elf = op_take(&elf);
	return NULL;
}

static void consider(struct hunt *hunt, const char *path)
{
	op_auto(op_error) struct op_error *error =
		path && !hunt->elf ? open_candidate(hunt, path) : NULL;

	if (error && error->code != ENOENT && !hunt->refusal)
		hunt->refusal = op_take(&error);
}

// The kernel writes "_" where a module's file may have "-".
static bool is_module_file(const char *file, const char *module)
{
	for (; *module; file++, module++)
		if (*file != *module && !(*file == '-' && *module == '_'))
			return false;
	return op_equal(file, ".ko") || op_equal(file, ".ko.xz") || op_equal(file, ".ko.zst") ||
	       op_equal(file, ".ko.gz");
}

static bool has_likely_name(const struct op_image_info *image, const char *file)
{
	if (op_image_is_module(image))
		return is_module_file(file, op_basename(image->path));
	if (image->kind == OP_IMAGE_KERNEL && image->build_id.size &&
	    op_after_prefix(file, "vmlinux"))
		return true;
	return op_equal(file, op_basename(image->path));
}

static int compare_entries(const FTSENT **a, const FTSENT **b)
{
	return strcmp((*a)->fts_name, (*b)->fts_name);
}

// Links to files are followed, and links to directories are not.
static void search_tree(struct hunt *hunt, const char *directory)
{
	char *roots[] = { (char *)directory, NULL };
	FTS *tree = hunt->elf ?
			    NULL :
			    fts_open(roots, FTS_PHYSICAL | FTS_COMFOLLOW | FTS_NOCHDIR | FTS_NOSTAT,
				     compare_entries);

	if (!tree)
		return;
	for (FTSENT *entry; !hunt->elf && (entry = fts_read(tree));)
		if (entry->fts_info != FTS_D && entry->fts_info != FTS_DP &&
		    has_likely_name(hunt->image, entry->fts_name))
			consider(hunt, entry->fts_path);
	fts_close(tree);
}

static void search_image_path(struct hunt *hunt)
{
	const op_strings *directories = hunt->search->image_path;

	for (size_t i = 0; directories && i < directories->count; i++)
		search_tree(hunt, directories->items[i]);
}

static void search_recorded_path(struct hunt *hunt)
{
	const struct op_image_info *image = hunt->image;
	op_auto_free char *path = op_format("%s%s", hunt->search->root ?: "", image->path);

	if (op_image_is_module(image) || is_unnamed_kernel(image))
		return;
	consider(hunt, path);
	// Only a build-id can prove that this machine's file is the same.
	if (hunt->search->root && image->build_id.size)
		consider(hunt, image->path);
}

static int open_root(const struct op_image_search *search)
{
	return search->root ? open(search->root, O_PATH | O_DIRECTORY | O_CLOEXEC) : -1;
}

static void attach_debug_files(struct op_elf *elf, const struct op_image_search *search)
{
	op_auto_close int root = open_root(search);
	const char *inside = root < 0 ? NULL : op_after_prefix(op_elf_name(elf), search->root);
	op_auto_free char *path = inside ? op_strdup(inside) : op_absolute_path(op_elf_name(elf));

	op_debug_attach(elf, &(struct op_debug_search){ root, search->root, path,
							.fetch = op_debuginfod_debug_file });
}

struct op_elf *op_locate_debug_only(const struct op_image_info *image,
				    const struct op_image_search *search)
{
	op_auto_close int root = open_root(search);

	return op_debug_open(image->build_id,
			     &(struct op_debug_search){ root, search->root, image->path,
							.fetch = op_debuginfod_debug_file });
}

static void search_by_build_id(struct hunt *hunt)
{
	// Distributions install the whole of vmlinux as its debug file.
	if (hunt->image->kind == OP_IMAGE_KERNEL && !op_image_is_module(hunt->image)) {
		op_auto(op_elf) struct op_elf *debug =
			op_locate_debug_only(hunt->image, hunt->search);

		consider(hunt, debug ? op_elf_name(debug) : NULL);
		return;
	}
	op_auto_free char *fetched = op_debuginfod_executable(hunt->image->build_id);
	consider(hunt, fetched);
}

static struct op_error *not_found(const struct op_image_info *image, const char *root)
{
	struct op_error *error;

	if (op_image_is_module(image))
		error = op_error_new("the file of module %s was not found; give its directory, "
				     "such as /lib/modules/RELEASE, with --image-path",
				     op_basename(image->path));
	else if (is_unnamed_kernel(image))
		error = op_error_new("the kernel's code needs its vmlinux; record with --vmlinux, "
				     "or give its directory with --image-path");
	else
		error = op_error_sys(ENOENT, "cannot open %s%s", root ?: "", image->path);
	if (image->kind == OP_IMAGE_FILE)
		error = op_error_remedy(error, "if it has moved, use --image-path or --root");
	error->code = ENOENT;
	return error;
}

struct op_error *op_locate_image(const struct op_image_info *image,
				 const struct op_image_search *search, struct op_elf **elf,
				 uint64_t *shift)
{
	op_auto(hunt) struct hunt hunt = { .image = image, .search = search };

	if (image->kind != OP_IMAGE_FILE && image->kind != OP_IMAGE_KERNEL) {
		hunt.refusal = op_elf_open_recorded(image, NULL, &hunt.elf);
		// An archive has a copy of the vDSO.
		if (image->kind == OP_IMAGE_VDSO)
			search_image_path(&hunt);
	} else if (image->kind == OP_IMAGE_KERNEL && op_equal(image->path, "/bpf")) {
		return op_error_new("BPF programs have no file behind them");
	} else {
		search_recorded_path(&hunt);
		search_image_path(&hunt);
		if (!hunt.elf)
			search_by_build_id(&hunt);
	}
	if (!hunt.elf)
		return op_take(&hunt.refusal) ?: not_found(image, search->root);
	attach_debug_files(hunt.elf, search);
	if (shift)
		*shift = hunt.shift;
	*elf = op_take(&hunt.elf);
	return NULL;
}

void op_locate_debug_files(const struct op_elf *elf, op_debug_files *files)
{
	const struct op_elf *split = op_elf_companion(elf, OP_ELF_SPLIT_DEBUG);
	const struct op_elf *all[] = { split, op_elf_companion(split ?: elf, OP_ELF_SHARED_DEBUG) };

	for (size_t i = 0; i < OP_LENGTH(all); i++)
		if (all[i])
			op_vector_push(files,
				       (struct op_debug_file){ op_strdup(op_elf_name(all[i])),
							       op_debug_copy_name(elf, all[i]) });
}

void op_debug_files_cleanup(op_debug_files *files)
{
	op_vector_each(file, files) {
		free(file->path);
		free(file->name);
	}
	op_vector_cleanup(files);
}
