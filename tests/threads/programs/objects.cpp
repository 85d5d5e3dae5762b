// A std::thread waits for a std::mutex, and the old version of a condition times out.
#include <cstdio>
#include <mutex>
#include <thread>

#ifdef __x86_64__
__asm__(".symver pthread_cond_timedwait, pthread_cond_timedwait@GLIBC_2.2.5");
#endif

int main()
{
    static pthread_cond_t condition;
    const timespec past = {1, 0};
    std::mutex mutex;

    mutex.lock();
    printf("%d\n", pthread_cond_timedwait(&condition, mutex.native_handle(), &past));
#ifdef __x86_64__
    // The old version keeps only a pointer there, to a block that it allocates.
    printf("%d\n", *reinterpret_cast<unsigned long *>(&condition) > 4096);
#endif
    mutex.unlock();
    mutex.lock();
    std::thread thread([&] { std::lock_guard<std::mutex> guard(mutex); });
    while (__atomic_load_n(&mutex.native_handle()->__data.__lock, __ATOMIC_RELAXED) != 2)
        std::this_thread::yield();
    mutex.unlock();
    thread.join();
}
