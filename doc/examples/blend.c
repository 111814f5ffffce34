// Blends two profiles, one part to three, and counts the samples in a function and its callees.
//
//   cc blend.c $(pkg-config --cflags --libs opscope) -o blend
//   ./blend FIRST SECOND OUTPUT FUNCTION
#include <opscope.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static void check(struct opscope_error *error)
{
	if (!error)
		return;
	fprintf(stderr, "blend: %s\n", opscope_error_message(error));
	opscope_error_free(error);
	exit(EXIT_FAILURE);
}

struct tally {
	const char *function;
	double samples;
};

static int add(const struct opscope_sample *sample, void *context)
{
	struct tally *tally = context;
	const struct opscope_frame *frame = sample->leaf;

	while (frame && strcmp(frame->function, tally->function) != 0)
		frame = frame->caller;
	if (frame)
		tally->samples += (double)sample->count / (double)sample->denominator;
	return 0;
}

int main(int argc, char **argv)
{
	struct opscope_weight quarter = { 1, 4 }, rest = { 3, 4 };
	struct opscope_profile *profiles[3];

	if (argc != 5) {
		fputs("usage: blend FIRST SECOND OUTPUT FUNCTION\n", stderr);
		return EXIT_FAILURE;
	}
	check(opscope_read(argv[1], NULL, &profiles[0]));
	check(opscope_read(argv[2], NULL, &profiles[1]));
	check(opscope_merge(profiles[0], quarter, profiles[1], rest, &profiles[2]));
	check(opscope_write(profiles[2], argv[3]));
	for (int i = 0; i < 3; i++) {
		struct tally tally = { argv[4], 0 };

		opscope_walk(profiles[i], add, &tally);
		printf("%.2f samples in %s\n", tally.samples, argv[i + 1]);
		opscope_free(profiles[i]);
	}
	return EXIT_SUCCESS;
}
