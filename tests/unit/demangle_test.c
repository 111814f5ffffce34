#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>
#include <stdio.h>

#include <cmocka.h>

#include "libop/base/text.h"
#include "libop/image/demangle.h"

static void check(char *found, const char *expected)
{
	assert_string_equal(found, expected);
	free(found);
}

static void names_in_each_language(void **state)
{
	static const char *const cases[][3] = {
		{ "_ZN1a1fEi", "a::f(int)", "a::f" },
		{ "_ZN1a1fEi@plt", "a::f(int)@plt", "a::f@plt" },
		{ "_Z3maxIiET_S0_S0_", "int max<int>(int, int)", "max<int>" },
		{ "_ZN4core3fmt5write17h0123456789abcdefE", "core::fmt::write",
		  "core::fmt::write" },
		{ "_RNvNtCs1234_7mycrate3foo3bar", "mycrate::foo::bar", "mycrate::foo::bar" },
		{ "_D3foo3barFiZv", "foo.bar(int)", "foo.bar" },
		{ "Lpkg/Cls;run(I)V", "void pkg.Cls.run(int)", "pkg.Cls.run" },
		{ "LA;f([[JLb/C;)[Z", "boolean[] A.f(long[][], b.C)", "A.f" },
		{ "LA;f()V~2", "void A.f()~2", "A.f~2" },
		{ "LA;f(I", "LA;f(I", "LA;f(I" },
		{ "JS:*f /a/b.js:1:2", "f (/a/b.js:1:2)", "f (b.js:1)" },
		{ "LazyCompile:~get x file:///a b/c.js:7", "get x (/a b/c.js:7)",
		  "get x (c.js:7)" },
		{ "JS:o*f /a/b.js:1:2", "f (/a/b.js:1:2)", "f (b.js:1)" },
		{ "JS:o+open /a/b.js:1:2", "open (/a/b.js:1:2)", "open (b.js:1)" },
		{ "JS:open /a/b.js:1:2", "open (/a/b.js:1:2)", "open (b.js:1)" },
		{ "JS:+' node:a/b:3:4", "<anonymous> (node:a/b:3:4)", "<anonymous> (node:a/b:3)" },
		{ "JS:run-3-liftoff", "run-3", "run-3" },
		{ "Builtin:ArrayMap", "Builtin:ArrayMap", "Builtin:ArrayMap" },
		{ "py::A.f:/a/b.py", "A.f (/a/b.py)", "A.f (b.py)" },
		{ "py::object::call", "py::object::call", "py::object::call" },
		{ "instance int32[] [App] N.C::Run(class [Lib]N.D,string[])[OptimizedTier1]",
		  "int32[] N.C.Run(N.D,string[])", "N.C.Run" },
		{ "Lookup", "Lookup", "Lookup" },
		{ "_Zgarbage", "_Zgarbage", "_Zgarbage" },
		{ "i", "i", "i" },
	};

	(void)state;
	for (size_t i = 0; i < OP_LENGTH(cases); i++) {
		check(op_demangle(cases[i][0], OP_DEMANGLE_NONE), cases[i][0]);
		check(op_demangle(cases[i][0], OP_DEMANGLE_NORMAL), cases[i][1]);
		check(op_demangle_short(cases[i][0], OP_DEMANGLE_NORMAL), cases[i][2]);
	}
}

static void smart_drops_default_arguments(void **state)
{
	(void)state;
	check(op_demangle("_ZNSt6vectorIiSaIiEE9push_backERKi", OP_DEMANGLE_SMART),
	      "vector<int>::push_back(int const&)");
	check(op_demangle("_Z1fNSt7__cxx1112basic_stringIcSt11char_traitsIcESaIcEEE",
			  OP_DEMANGLE_SMART),
	      "f(string)");
	check(op_demangle("_Z1fSt3mapIiiSt4lessIiESaISt4pairIKiiEEE", OP_DEMANGLE_SMART),
	      "f(map<int, int>)");
	check(op_demangle("_Z1f1AIiSt4lessIiEE", OP_DEMANGLE_SMART), "f(A<int, less<int>>)");
}

static void explosive_name_stays_mangled(void **state)
{
	char name[512] = "_Z1f1AIiiE";

	(void)state;
	for (const char *id = "0123456789ABCDEFGHIJKLMNOPQRSTUVWXYZ"; *id; id++)
		sprintf(name + strlen(name), "S_IS%c_S%c_E", *id, *id);
	check(op_demangle(name, OP_DEMANGLE_NORMAL), name);
}

static void generated_classes_get_stable_names(void **state)
{
	static const char *const cases[][2] = {
		{ "LA$$Lambda$12/123456;run()V", "LA$$Lambda;run()V" },
		{ "LA$$Lambda$12/0x0000000800c01000;run()V", "LA$$Lambda;run()V" },
		{ "LA$$Lambda$12.0x0000000800c01000;run()V", "LA$$Lambda;run()V" },
		{ "LA$$Lambda+0x00007f3c01000;run()V", "LA$$Lambda;run()V" },
		{ "A$$Lambda/0x00007f3c01000.run", "A$$Lambda.run" },
		{ "Lj/LambdaForm$MH/0x0000000800c01000;f()V", "Lj/LambdaForm$MH;f()V" },
		{ "Lj/LambdaForm$DMH/98765;f()V", "Lj/LambdaForm$DMH;f()V" },
		{ "LA$$Lambda$1;run()V", "LA$$Lambda$1;run()V" },
		{ "LA$1;lambda$main$0()V", "LA$1;lambda$main$0()V" },
	};

	(void)state;
	for (size_t i = 0; i < OP_LENGTH(cases); i++)
		check(op_java_normalize(cases[i][0]), cases[i][1]);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(names_in_each_language),
		cmocka_unit_test(smart_drops_default_arguments),
		cmocka_unit_test(explosive_name_stays_mangled),
		cmocka_unit_test(generated_classes_get_stable_names),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
