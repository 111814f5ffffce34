#include "pp/annotate/sources.h"

#include "libop/base/file.h"
#include "libop/base/intern.h"
#include "libop/base/text.h"

enum { MISSING_NAMES_SHOWN = 10 };

// What has been found out about an image.
struct origin {
	bool checked;
	bool differs;
	char *jdk_sources;
};

struct op_sources {
	const struct op_annotation *annotation;
	struct op_source_search *search;
	struct origin *origins; // by image
	struct op_intern keys;
	OP_VECTOR(struct op_source *) known; // by the key's id - 1
	struct op_intern missing;
};

struct op_sources *op_sources_new(const struct op_annotation *annotation,
				  const struct op_source_places *places)
{
	struct op_sources *sources = op_new(struct op_sources);

	sources->annotation = annotation;
	sources->search = op_source_search_new(places, annotation->warn);
	sources->origins = op_alloc(annotation->profile->images.count, sizeof(struct origin));
	return sources;
}

void op_sources_free(struct op_sources *sources)
{
	op_vector_each(source, &sources->known) {
		op_source_text_cleanup(&(*source)->text);
		op_vector_cleanup(&(*source)->lines);
		free(*source);
	}
	op_each_id(image, &sources->annotation->profile->images)
		free(sources->origins[image].jdk_sources);
	op_vector_cleanup(&sources->known);
	op_intern_cleanup(&sources->keys);
	op_intern_cleanup(&sources->missing);
	op_source_search_cleanup(&sources->search);
	free(sources->origins);
	free(sources);
}

// The src.zip of the JDK whose launcher this is, unless that JDK has been replaced since.
static char *find_jdk_sources(const struct op_annotation *annotation, uint32_t launcher)
{
	// From JDK 9, then JDK 8, then the JRE inside JDK 8.
	static const char *const places[] = { "../lib/src.zip", "../src.zip", "../../src.zip" };
	op_auto(op_elf) struct op_elf *elf = NULL;
	op_auto(op_error) struct op_error *error = op_locate_image(
		&annotation->profile->images.items[launcher].info, &annotation->search, &elf, NULL);

	for (size_t i = 0; !error && i < OP_LENGTH(places); i++) {
		const char *program = op_elf_name(elf);
		op_auto_free char *path = op_format("%.*s%s", (int)(op_basename(program) - program),
						    program, places[i]);
		char *real = realpath(path, NULL);

		if (real)
			return real;
	}
	return NULL;
}

static const struct origin *origin_of(struct op_sources *sources, uint32_t id)
{
	const struct op_profile *profile = sources->annotation->profile;
	const struct op_profile_image *image = &profile->images.items[id];
	struct origin *origin = &sources->origins[id];

	if (origin->checked)
		return origin;
	origin->checked = true;
	if (image->process) {
		uint32_t launcher = profile->processes.items[image->process].info.executable;

		origin->jdk_sources =
			launcher ? find_jdk_sources(sources->annotation, launcher) : NULL;
	} else if (image->info.kind == OP_IMAGE_FILE) {
		op_auto(op_elf) struct op_elf *elf = NULL;
		struct op_error *error =
			op_locate_image(&image->info, &sources->annotation->search, &elf, NULL);

		origin->differs = error;
		if (error)
			sources->annotation->warn(op_error_remedy(
				error, "only sources that are older than it was are shown"));
	}
	return origin;
}

static const char *jdk_sources_of(struct op_sources *sources, uint32_t image)
{
	return origin_of(sources, image)->jdk_sources ?: "";
}

// Warns if the text may not be what was compiled, and refuses it if it very likely is not.
static bool is_trusted(struct op_sources *sources, const struct op_source_request *request,
		       const struct op_source *source)
{
	const struct op_profile *profile = sources->annotation->profile;
	void (*warn)(struct op_error *) = sources->annotation->warn;
	const struct op_source_text *text = &source->text;
	const char *jdk = jdk_sources_of(sources, request->images[0]);
	bool newer = false;
	bool rebuilt = false;
	bool other_jdk = false;

	for (size_t i = 0; i < request->image_count; i++) {
		uint32_t image = request->images[i];
		uint64_t built = profile->images.items[image].info.modified;
		uint64_t limit = built ? built : profile->recording.start;
		bool edited = limit && text->modified > limit;

		newer |= edited;
		rebuilt |= origin_of(sources, image)->differs && edited;
		other_jdk |= !op_equal(jdk, jdk_sources_of(sources, image));
	}
	if (rebuilt || (newer && request->last_line > source->lines.count)) {
		warn(op_error_new(
			"%s has changed since it was profiled, so its text is left out; record again",
			text->path));
		return false;
	}
	if (newer)
		warn(op_error_new(
			"%s is newer than the code that was profiled, so its lines may have moved",
			text->path));
	if (other_jdk && *jdk && op_after_prefix(text->path, jdk))
		warn(op_error_new("using %s, though other JDKs ran that class too; "
				  "select one process with tgid:",
				  text->path));
	if (text->doubt)
		warn(op_error_new("using %s, though %s", text->path, text->doubt));
	return true;
}

const struct op_source *op_sources_get(struct op_sources *sources,
				       const struct op_source_request *request)
{
	const char *jdk = jdk_sources_of(sources, request->images[0]);
	uint64_t built =
		sources->annotation->profile->images.items[request->images[0]].info.modified;
	op_auto_free char *key =
		op_format("%s\n%s\n%llu", request->name, jdk, (unsigned long long)built);
	uint32_t id = op_intern_add(&sources->keys, key, strlen(key));

	if (id <= sources->known.count)
		return sources->known.items[id - 1];

	struct op_source *source = op_new(struct op_source);

	op_vector_push(&sources->known, source);
	if (!op_source_find(sources->search, request->name, jdk, &source->text)) {
		op_source_text_cleanup(&source->text);
		// Classes that a JVM generates name a file that never existed, with no suffix.
		if (*request->name == '/' || strchr(op_basename(request->name), '.'))
			op_intern_string(&sources->missing, request->name);
		return source;
	}
	op_source_split(op_buffer_bytes(&source->text.contents), request->name, &source->lines);
	if (!is_trusted(sources, request, source))
		op_vector_cleanup(&source->lines);
	return source;
}

void op_sources_warn_of_missing(struct op_sources *sources)
{
	op_auto(op_buffer) struct op_buffer names = { 0 };
	size_t count = op_intern_count(&sources->missing);

	for (uint32_t id = 1; id <= OP_MIN(count, MISSING_NAMES_SHOWN); id++)
		op_buffer_printf(&names, "%s%s", id > 1 ? ", " : "",
				 (const char *)op_intern_get(&sources->missing, id));
	if (count > MISSING_NAMES_SHOWN)
		op_buffer_printf(&names, " and %zu more", count - MISSING_NAMES_SHOWN);
	if (count)
		sources->annotation->warn(op_error_new(
			"source not found: %s; name the directories or jars that hold it with "
			"--search-dirs",
			op_buffer_as_text(&names)));
}
