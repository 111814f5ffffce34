#include "pp/annotate/source_search.h"

#include <errno.h>

#include "libop/base/clock.h"
#include "libop/base/file.h"
#include "libop/base/intern.h"
#include "libop/base/text.h"
#include "pp/annotate/java_package.h"
#include "pp/annotate/source_archive.h"
#include "pp/annotate/source_lines.h"

// A walk ends after this many entries, so that a report in "/" does not read the whole disk.
enum { SEARCH_DIR_WALK_LIMIT = 1000000, CURRENT_DIR_WALK_LIMIT = 20000 };

// A directory, and once it has been walked, the JVM sources below it.
struct root {
	const char *path;
	size_t walk_limit;
	bool walked;
	struct op_intern names;
	OP_VECTOR(op_strings) paths; // by the id of their last component, shallowest first
	op_strings archives; // source jars below it, or the root itself
};

struct op_source_search {
	OP_VECTOR(struct root) roots; // the last is the current directory
	const struct op_source_places *places;
	void (*warn)(struct op_error *warning);
	struct op_intern archive_paths;
	OP_VECTOR(struct op_source_archive *) archives; // by id - 1; NULL if unreadable
};

void op_source_text_cleanup(struct op_source_text *text)
{
	free(op_take(&text->path));
	free(op_take(&text->doubt));
	op_buffer_cleanup(&text->contents);
}

static void add_root(struct op_source_search *search, const char *path)
{
	struct root root = { .path = path, .walk_limit = SEARCH_DIR_WALK_LIMIT };
	struct stat status;

	if (stat(path, &status)) {
		search->warn(op_error_sys(errno, "cannot look for sources in %s", path));
		return;
	}
	if (!S_ISDIR(status.st_mode))
		op_vector_push(&root.archives, op_strdup(path));
	op_vector_push(&search->roots, root);
}

struct op_source_search *op_source_search_new(const struct op_source_places *places,
					      void (*warn)(struct op_error *warning))
{
	struct op_source_search *search = op_new(struct op_source_search);

	search->places = places;
	search->warn = warn;
	op_vector_each(path, &places->roots)
		add_root(search, *path);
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
		op_strings_cleanup(&root->archives);
	}
	op_vector_each(archive, &search->archives)
		op_source_archive_cleanup(archive);
	op_vector_cleanup(&search->archives);
	op_intern_cleanup(&search->archive_paths);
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
		error = op_read_stream(fd, path, OP_SOURCE_SIZE_LIMIT, &text->contents);
	if (error)
		return false;
	free(text->path);
	text->path = op_strdup(path);
	text->archived = false;
	op_source_decode(&text->contents);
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
	} else if (op_has_suffix(name, "-sources.jar") || op_has_suffix(name, "-src.jar") ||
		   op_has_suffix(name, "src.zip")) {
		op_vector_push(&root->archives, op_take(&path));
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

static void note_rival(struct op_source_text *rival, const char *name, struct op_source_text *text)
{
	if (!op_equal(op_buffer_as_text(&rival->contents), op_buffer_as_text(&text->contents)))
		text->doubt = op_format("%s could also be %s", name, rival->path);
}

static void check_rival(const char *path, const char *name, struct op_source_text *text)
{
	op_auto(op_source_text) struct op_source_text rival = { 0 };

	if (read_source(path, &rival) && fits(&rival, name))
		note_rival(&rival, name, text);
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

static bool find_in_archive(struct op_source_search *search, const char *path, const char *name,
			    struct op_source_text *text)
{
	uint32_t id = op_intern_add(&search->archive_paths, path, strlen(path));

	if (id > search->archives.count) {
		struct op_source_archive *archive = NULL;
		struct op_error *error = op_source_archive_open(path, &archive);

		if (error)
			search->warn(error);
		op_vector_push(&search->archives, archive);
	}
	return search->archives.items[id - 1] &&
	       op_source_archive_find(search->archives.items[id - 1], name, search->warn, text);
}

// Two versions of a library may lie side by side, as in a Maven repository.
static bool find_in_archives(struct op_source_search *search, const struct root *root,
			     const char *name, struct op_source_text *text)
{
	bool found = false;

	op_vector_each(path, &root->archives) {
		op_auto(op_source_text) struct op_source_text rival = { 0 };

		if (!found)
			found = find_in_archive(search, *path, name, text);
		else if (!text->doubt && find_in_archive(search, *path, name, &rival))
			note_rival(&rival, name, text);
	}
	return found;
}

static bool find_jvm_source(struct op_source_search *search, const char *name,
			    const char *jdk_sources, struct op_source_text *text)
{
	op_vector_each(root, &search->roots) {
		if (root == &op_vector_last(&search->roots) && *jdk_sources &&
		    find_in_archive(search, jdk_sources, name, text))
			return true;
		if (find_by_package(root, name, text) || find_in_archives(search, root, name, text))
			return true;
	}
	return false;
}

// What follows the first base directory that holds the file, else all of its name.
static const char *without_base(const struct op_source_search *search, const char *name)
{
	op_vector_each(base, &search->places->bases) {
		const char *rest = op_after_prefix(name, *base);

		if (rest && (*rest == '/' || op_has_suffix(*base, "/")))
			return rest + (*rest == '/');
	}
	return name + (*name == '/');
}

bool op_source_find(struct op_source_search *search, const char *name, const char *jdk_sources,
		    struct op_source_text *text)
{
	if (*name != '/' && is_jvm_source(name))
		return find_jvm_source(search, name, jdk_sources, text);
	for (size_t i = 0; i + 1 < search->roots.count; i++) {
		if (read_below(&search->roots.items[i], without_base(search, name), text))
			return true;
	}

	op_auto_free char *rooted = search->places->system_root && *name == '/' ?
					    op_format("%s%s", search->places->system_root, name) :
					    NULL;

	return (rooted && read_source(rooted, text)) || read_source(name, text) ||
	       find_moved(search, name, text);
}
