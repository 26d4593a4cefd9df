/* Loaded with LD_PRELOAD, it makes each sync to disk take 2 ms longer. */

#include <sys/syscall.h>
#include <unistd.h>

static int slowly(long call, int file) {
    usleep(2000);
    return syscall(call, file);
}

int fsync(int file) { return slowly(SYS_fsync, file); }

int fdatasync(int file) { return slowly(SYS_fdatasync, file); }
