/* The flags of smonitor(3). glibc has them as enumerators, which #ifdef cannot see. */
#ifndef OPMON_SYS_PROFIL_H
#define OPMON_SYS_PROFIL_H

#pragma GCC system_header
#include_next <sys/profil.h>

#define PROF_USHORT PROF_USHORT
#define PROF_UINT PROF_UINT

#endif
