/* replay CASE...: runs cases without libFuzzer, and names each before it starts. */
#include <stdio.h>

#include "lib/io/source.h"
#include "tests/fuzz/driver.h"

int main(int argc, char **argv)
{
    for (int i = 1; i < argc; i++) {
        trk_source source;
        trk_error err;
        if (trk_source_open(&source, argv[i], TRK_MIB, NULL, &err) != TRK_OK ||
            trk_source_need(&source, SIZE_MAX, &err) != TRK_OK) {
            fprintf(stderr, "replay: %s\n", err.message);
            return 2;
        }
        puts(argv[i]);
        fflush(stdout);
        LLVMFuzzerTestOneInput(source.data, source.len);
        trk_source_close(&source);
    }
    return 0;
}
