// Preloaded, it hides the vDSO, as if the process ran on a machine with another one.
#include <dlfcn.h>
#include <sys/auxv.h>

unsigned long getauxval(unsigned long type)
{
	unsigned long (*real)(unsigned long) = dlsym(RTLD_NEXT, "getauxval");

	return type == AT_SYSINFO_EHDR ? 0 : real(type);
}
