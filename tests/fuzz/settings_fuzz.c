// The daemon's settings file: whatever parses must survive being saved and read again.
#include "libop/base/text.h"
#include "libop/control/settings.h"
#include "tests/fuzz/fuzz.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	op_auto(op_settings) struct op_settings first = { 0 };
	op_auto(op_settings) struct op_settings second = { 0 };
	op_auto(op_buffer) struct op_buffer saved = { 0 };
	op_auto(op_error) struct op_error *error =
		op_settings_parse(&first, (struct op_bytes){ data, size });

	if (error)
		return 0;
	op_settings_render(&first, &saved);
	error = op_settings_parse(&second, op_buffer_bytes(&saved));
	FUZZ_CHECK(!error);
	for (int setting = 0; setting < OP_SETTING_COUNT; setting++)
		FUZZ_CHECK(op_equal(first.values[setting] ?: "", second.values[setting] ?: ""));
	return 0;
}

void fuzz_seeds(void)
{
	fuzz_add_text_seed("EVENTS=cpu-clock,page-faults:10\nFREQUENCY=0x63\nCALLGRAPH=0\n");
	fuzz_add_text_seed("# note\n\nSEPARATE=lib,thread\nIMAGE_FILTER=/bin/a\\,b,/bin/c\n");
	fuzz_add_text_seed("PUSH=https://[::1]:4040/a\nLABELS=a=b,c=d\nPUSH_INTERVAL=1m\n"
			   "PUSH_TENANT=team\nPUSH=http://localhost\n");
	fuzz_add_text_seed("WALL=tgid:42,cgroup:/a.slice/b,/bin/a\\,b\nWALL_INTERVAL=10ms\n");
	fuzz_add_text_seed("VMLINUX=none\nVMLINUX=/boot/vmlinux\nRING_SIZE=4M\nEVENTS=default");
}
