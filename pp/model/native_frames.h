// Names frames in images, from a slice's names file or else late_names.h. Private to the loader.
#pragma once

#include "pp/model/slice.h"

// The profile's location for an offset in the image.
uint32_t op_native_location(struct op_slice *slice, struct op_stored_image *image, uint64_t offset);
