/* A client of LiTL 0.1 that does what its arguments say, in order. It builds against LiTL's own
 * headers too. */
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

#include <litl_write.h>

static litl_write_trace_t *trace;

static void show_fields(void)
{
    printf("%s threads=%d size=%u file=%d full=%d open=%d paused=%d flush=%d safe=%d tid=%d\n",
           trace->filename ? trace->filename : "(none)", trace->nb_threads, trace->buffer_size,
           trace->is_header_flushed, trace->is_buffer_full, trace->is_litl_initialized,
           trace->is_recording_paused, trace->allow_buffer_flush, trace->allow_thread_safety,
           trace->allow_tid_recording);
    fflush(stdout);
}

static void *record_one(void *unused)
{
    litl_write_probe_reg_0(trace, 1);
    return unused;
}

static void wait_for(const char *path)
{
    for (int tries = 0; access(path, F_OK); tries++)
        if (tries == 30000 || usleep(2000))
            exit(1);
}

static void obey(const char *verb, char *value)
{
    pthread_t thread;

    if (!strcmp(verb, "name"))
        litl_write_set_filename(trace, value);
    else if (!strcmp(verb, "event"))
        litl_write_probe_reg_0(trace, (litl_code_t)strtoul(value, NULL, 10));
    else if (!strcmp(verb, "many"))
        for (int i = 0; i < 100000; i++)
            litl_write_probe_reg_0(trace, (litl_code_t)strtoul(value, NULL, 10));
    else if (!strcmp(verb, "thread") && !pthread_create(&thread, NULL, record_one, NULL))
        pthread_join(thread, NULL);
    else if (!strcmp(verb, "touch"))
        fclose(fopen(value, "w"));
    else if (!strcmp(verb, "wait"))
        wait_for(value);
    else if (!strcmp(verb, "kill"))
        raise(SIGKILL);
    else if (!strcmp(verb, "fork") && fork())
        _exit(wait(NULL) < 0);
    else if (!strcmp(verb, "pause"))
        litl_write_pause_recording(trace);
    else if (!strcmp(verb, "resume"))
        litl_write_resume_recording(trace);
    else if (!strcmp(verb, "no-flush"))
        litl_write_buffer_flush_off(trace);
    else if (!strcmp(verb, "no-tid"))
        litl_write_tid_recording_off(trace);
    else if (!strcmp(verb, "finalize"))
        litl_write_finalize_trace(trace);
    else if (!strcmp(verb, "offset"))
        printf("%llu\n", (unsigned long long)trace->general_offset);
    else if (!strcmp(verb, "fields"))
        show_fields();
}

int main(int argc, char **argv)
{
    trace = litl_write_init_trace(65536);
    for (int i = 1; i < argc; i++) {
        char *value = argv[i] + strcspn(argv[i], "=");

        if (*value)
            *value++ = '\0';
        obey(argv[i], value);
    }
    litl_write_finalize_trace(trace);
    return 0;
}
