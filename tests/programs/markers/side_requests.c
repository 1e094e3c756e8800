/* marker-side-requests TID TOKEN_CHANGE GROUP: asks the side socket for counters as the library would, but
 * for any thread (0: its own). Prints the number of descriptors and the cause of a refusal. */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/shm.h>
#include <sys/socket.h>
#include <sys/un.h>
#include <unistd.h>

#include "proto/marker_memory.h"
#include "proto/side_socket.h"

int main(int argc, char **argv) {
    const char *address = getenv(MARKER_MEMORY_VARIABLE);
    if (argc != 4 || address == NULL) return 2;
    const struct marker_header *header = shmat((int)strtoul(address, NULL, 16), NULL, 0);
    struct sockaddr_un daemon = {.sun_family = AF_UNIX};
    memcpy(daemon.sun_path, header->socket, sizeof daemon.sun_path - 1);
    const int connection = socket(AF_UNIX, SOCK_SEQPACKET, 0);
    const int tid = (int)strtol(argv[1], NULL, 10) != 0 ? (int)strtol(argv[1], NULL, 10) : getpid();
    const struct side_request request = {SIDE_FORMAT, SIDE_LEND,
                                         header->token + (int)strtol(argv[2], NULL, 10), tid,
                                         (int)strtol(argv[3], NULL, 10)};
    if (connection < 0 || connect(connection, (struct sockaddr *)&daemon, sizeof daemon) != 0 ||
        send(connection, &request, sizeof request, 0) < 0)
        return 3;

    static struct side_reply reply;
    struct cmsghdr control[16];
    struct iovec data = {&reply, sizeof reply};
    struct msghdr message = {
        .msg_iov = &data, .msg_iovlen = 1, .msg_control = control, .msg_controllen = sizeof control};
    if (recvmsg(connection, &message, 0) <= 0) return 4;
    printf("%zu %s\n", message.msg_controllen == 0 ? 0 : (control[0].cmsg_len - CMSG_LEN(0)) / sizeof(int),
           reply.cause);
    return 0;
}
