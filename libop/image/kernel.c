#include "libop/image/kernel.h"

#include <pthread.h>
#include <stdatomic.h>

#include "libop/base/file.h"
#include "libop/base/text.h"
#include "libop/image/kallsyms.h"
#include "libop/image/modules.h"
#include "libop/image/sections.h"

enum { SMALL_FILE_LIMIT = 1 << 20 };

struct core_symbol {
	uint32_t offset; // from the start of the text
	uint32_t name; // an offset in `names`
};

struct op_kernel {
	int root;
	uint64_t text_start;
	_Atomic uint64_t text_end; // 0 until it is known
	struct op_buffer notes;

	// Two locks, so that naming the core kernel never delays the thread that reads samples.
	pthread_mutex_t core_lock;
	struct op_kallsyms reader; // stays where the last lookup left it
	bool core_complete;
	OP_VECTOR(struct core_symbol) core; // the last only marks where the one before it ends
	struct op_buffer names;

	pthread_mutex_t modules_lock;
	struct op_modules modules;
};

// The caller frees it. "" if it is unreadable.
static char *read_small_file(const struct op_kernel *kernel, const char *path)
{
	op_auto(op_buffer) struct op_buffer text = { 0 };
	op_auto(op_error) struct op_error *error =
		op_read_file(kernel->root, path, SMALL_FILE_LIMIT, &text);

	return op_strdup(error ? "" : op_buffer_as_text(&text));
}

static struct op_error *hidden_addresses(const struct op_kernel *kernel)
{
	op_auto_free char *restricted = read_small_file(kernel, "proc/sys/kernel/kptr_restrict");
	op_auto_free char *paranoid =
		read_small_file(kernel, "proc/sys/kernel/perf_event_paranoid");

	return op_error_new(
		"/proc/kallsyms hides the kernel's addresses (kernel.kptr_restrict is %.*s, "
		"kernel.perf_event_paranoid is %.*s); run as root with kptr_restrict at most 1, or "
		"run: sysctl kernel.kptr_restrict=0 kernel.perf_event_paranoid=1",
		(int)strcspn(restricted, "\n"), restricted, (int)strcspn(paranoid, "\n"), paranoid);
}

static struct op_error *find_text_start(struct op_kernel *kernel)
{
	op_auto(op_kallsyms) struct op_kallsyms reader = { 0 };

	OP_TRY(op_kallsyms_open(&reader, kernel->root));
	for (struct op_kallsyms_line line; op_kallsyms_next(&reader, &line);) {
		if (op_equal(line.name, "_stext")) {
			kernel->text_start = line.address;
			return line.address ? NULL : hidden_addresses(kernel);
		}
	}
	return op_error_new("/proc/kallsyms does not list the kernel's symbols");
}

// Root can learn the size of the text without reading every symbol in it. 0 for other users.
static uint64_t text_size_from_iomem(const struct op_kernel *kernel)
{
	op_auto_free char *text = read_small_file(kernel, "proc/iomem");
	char *at = strstr(text, " : Kernel code\n");

	if (!at)
		return 0;
	while (at > text && at[-1] != ' ' && at[-1] != '\n')
		at--;
	uint64_t first = strtoull(at, &at, 16);
	uint64_t last = *at == '-' ? strtoull(at + 1, NULL, 16) : 0;
	return last > first ? last - first + 1 : 0;
}

struct op_error *op_kernel_open(const char *root, struct op_kernel **kernel)
{
	int fd;

	OP_TRY(op_open_directory(AT_FDCWD, root ? root : "/", &fd));
	op_auto(op_kernel) struct op_kernel *opened = op_new(struct op_kernel);
	opened->root = opened->modules.root = fd;
	pthread_mutex_init(&opened->core_lock, NULL);
	pthread_mutex_init(&opened->modules_lock, NULL);
	OP_TRY(find_text_start(opened));
	uint64_t size = text_size_from_iomem(opened);
	opened->text_end = size ? opened->text_start + size : 0;
	op_auto(op_error) struct op_error *error =
		op_read_file(fd, "sys/kernel/notes", OP_ELF_NOTES_LIMIT, &opened->notes);
	if (error)
		op_buffer_clear(&opened->notes);
	*kernel = op_take(&opened);
	return NULL;
}

void op_kernel_drop_caches(struct op_kernel *kernel)
{
	pthread_mutex_lock(&kernel->core_lock);
	op_kallsyms_cleanup(&kernel->reader);
	op_vector_cleanup(&kernel->core);
	op_buffer_cleanup(&kernel->names);
	kernel->core_complete = false;
	pthread_mutex_unlock(&kernel->core_lock);
}

void op_kernel_free(struct op_kernel *kernel)
{
	if (!kernel)
		return;
	op_kernel_drop_caches(kernel);
	op_modules_cleanup(&kernel->modules);
	op_buffer_cleanup(&kernel->notes);
	pthread_mutex_destroy(&kernel->core_lock);
	pthread_mutex_destroy(&kernel->modules_lock);
	close(kernel->root);
	free(kernel);
}

// False if the line is the end of the text.
static bool add_core_symbol(struct op_kernel *kernel, const struct op_kallsyms_line *line)
{
	uint64_t offset = line->address - kernel->text_start;

	if (line->address < kernel->text_start)
		return true;
	if (line->module || offset > UINT32_MAX)
		return false;
	// The kernel lists the best of a function's names first.
	if (!kernel->core.count || offset > op_vector_last(&kernel->core).offset) {
		op_vector_push(&kernel->core, (struct core_symbol){ offset, kernel->names.size });
		op_buffer_string(&kernel->names, line->is_code ? line->name : "");
		if (kernel->names.failed)
			op_out_of_memory();
	}
	return !op_equal(line->name, "_etext");
}

// Reads on until a symbol lies past the offset.
static void load_core(struct op_kernel *kernel, uint64_t offset)
{
	if (!kernel->core_complete && !kernel->reader.file) {
		op_auto(op_error) struct op_error *error =
			op_kallsyms_open(&kernel->reader, kernel->root);

		if (error)
			return;
	}
	while (!kernel->core_complete &&
	       (!kernel->core.count || op_vector_last(&kernel->core).offset <= offset)) {
		struct op_kallsyms_line line;

		if (!op_kallsyms_next(&kernel->reader, &line) || !add_core_symbol(kernel, &line)) {
			kernel->core_complete = true;
			op_kallsyms_cleanup(&kernel->reader);
		}
	}
}

static uint64_t text_end(struct op_kernel *kernel)
{
	if (!kernel->text_end) {
		pthread_mutex_lock(&kernel->core_lock);
		load_core(kernel, UINT64_MAX);
		kernel->text_end = kernel->text_start +
				   (kernel->core.count ? op_vector_last(&kernel->core).offset : 0);
		pthread_mutex_unlock(&kernel->core_lock);
	}
	return kernel->text_end;
}

static bool is_core(struct op_kernel *kernel, uint64_t address)
{
	return address >= kernel->text_start && address < text_end(kernel);
}

void op_kernel_identify(struct op_kernel *kernel, struct op_image_info *image)
{
	image->build_id = op_notes_build_id(op_buffer_bytes(&kernel->notes), 4);
	image->start = kernel->text_start;
	image->end = text_end(kernel);
}

struct op_bytes op_kernel_module_build_id(const struct op_kernel *kernel, const char *module)
{
	op_auto_free char *path = op_format("sys/module/%s/notes/.note.gnu.build-id", module);
	op_auto(op_buffer) struct op_buffer notes = { 0 };

	op_error_free(op_read_file(kernel->root, path, OP_ELF_NOTES_LIMIT, &notes));
	struct op_bytes id = op_notes_build_id(op_buffer_bytes(&notes), 4);
	return (struct op_bytes){ op_memdup(id.data, id.size), id.size };
}

const char *op_kernel_module_at(struct op_kernel *kernel, uint64_t address)
{
	if (is_core(kernel, address))
		return NULL;
	pthread_mutex_lock(&kernel->modules_lock);
	const struct op_range *range = op_modules_find(&kernel->modules, address);
	const struct op_module_symbol *symbol = range ? op_module_symbol_of(range) : NULL;
	const char *module = symbol && !symbol->removed ? symbol->module : NULL;
	pthread_mutex_unlock(&kernel->modules_lock);
	return module;
}

static int compare_to_core_symbol(const void *key, const void *item)
{
	uint64_t offset = *(const uint64_t *)key;
	const struct core_symbol *symbol = item;

	return offset < symbol[0].offset ? -1 : offset >= symbol[1].offset;
}

static bool find_in_core(struct op_kernel *kernel, uint64_t offset, struct op_kernel_symbol *symbol)
{
	load_core(kernel, offset);
	if (!kernel->core.count)
		return false;
	const struct core_symbol *found =
		bsearch(&offset, kernel->core.items, kernel->core.count - 1, sizeof(*found),
			compare_to_core_symbol);
	if (!found)
		return false;
	symbol->address = kernel->text_start + found->offset;
	symbol->size = found[1].offset - found->offset;
	snprintf(symbol->name, sizeof(symbol->name), "%s",
		 (char *)kernel->names.data + found->name);
	return symbol->name[0];
}

static bool find_in_modules(struct op_kernel *kernel, uint64_t address,
			    struct op_kernel_symbol *symbol)
{
	const struct op_range *range = op_modules_find(&kernel->modules, address);

	if (!range)
		return false;
	symbol->address = range->start;
	symbol->size = range->end - range->start;
	snprintf(symbol->name, sizeof(symbol->name), "%s", op_module_symbol_of(range)->name);
	return true;
}

bool op_kernel_find(struct op_kernel *kernel, uint64_t address, struct op_kernel_symbol *symbol)
{
	bool core = is_core(kernel, address);
	pthread_mutex_t *lock = core ? &kernel->core_lock : &kernel->modules_lock;

	pthread_mutex_lock(lock);
	bool found = core ? find_in_core(kernel, address - kernel->text_start, symbol) :
			    find_in_modules(kernel, address, symbol);
	pthread_mutex_unlock(lock);
	return found;
}

void op_kernel_add_symbol(struct op_kernel *kernel, uint64_t address, uint64_t size,
			  const char *name, const char *module)
{
	pthread_mutex_lock(&kernel->modules_lock);
	op_modules_add(&kernel->modules, address, size, name, module);
	pthread_mutex_unlock(&kernel->modules_lock);
}

void op_kernel_remove_symbol(struct op_kernel *kernel, uint64_t address)
{
	pthread_mutex_lock(&kernel->modules_lock);
	op_modules_remove(&kernel->modules, address);
	pthread_mutex_unlock(&kernel->modules_lock);
}

struct op_error *op_vmlinux_open(const char *path, const struct op_image_info *image,
				 struct op_elf **elf, uint64_t *shift)
{
	op_auto(op_elf) struct op_elf *opened = NULL;
	uint64_t start;

	OP_TRY(op_error_remedy(op_elf_open(path, &opened), "give an uncompressed vmlinux file"));
	if (image->build_id.size && !op_elf_has_build_id(opened, image->build_id))
		return op_error_new(
			"%s is not the profiled kernel (its build-id differs); give that "
			"kernel's vmlinux, or none to use /proc/kallsyms",
			path);
	if (!op_elf_find_export(opened, "_stext", &start))
		return op_error_new("%s has no symbol _stext; give a vmlinux that is not stripped",
				    path);
	// Without a recorded start, addresses are the file's own.
	*shift = image->start ? image->start - start : 0;
	*elf = op_take(&opened);
	return NULL;
}
