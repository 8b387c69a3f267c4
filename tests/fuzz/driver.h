/* libFuzzer's entry point, which replay.c calls too. */
#ifndef TRK_FUZZ_DRIVER_H
#define TRK_FUZZ_DRIVER_H

#include <stddef.h>
#include <stdint.h>

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

#endif
