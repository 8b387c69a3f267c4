#include "formats/epilog/def_writer.h"

/* What fits into a STRING record, and into one with its continuations. */
enum { FIRST_TEXT = 250, LONGEST_STRING = 65274 };

uint32_t trk_elg_put_text(trk_elg_def_writer *d, const char *text)
{
    size_t len = strnlen(text, LONGEST_STRING), known = d->strings.keys.count;
    uint32_t id = trk_intern_add(&d->strings, text, len);

    d->body.failed |= id == TRK_NONE;
    if (id != known)
        return id;
    trk_lose(d->ctx, text[len] != '\0', "ends of strings longer than %d bytes", LONGEST_STRING);

    size_t rest = len < FIRST_TEXT ? 0 : len + 1 - FIRST_TEXT;
    const uint64_t fields[] = { id, (rest + ELG_MAX_BODY - 1) / ELG_MAX_BODY };
    trk_elg_put_def(d->head, ELG_STRING, fields, d->strings.keys.items[id].bytes, len + 1, 1);
    return id;
}

void trk_elg_put_with_list(trk_elg_def_writer *d, unsigned type, const uint64_t *fields,
                           size_t item_size)
{
    d->body.failed |= d->list.failed;
    trk_elg_put_def(&d->body, type, fields, d->list.data, d->list.len, item_size);
    d->list.len = 0;
}
