/* HTTP for the one user who knows the address, on a machine that others share. */
#ifndef TRK_TVIEW_SERVER_H
#define TRK_TVIEW_SERVER_H

#include "lib/base/buf.h"
#include "lib/base/error.h"

/* The hexadecimal digits of the secret that starts each path. */
enum { TVIEW_TOKEN_LENGTH = 32 };

typedef struct {
    const char *name; /* the path after the token and its slash */
    /* The value of a parameter in the query, or NULL. */
    const char *(*parameter)(void *connection, const char *name);
    void *connection;
} tview_request;

typedef struct {
    const char *type; /* stays NULL if nothing has the name */
    trk_buf body;
} tview_reply;

/* Runs for one request at a time. TRK_E_USAGE says that the request is at fault. */
typedef trk_status tview_handler(void *self, const tview_request *request, tview_reply *reply,
                                 trk_error *err);

typedef struct {
    tview_handler *handle;
    void *self;
    uint16_t port; /* 0 for any that is free; tview_listen stores which */
    char token[TVIEW_TOKEN_LENGTH + 1];
    int socket;
    void *daemon;
} tview_server;

/* Makes the token and takes the port on 127.0.0.1. Fails in a build that cannot serve. */
trk_status tview_listen(tview_server *server, trk_error *err);

/* Answers requests on a thread of its own, until tview_stop or the program's end. */
trk_status tview_start(tview_server *server, trk_error *err);

/* After tview_listen has succeeded: gives up the port. */
void tview_stop(tview_server *server);

#endif
