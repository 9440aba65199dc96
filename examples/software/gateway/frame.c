/* Reads frames from a field device, with faults for Cordon to find. */
#include <stdlib.h>
#include <string.h>
#include <sys/socket.h>
#include <syslog.h>

#define REGISTERS 16

struct frame {
    struct frame *next;
    char text[64];
};

static unsigned short registers[REGISTERS];

void reset(void)
{
    for (int i = 0; i <= REGISTERS; i++)
        registers[i] = 0;
}

void receive(int device)
{
    char text[64] = "";
    if (recv(device, text, sizeof text - 1, 0) > 0)
        syslog(LOG_INFO, text);
}

void drop_all(struct frame *frame)
{
    for (; frame; frame = frame->next)
        free(frame);
}
