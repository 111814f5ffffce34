#include "pp/model/function_names.h"

#include "libop/image/demangle.h"

const char *op_function_names_get(struct op_function_names *names, uint32_t function,
				  enum op_name_form form)
{
	const struct op_profile_function *named = &names->profile->functions.items[function];

	op_vector_extend(&names->known, names->profile->functions.count * OP_NAME_FORMS);
	char **name = &names->known.items[(size_t)function * OP_NAME_FORMS + form];
	if (!*name)
		*name = form == OP_NAME_SHORT && named->naming == OP_NAMED ?
				op_demangle_short(named->name, names->profile->demangling) :
				op_function_name(names->profile, function);
	return *name;
}

void op_function_names_cleanup(struct op_function_names *names)
{
	op_strings_cleanup(&names->known);
}
