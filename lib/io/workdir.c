#include "lib/io/workdir.h"

#include <pthread.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "lib/base/buf.h"

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static trk_workdir *existing;

void trk_workdirs_lock(void)
{
    pthread_mutex_lock(&lock);
}

void trk_workdirs_unlock(void)
{
    pthread_mutex_unlock(&lock);
}

static trk_status make_parents(trk_workdir *dir, const char *path, trk_error *err)
{
    for (const char *slash = path; (slash = strchr(slash + 1, '/'));) {
        trk_path parent = trk_pathf("%.*s", (int)(slash - path), path);
        if (mkdir(parent.text, 0777) == 0) {
            TRK_TRY(trk_names_add(&dir->parents, parent.text, err));
        } else {
            trk_error_errno(err, parent.text, "create the folder");
            if (!trk_is_folder(parent.text))
                return TRK_ERROR;
        }
    }
    return TRK_OK;
}

static void remove_parents(const trk_workdir *dir)
{
    for (size_t i = dir->parents.count; i-- > 0;)
        rmdir(dir->parents.items[i]);
}

trk_status trk_workdir_create(trk_workdir *dir, const char *prefix, trk_error *err)
{
    char *path = trk_strf("%sXXXXXX", prefix);

    trk_workdirs_lock();
    trk_status st = path ? make_parents(dir, path, err) : trk_fail_memory(err);
    if (st == TRK_OK && !mkdtemp(path))
        st = trk_fail_errno(err, path, "create the folder");
    if (st == TRK_OK) {
        dir->path = path;
        dir->next = existing;
        existing = dir;
    } else {
        remove_parents(dir);
        trk_names_free(&dir->parents);
        free(path);
    }
    trk_workdirs_unlock();
    return st;
}

void trk_workdir_remove(trk_workdir *dir)
{
    if (!dir->path)
        return;

    trk_workdirs_lock();
    trk_workdir **link = &existing;
    while (*link != dir)
        link = &(*link)->next;
    *link = dir->next;
    trk_remove_tree(dir->path);
    remove_parents(dir);
    trk_workdirs_unlock();

    trk_names_free(&dir->parents);
    free(dir->path);
    dir->path = NULL;
}

void trk_workdirs_abandon(void)
{
    trk_workdirs_lock();
    for (const trk_workdir *dir = existing; dir; dir = dir->next) {
        /* Under another name, the folder is out of reach of threads that still create files. */
        trk_path hidden = trk_pathf("%s~", dir->path);
        trk_remove_tree(rename(dir->path, hidden.text) == 0 ? hidden.text : dir->path);
        remove_parents(dir);
    }
}
