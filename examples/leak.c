/* A server that forgets a request's body when it rejects the request. See doc/heap.md. */
#include <litl.h>
#include <stdlib.h>

struct request {
    int number;
    char *body;
};

static void read_request(struct request *request, int number)
{
    request->number = number;
    request->body = calloc(1, 4096);
}

static int serve(int number)
{
    static struct request request;

    read_request(&request, number);
    if (request.number % 10 == 0)
        return -1; /* the leak */
    free(request.body);
    return 0;
}

int main(void)
{
    for (int batch = 0; batch < 10; batch++) {
        LITL_EVENT("batch");
        for (int number = 0; number < 1000; number++)
            serve(number);
    }
    return 0;
}
