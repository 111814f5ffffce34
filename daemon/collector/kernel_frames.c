#include "daemon/collector/kernel_frames.h"

#include "libop/base/file.h"

struct op_kernel_frames {
	struct op_slice *slice;
	struct op_images *images;
	struct op_kernel *kernel; // NULL if its symbols are hidden or unwanted
	struct op_error *hidden; // why; told only if a sample falls in the kernel
	uint32_t told_in_slice;
	struct op_image *core;
	struct op_map modules; // by the address of their name
};

static struct op_error *open_core(struct op_kernel_frames *frames, const char *vmlinux)
{
	op_auto_free char *path = op_absolute_path(vmlinux ? vmlinux : "/proc/kallsyms");
	struct op_image *core = op_images_create(frames->images, OP_IMAGE_KERNEL, path);
	struct op_naming_image how = { .id = core->info.id, .is_vmlinux = vmlinux };

	frames->core = core;
	op_kernel_identify(frames->kernel, &core->info);
	core->info.build_id.data = op_memdup(core->info.build_id.data, core->info.build_id.size);
	if (vmlinux)
		OP_TRY(op_vmlinux_open(path, &core->info, &how.elf, &how.shift));
	else
		how.kernel = frames->kernel;
	op_images_name_kernel(frames->images, how);
	return NULL;
}

struct op_error *op_kernel_frames_new(struct op_slice *slice, struct op_images *images,
				      struct op_kernel_frames **result)
{
	struct op_kernel_frames *frames = op_new(struct op_kernel_frames);

	*result = frames;
	frames->slice = slice;
	frames->images = images;
	if (!slice->options->no_kernel_symbols)
		frames->hidden = op_kernel_open(NULL, &frames->kernel);
	if (frames->kernel)
		return open_core(frames, slice->options->vmlinux);
	frames->core = op_images_create(images, OP_IMAGE_KERNEL, "/no-vmlinux");
	return NULL;
}

void op_kernel_frames_free(struct op_kernel_frames *frames)
{
	if (!frames)
		return;
	op_kernel_cleanup(&frames->kernel);
	op_error_free(frames->hidden);
	op_map_cleanup(&frames->modules);
	free(frames);
}

static struct op_image *module_image(struct op_kernel_frames *frames, const char *module)
{
	struct op_image *image = op_map_get_pointer(&frames->modules, (uintptr_t)module);

	if (image)
		return image;
	op_auto_free char *path = op_format("/%s", module);
	image = op_images_create(frames->images, OP_IMAGE_KERNEL, path);
	image->info.build_id = op_kernel_module_build_id(frames->kernel, module);
	op_images_name_kernel(frames->images,
			      (struct op_naming_image){ image->info.id, .kernel = frames->kernel });
	op_map_put_pointer(&frames->modules, (uintptr_t)module, image);
	return image;
}

struct op_frame op_kernel_frame(struct op_kernel_frames *frames, uint64_t address)
{
	const char *module = frames->kernel ? op_kernel_module_at(frames->kernel, address) : NULL;

	if (frames->hidden && frames->told_in_slice != frames->slice->serial) {
		frames->told_in_slice = frames->slice->serial;
		op_slice_notice(frames->slice, 0, "kernel-symbols",
				op_error_new("%s", frames->hidden->message));
	}
	return op_images_touch(frames->images, module ? module_image(frames, module) : frames->core,
			       address);
}

void op_kernel_frames_update(struct op_kernel_frames *frames,
			     const struct op_trace_kernel_symbol *symbol)
{
	if (!frames->kernel)
		return;
	if (symbol->removed)
		op_kernel_remove_symbol(frames->kernel, symbol->address);
	else
		op_kernel_add_symbol(frames->kernel, symbol->address, symbol->size, symbol->name,
				     "bpf");
}
