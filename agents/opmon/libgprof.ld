/* Another name for libopmon. Naming a symbol keeps the library under --as-needed. */
EXTERN(smonitor)
INPUT(-lopmon)
