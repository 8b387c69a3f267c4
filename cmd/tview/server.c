#include "cmd/tview/server.h"

#if TRK_WITH_MICROHTTPD

#include <arpa/inet.h>
#include <microhttpd.h>
#include <stdio.h>
#include <strings.h>
#include <unistd.h>

#include "lib/io/file.h"

#if MHD_VERSION >= 0x00097002
typedef enum MHD_Result mhd_result;
#else
typedef int mhd_result;
#endif

enum { IDLE_SECONDS = 60 };

static const char *const headers[][2] = {
    { "Content-Security-Policy", "default-src 'self'; img-src data:; frame-ancestors 'none'" },
    { "X-Content-Type-Options", "nosniff" },
    { "Referrer-Policy", "no-referrer" },
    { "Cache-Control", "no-store" },
    { "Allow", "GET, HEAD" },
};

/* A page from elsewhere can point its own name at 127.0.0.1, but it cannot send one of these. Any
 * port will do, since a tunnel has its own. */
static bool is_local(const char *host)
{
    static const char *const names[] = { "127.0.0.1", "localhost", "[::1]" };

    for (size_t i = 0; host && i < TRK_COUNT(names); i++) {
        if (strncasecmp(host, names[i], strlen(names[i])) != 0)
            continue;
        const char *rest = host + strlen(names[i]);
        return !*rest || (*rest == ':' && !rest[1 + strspn(rest + 1, "0123456789")]);
    }
    return false;
}

/* Takes the same time wherever the first difference is. */
static bool has_token(const tview_server *server, const char *path)
{
    int difference = 0;

    if (strlen(path) < TVIEW_TOKEN_LENGTH + 2)
        return false;
    for (size_t i = 0; i < TVIEW_TOKEN_LENGTH; i++)
        difference |= path[1 + i] ^ server->token[i];
    return !difference && path[0] == '/' && path[1 + TVIEW_TOKEN_LENGTH] == '/';
}

static const char *parameter(void *connection, const char *name)
{
    return MHD_lookup_connection_value(connection, MHD_GET_ARGUMENT_KIND, name);
}

static unsigned refuse(tview_reply *reply, unsigned status, const char *reason)
{
    trk_buf_free(&reply->body);
    *reply = (tview_reply){ .type = "text/plain; charset=utf-8" };
    trk_buf_printf(&reply->body, "%s\n", reason);
    return status;
}

static unsigned make_reply(const tview_server *server, struct MHD_Connection *connection,
                           const char *method, const char *path, tview_reply *reply)
{
    trk_error err;

    if (!is_local(MHD_lookup_connection_value(connection, MHD_HEADER_KIND, "Host")))
        return refuse(reply, MHD_HTTP_FORBIDDEN, "the host has to be 127.0.0.1 or localhost");
    if (!has_token(server, path))
        return refuse(reply, MHD_HTTP_FORBIDDEN, "open the whole address that tview printed");
    if (strcmp(method, "GET") != 0 && strcmp(method, "HEAD") != 0)
        return refuse(reply, MHD_HTTP_METHOD_NOT_ALLOWED, "expected GET");

    tview_request request = { path + TVIEW_TOKEN_LENGTH + 2, parameter, connection };
    if (server->handle(server->self, &request, reply, &err) == TRK_ERROR)
        return refuse(
            reply, err.code == TRK_E_USAGE ? MHD_HTTP_BAD_REQUEST : MHD_HTTP_INTERNAL_SERVER_ERROR,
            err.message);
    if (reply->body.failed)
        return refuse(reply, MHD_HTTP_INTERNAL_SERVER_ERROR, "out of memory");
    return reply->type ? MHD_HTTP_OK : refuse(reply, MHD_HTTP_NOT_FOUND, "there is no such page");
}

static mhd_result answer(void *server, struct MHD_Connection *connection, const char *path,
                         const char *method, const char *version, const char *upload,
                         size_t *upload_size, void **state)
{
    tview_reply reply = { 0 };

    (void)version, (void)upload;
    /* The first call has only the headers, and a reply to it would close the connection. */
    if (!*state || *upload_size) {
        *state = server;
        *upload_size = 0;
        return MHD_YES;
    }

    unsigned status = make_reply(server, connection, method, path, &reply);
    struct MHD_Response *response =
        MHD_create_response_from_buffer(reply.body.len, reply.body.data, MHD_RESPMEM_MUST_FREE);
    if (!response) {
        trk_buf_free(&reply.body);
        return MHD_NO;
    }

    bool complete = MHD_add_response_header(response, "Content-Type", reply.type);
    for (size_t i = 0; i < TRK_COUNT(headers); i++)
        complete = complete && MHD_add_response_header(response, headers[i][0], headers[i][1]);
    mhd_result result = complete ? MHD_queue_response(connection, status, response) : MHD_NO;
    MHD_destroy_response(response);
    return result;
}

static trk_status make_token(char *token, trk_error *err)
{
    uint8_t bytes[TVIEW_TOKEN_LENGTH / 2];
    size_t got; /* a read of so few bytes from this device is never short */
    trk_file source = { 0 };
    trk_status st = trk_file_open(&source, "/dev/urandom", NULL, err);

    if (st == TRK_OK)
        st = trk_file_read(&source, 0, bytes, sizeof bytes, &got, err);
    trk_file_close(&source);
    for (size_t i = 0; st == TRK_OK && i < sizeof bytes; i++)
        snprintf(token + 2 * i, 3, "%02x", bytes[i]);
    return st;
}

trk_status tview_listen(tview_server *server, trk_error *err)
{
    struct sockaddr_in address = { .sin_family = AF_INET,
                                   .sin_port = htons(server->port),
                                   .sin_addr.s_addr = htonl(INADDR_LOOPBACK) };
    socklen_t size = sizeof address;
    char name[32];

    snprintf(name, sizeof name, "127.0.0.1:%u", server->port);
    TRK_TRY(make_token(server->token, err));
    server->socket = socket(AF_INET, SOCK_STREAM, 0);
    if (server->socket < 0 ||
        setsockopt(server->socket, SOL_SOCKET, SO_REUSEADDR, &(int){ 1 }, sizeof(int)) != 0 ||
        bind(server->socket, (struct sockaddr *)&address, size) != 0 ||
        listen(server->socket, SOMAXCONN) != 0 ||
        getsockname(server->socket, (struct sockaddr *)&address, &size) != 0)
        return trk_fail_errno(err, name, "listen");
    server->port = ntohs(address.sin_port);
    return TRK_OK;
}

trk_status tview_start(tview_server *server, trk_error *err)
{
    server->daemon = MHD_start_daemon(
        MHD_USE_AUTO_INTERNAL_THREAD, 0, NULL, NULL, answer, server, MHD_OPTION_LISTEN_SOCKET,
        server->socket, MHD_OPTION_CONNECTION_TIMEOUT, (unsigned)IDLE_SECONDS, MHD_OPTION_END);
    return server->daemon ? TRK_OK : trk_fail_errno(err, "libmicrohttpd", "start the server");
}

void tview_stop(tview_server *server)
{
    if (server->daemon)
        MHD_stop_daemon(server->daemon);
    else
        close(server->socket);
}

#else

trk_status tview_listen(tview_server *server, trk_error *err)
{
    (void)server;
    return trk_fail(err, TRK_E_UNSUPPORTED,
                    "this build has no server, since libmicrohttpd was missing; "
                    "-o FILE.svg draws a picture without it");
}

trk_status tview_start(tview_server *server, trk_error *err)
{
    return tview_listen(server, err);
}

void tview_stop(tview_server *server)
{
    (void)server;
}

#endif
