// A library with one function, which -DWORK names.
#include "timed.h"

TIMED(WORK)
