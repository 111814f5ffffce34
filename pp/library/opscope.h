/* libopscope: read, walk, merge and write opscope's profiles. See libopscope(3).
 *
 * A function that can fail returns NULL, or an error that the caller frees. Profiles never change,
 * so threads may share them. Running out of memory aborts. */
#ifndef OPSCOPE_H
#define OPSCOPE_H

#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif
#pragma GCC visibility push(default)

struct opscope_error;
struct opscope_profile;

/* The cause and, where there is one, the remedy. It lasts as long as the error. */
const char *opscope_error_message(const struct opscope_error *error);
/* An errno value, or 0. */
int opscope_error_code(const struct opscope_error *error);
void opscope_error_free(struct opscope_error *error);

enum { OPSCOPE_NORMALIZE = 1 };

/* Zero it, then set `size`. A NULL pointer to it means the defaults. */
struct opscope_options {
	size_t size; /* sizeof(struct opscope_options) */
	const char *session_dir; /* where sessions' names are looked up; NULL for the default */
	uint64_t flags; /* OPSCOPE_NORMALIZE gives each input of a merge the same total first */
};

/* `input` is a session directory, a session's own directory, or a session's name. */
struct opscope_error *opscope_read(const char *input, const struct opscope_options *options,
				   struct opscope_profile **profile);
/* Makes a session directory, whole or not at all. It must be missing or empty. */
struct opscope_error *opscope_write(const struct opscope_profile *profile, const char *directory);
void opscope_free(struct opscope_profile *profile);

/* What was damaged and left out, from index 0. NULL past the last. */
const char *opscope_warning(const struct opscope_profile *profile, size_t index);

struct opscope_weight {
	uint64_t numerator;
	uint64_t denominator;
};

/* Gives the exact weighted sum as a new profile. */
struct opscope_error *opscope_merge(const struct opscope_profile *first,
				    struct opscope_weight first_weight,
				    const struct opscope_profile *second,
				    struct opscope_weight second_weight,
				    struct opscope_profile **sum);
/* The same for `count` inputs on disk, of which only a few are in memory at once. `weights` has one
 * for each, or is NULL. It may use threads, which end before it returns. */
struct opscope_error *opscope_merge_inputs(const char *const *inputs,
					   const struct opscope_weight *weights, size_t count,
					   const struct opscope_options *options,
					   struct opscope_profile **sum);

/* The library makes the two structures below, and later versions may add fields at their ends.
 * No string is NULL: what is unknown is "" or 0. */
struct opscope_frame {
	const struct opscope_frame *caller; /* or NULL */
	const char *function; /* demangled */
	const char *image;
	const char *file;
	uint32_t line;
	int inlined; /* into its caller */
};

struct opscope_sample {
	const struct opscope_frame *leaf;
	const char *event;
	const char *unit; /* of the weight: "count", "nanoseconds" or "bytes" */
	uint64_t weight; /* times the denominator */
	uint64_t count; /* of observations, times the denominator */
	uint64_t denominator; /* the same throughout a profile */
	const char *application;
	const char *thread; /* its name */
	uint32_t pid;
	uint32_t tid;
};

/* Calls `visit` for each sample, which is valid during that call. Several may have equal frames.
 * It stops at the first result that is not 0, and returns that. */
int opscope_walk(const struct opscope_profile *profile,
		 int (*visit)(const struct opscope_sample *sample, void *context), void *context);

#pragma GCC visibility pop
#ifdef __cplusplus
}
#endif
#endif
