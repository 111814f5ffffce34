#include "chain.h"

LINK void chain_library(void (*callback)(int), int rounds)
{
	callback(rounds);
	KEEP(callback);
}
