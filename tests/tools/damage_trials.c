/* damage_trials FILE COUNT: converts that many copies of a file with one byte changed, and as many
 * that are cut short, and fails if any of them passes for whole. */
#include <stdio.h>
#include <stdlib.h>

#include "lib/tracekit.h"

static const char COPY[] = "damaged-copy";
static unsigned char bytes[1 << 20];

static size_t draw(size_t below)
{
    static uint64_t state = 1;

    state = state * 6364136223846793005u + 1442695040888963407u;
    return (size_t)(state >> 33) % below;
}

static bool converts(size_t size)
{
    FILE *file = fopen(COPY, "wb");
    trk_config *config;
    trk_error err;

    if (!file || fwrite(bytes, 1, size, file) != size || fclose(file) != 0 ||
        trk_config_new(&config, &err) != TRK_OK) {
        perror(COPY);
        exit(2);
    }
    trk_config_set(config, "to", "null");

    trk_status st = trk_convert(COPY, "-", config, &err);
    trk_config_free(config);
    return st == TRK_OK;
}

int main(int argc, char **argv)
{
    FILE *file = argc == 3 ? fopen(argv[1], "rb") : NULL;
    size_t size = file ? fread(bytes, 1, sizeof bytes, file) : 0, silent = 0;

    if (file)
        fclose(file);
    if (size == 0 || !converts(size)) {
        fputs("usage: damage_trials FILE COUNT, with a file of up to 1 MiB that converts\n",
              stderr);
        return 2;
    }
    for (unsigned long left = strtoul(argv[2], NULL, 10); left; left--) {
        size_t at = draw(size);
        unsigned char old = bytes[at];
        bytes[at] ^= (unsigned char)(1 + draw(255));
        if (converts(size) || converts(at)) {
            printf("damage at byte %zu goes unnoticed\n", at);
            silent++;
        }
        bytes[at] = old;
    }
    return silent > 0;
}
