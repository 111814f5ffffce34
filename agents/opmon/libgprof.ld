/* GNU ld script (ldconfig complains without these words): another name for libopmon.
   Naming a symbol keeps the library under --as-needed. */
EXTERN(smonitor)
INPUT(-lopmon)
