#include "pp/sum/sum.h"

#include <pthread.h>
#include <sched.h>

#include "libop/base/activity.h"
#include "pp/model/build.h"
#include "pp/model/late_names.h"
#include "pp/model/normalize.h"

enum { THREAD_LIMIT = 4 }; // each holds one input in memory

struct job {
	const struct op_sum_request *request;
	OP_VECTOR(struct op_input) inputs;
	struct op_totals totals;
	struct op_merge *merge;
	bool surveying; // this pass only finds the totals
	struct op_activity *activity;

	pthread_mutex_t lock;
	pthread_cond_t advanced;
	size_t next; // to load
	size_t turn; // to add: inputs go in order, so that the output is always the same
	struct op_error *error;
};

static void job_cleanup(struct job *job)
{
	op_vector_each(input, &job->inputs)
		op_input_cleanup(input);
	op_vector_cleanup(&job->inputs);
	op_totals_cleanup(&job->totals);
	op_merge_cleanup(&job->merge);
}

struct op_error *op_weights_check(const struct op_fraction *weights, size_t count)
{
	bool any = false;

	for (size_t i = 0; i < count; i++) {
		if (!weights[i].denominator)
			return op_error_new("weight %zu divides by zero", i + 1);
		any |= weights[i].numerator > 0;
	}
	return any ? NULL : op_error_new("the weights add up to zero; make at least one positive");
}

// Appends digits to `value`, and gives ten to the power of their number. Both stop at the largest.
static uint64_t read_digits(const char **text, uint64_t *value)
{
	uint64_t scale = 1;

	for (; **text >= '0' && **text <= '9'; ++*text) {
		*value = op_weight_times(*value, 10);
		op_weight_add(value, **text - '0');
		scale = op_weight_times(scale, 10);
	}
	return scale;
}

struct op_error *op_weight_parse(const char *text, struct op_fraction *weight)
{
	const char *at = text + strspn(text, " ");

	if (*at == '-')
		return op_error_new(
			"the weight '%s' is negative; to compare profiles, use 'opsession diff'",
			text);
	*weight = (struct op_fraction){ 0, 1 };
	bool digits = read_digits(&at, &weight->numerator) > 1;
	if (*at == '.') {
		at++;
		weight->denominator = read_digits(&at, &weight->numerator);
		digits |= weight->denominator > 1;
	} else if (*at == '/') {
		at++;
		weight->denominator = 0;
		digits &= read_digits(&at, &weight->denominator) > 1;
	}
	if (!digits || at[strspn(at, " ")])
		return op_error_new("'%s' is not a weight; write it like 3, 0.25 or 1/3", text);
	if (weight->numerator == UINT64_MAX || weight->denominator == UINT64_MAX)
		return op_error_new("the weight '%s' has too many digits; use at most 19", text);
	return NULL;
}

static struct op_error *add(struct job *job, size_t index, struct op_profile *profile)
{
	const struct op_sum_request *request = job->request;
	struct op_fraction weight =
		request->weights ? request->weights[index] : (struct op_fraction){ 1, 1 };

	if (!weight.numerator)
		return NULL;
	if (job->surveying) {
		op_totals_add(&job->totals, profile);
		return profile->samples.count ?
			       NULL :
			       op_error_new("it has no samples to normalize; leave it out");
	}
	if (request->normalize)
		op_totals_normalize(&job->totals, profile);
	return op_merge_add(job->merge, profile, weight);
}

static bool take_input(struct job *job, size_t *index)
{
	pthread_mutex_lock(&job->lock);
	bool taken = !job->error && job->next < job->inputs.count;
	if (taken)
		*index = job->next++;
	pthread_mutex_unlock(&job->lock);
	return taken;
}

static void *work(void *context)
{
	struct job *job = context;
	struct op_load_options options = { .detail = job->surveying ? 0 : OP_SUM_DETAIL,
					   .late_names = op_late_names_new() };

	for (size_t index; take_input(job, &index);) {
		op_auto(op_profile) struct op_profile *profile = NULL;
		op_auto(op_error) struct op_error *error =
			op_input_load(&job->inputs.items[index], options, &profile);

		pthread_mutex_lock(&job->lock);
		while (job->turn != index)
			pthread_cond_wait(&job->advanced, &job->lock);
		bool failed = job->error;
		pthread_mutex_unlock(&job->lock);
		if (!failed && !error)
			error = op_error_context(add(job, index, profile), "%s",
						 job->request->words[index]);
		pthread_mutex_lock(&job->lock);
		if (!failed)
			job->error = op_take(&error);
		op_activity_reach(job->activity, ++job->turn);
		pthread_cond_broadcast(&job->advanced);
		pthread_mutex_unlock(&job->lock);
	}
	op_late_names_free(options.late_names);
	return NULL;
}

static struct op_error *run_pass(struct job *job, bool surveying)
{
	pthread_t threads[THREAD_LIMIT];
	size_t started = 0;
	cpu_set_t cpus;
	size_t wanted = sched_getaffinity(0, sizeof(cpus), &cpus) ? THREAD_LIMIT : CPU_COUNT(&cpus);

	wanted = OP_MIN(OP_MIN(wanted, (size_t)THREAD_LIMIT), job->inputs.count);
	op_auto(op_activity) struct op_activity pass = { .what = surveying ? "finding the totals" :
									     "merging",
							 .total = job->inputs.count };
	op_activity_begin(&pass);
	job->activity = &pass;
	job->surveying = surveying;
	job->next = job->turn = 0;
	while (started + 1 < wanted && !pthread_create(&threads[started], NULL, work, job))
		started++;
	work(job);
	while (started)
		pthread_join(threads[--started], NULL);
	job->activity = NULL;
	return op_take(&job->error);
}

struct op_error *op_sum_sessions(const struct op_sum_request *request, struct op_profile **sum)
{
	op_auto(job) struct job job = { .request = request,
					.merge = op_merge_new(),
					.lock = PTHREAD_MUTEX_INITIALIZER,
					.advanced = PTHREAD_COND_INITIALIZER };

	if (!request->count)
		return op_error_new("there is nothing to merge; give at least one input");
	if (request->weights)
		OP_TRY(op_weights_check(request->weights, request->count));
	op_vector_extend(&job.inputs, request->count);
	for (size_t i = 0; i < request->count; i++)
		OP_TRY(op_input_resolve(&job.inputs.items[i], request->words[i],
					request->session_dir));
	if (request->normalize)
		OP_TRY(run_pass(&job, true));
	OP_TRY(run_pass(&job, false));
	*sum = op_merge_result(job.merge);
	return NULL;
}
