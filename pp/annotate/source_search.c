#include "pp/annotate/source_search.h"

#include "libop/base/clock.h"
#include "libop/base/file.h"
#include "libop/base/intern.h"
#include "libop/base/text.h"
#include "pp/annotate/java_package.h"

enum { SOURCE_SIZE_LIMIT = 256 << 20 };

// A walk ends after this many entries, so that a report in "/" does not read the whole disk.
enum { SEARCH_DIR_WALK_LIMIT = 1000000, CURRENT_DIR_WALK_LIMIT = 20000 };

// A directory, and once it has been walked, the JVM sources below it.
struct root {
	const char *path;
	size_t walk_limit;
	bool walked;
	struct op_intern names;
	OP_VECTOR(op_strings) paths; // by the id of their last component, shallowest first
};

struct op_source_search {
	OP_VECTOR(struct root) roots; // the last is the current directory
};

void op_source_text_cleanup(struct op_source_text *text)
{
	free(op_take(&text->path));
	free(op_take(&text->doubt));
	op_buffer_cleanup(&text->contents);
}

struct op_source_search *op_source_search_new(const op_strings *directories)
{
	struct op_source_search *search = op_new(struct op_source_search);

	op_vector_each(directory, directories)
		op_vector_push(
			&search->roots,
			(struct root){ .path = *directory, .walk_limit = SEARCH_DIR_WALK_LIMIT });
	op_vector_push(&search->roots,
		       (struct root){ .path = ".", .walk_limit = CURRENT_DIR_WALK_LIMIT });
	return search;
}

void op_source_search_free(struct op_source_search *search)
{
	op_vector_each(root, &search->roots) {
		op_vector_each(paths, &root->paths)
			op_strings_cleanup(paths);
		op_vector_cleanup(&root->paths);
		op_intern_cleanup(&root->names);
	}
	op_vector_cleanup(&search->roots);
	free(search);
}

static bool is_jvm_source(const char *name)
{
	return op_has_suffix(name, ".java") || op_has_suffix(name, ".kt") ||
	       op_has_suffix(name, ".scala") || op_has_suffix(name, ".groovy");
}

static bool read_source(const char *path, struct op_source_text *text)
{
	op_auto_close int fd = -1;
	struct stat status;
	op_auto(op_error) struct op_error *error = op_open_regular(AT_FDCWD, path, 0, &fd, &status);

	if (!error)
		error = op_read_stream(fd, path, SOURCE_SIZE_LIMIT, &text->contents);
	if (error)
		return false;
	free(text->path);
	text->path = op_strdup(path);
	text->modified = op_from_timespec(status.st_mtim);
	return true;
}

static bool read_below(const struct root *root, const char *name, struct op_source_text *text)
{
	op_auto_free char *path = op_format("%s/%s", root->path, name);

	return read_source(path, text);
}

// Hidden directories and links to directories are not entered.
static void visit(struct root *root, const char *directory, const char *name, op_strings *queue)
{
	op_auto_free char *path = op_format("%s/%s", directory, name);
	struct stat status;

	if (is_jvm_source(name)) {
		uint32_t id = op_intern_add(&root->names, name, strlen(name));

		op_vector_extend(&root->paths, id + 1);
		op_vector_push(&root->paths.items[id], op_take(&path));
	} else if (*name != '.' && !lstat(path, &status) && S_ISDIR(status.st_mode)) {
		op_vector_push(queue, op_take(&path));
	}
}

static void walk(struct root *root)
{
	op_auto(op_strings) op_strings queue = { 0 };
	size_t seen = 0;

	root->walked = true;
	op_vector_extend(&root->paths, 1);
	op_vector_push(&queue, op_strdup(root->path));
	for (size_t i = 0; i < queue.count && seen < root->walk_limit; i++) {
		op_auto(op_strings) op_strings names = { 0 };

		op_error_free(op_list_directory(AT_FDCWD, queue.items[i], &names));
		op_vector_each(name, &names)
			visit(root, queue.items[i], *name, &queue);
		seen += names.count;
	}
}

static bool fits(const struct op_source_text *text, const char *name)
{
	return op_java_package_matches(op_buffer_bytes(&text->contents), name);
}

static void check_rival(const char *path, const char *name, struct op_source_text *text)
{
	op_auto(op_source_text) struct op_source_text rival = { 0 };

	if (read_source(path, &rival) && fits(&rival, name) &&
	    !op_equal(op_buffer_as_text(&rival.contents), op_buffer_as_text(&text->contents)))
		text->doubt = op_format("%s could also be %s", name, path);
}

static bool find_by_package(struct root *root, const char *name, struct op_source_text *text)
{
	const char *base = op_basename(name);
	bool found = false;

	// The right folder is proof enough, unless there is no folder to go by.
	if (read_below(root, name, text) && (base != name || fits(text, name)))
		return true;
	if (!root->walked)
		walk(root);

	uint32_t id = op_intern_find(&root->names, base, strlen(base));

	op_vector_each(path, &root->paths.items[id]) {
		if (!found)
			found = read_source(*path, text) && fits(text, name);
		else if (!text->doubt)
			check_rival(*path, name, text);
	}
	return found;
}

// A tree that has moved is found by the longest tail of the path that exists below a search
// directory.
static bool find_moved(struct op_source_search *search, const char *name,
		       struct op_source_text *text)
{
	for (const char *tail = strchr(name, '/'); tail; tail = strchr(tail + 1, '/')) {
		for (size_t i = 0; i + 1 < search->roots.count; i++) {
			if (!read_below(&search->roots.items[i], tail + 1, text))
				continue;
			if (tail != name)
				text->doubt = op_format("only its end matches %s", name);
			return true;
		}
	}
	return false;
}

bool op_source_find(struct op_source_search *search, const char *name, struct op_source_text *text)
{
	if (*name == '/')
		return read_source(name, text) || find_moved(search, name, text);
	op_vector_each(root, &search->roots) {
		if (is_jvm_source(name) ? find_by_package(root, name, text) :
					  read_below(root, name, text))
			return true;
	}
	return !is_jvm_source(name) && find_moved(search, name, text);
}
