#include "pp/model/profile.h"

#include "libop/base/text.h"
#include "libop/image/demangle.h"
#include "pp/model/build.h"

const char *op_profile_property(const struct op_profile *profile, const char *key)
{
	op_vector_each(property, &profile->recording.properties)
		if (op_equal(property->key, key))
			return property->value;
	return "";
}

bool op_profile_separates(const struct op_profile *profile, const char *axis)
{
	op_auto(op_strings) op_strings axes = { 0 };

	op_split_list(op_profile_property(profile, OP_PROPERTY_SEPARATE), &axes);
	op_vector_each(listed, &axes)
		if (op_equal(*listed, axis))
			return true;
	return false;
}

static uint64_t rounded_quotient(unsigned __int128 dividend, unsigned __int128 divisor)
{
	if (!divisor)
		return 0;
	unsigned __int128 rest = dividend % divisor;
	return dividend / divisor + (rest >= divisor - rest);
}

uint64_t op_profile_period(const struct op_profile *profile, uint32_t event)
{
	const struct op_profile_event *whole = &profile->events.items[event];

	return whole->info.period ? whole->info.period :
				    rounded_quotient(whole->weight, whole->count);
}

double op_profile_magnification(const struct op_profile *profile)
{
	return profile->recording.magnification > 0 ? profile->recording.magnification : 1;
}

uint64_t op_profile_sample_count(const struct op_profile *profile)
{
	uint64_t count = 0;

	op_vector_each(event, &profile->events)
		if (!(event->info.flags & OP_EVENT_TRACED))
			op_weight_add(&count, event->count);
	return rounded_quotient(count, profile->denominator);
}

uint64_t op_profile_amount(const struct op_profile *profile, uint32_t event, uint64_t weight)
{
	const struct op_profile_event *whole = &profile->events.items[event];
	unsigned __int128 denominator = profile->denominator;

	if (!(whole->info.flags & OP_EVENT_SAMPLED))
		return rounded_quotient(weight, denominator);
	if (whole->info.period)
		return rounded_quotient(weight, denominator * whole->info.period);
	return rounded_quotient((unsigned __int128)weight * whole->count,
				denominator * whole->weight);
}

char *op_function_name(const struct op_profile *profile, uint32_t function)
{
	const struct op_profile_function *named = &profile->functions.items[function];

	return named->naming == OP_NAMED ? op_demangle(named->name, profile->demangling) :
					   op_strdup(named->name);
}

const char *op_application_name(const struct op_profile *profile, uint32_t process, bool full_path)
{
	const struct op_process_info *info = &profile->processes.items[process].info;
	const struct op_profile_image *executable = &profile->images.items[info->executable];

	if (info->executable)
		return full_path ? executable->name : executable->short_name;
	return *info->comm ? info->comm : op_marker_name(OP_MARKER_UNKNOWN);
}

void op_first_symbols(const struct op_profile *profile, op_u32_vector *symbols)
{
	op_vector_extend(symbols, profile->functions.count);
	op_each_id(id, &profile->symbols) {
		const struct op_profile_symbol *symbol = &profile->symbols.items[id];
		uint32_t *first = &symbols->items[symbol->function];

		if (!*first || symbol->address < profile->symbols.items[*first].address)
			*first = id;
	}
}

void op_profile_warn(struct op_profile *profile, struct op_error *problem)
{
	if (problem)
		op_vector_push(&profile->warnings, op_strdup(problem->message));
	op_error_free(problem);
}
