/* Preloaded on Linux, this gives a program the rules of another file system. RULES names them:
 *
 *   mandatory-locks   A locked file cannot be read or written through another handle (Windows, SMB).
 *   no-append-locks   A handle that only appends cannot be locked (Windows).
 *   busy-files        An open file cannot be renamed, renamed over or removed (Windows, SMB).
 *   lingering-files   An open file that is removed stays under a hidden name (NFS, FUSE).
 *   no-links          There are no hard links, and no rename that refuses to replace (FAT, SMB, FUSE).
 *   no-sizes          statfs gives zeros (FUSE).
 *   no-flock, no-fallocate, no-fsync
 *
 * If CGROUPS names a folder, the process's cgroup files are read from below it.
 */
#define _GNU_SOURCE
#include <dlfcn.h>
#include <errno.h>
#include <fcntl.h>
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <signal.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/file.h>
#include <sys/prctl.h>
#include <sys/stat.h>
#include <sys/statfs.h>
#include <sys/syscall.h>
#include <sys/uio.h>
#include <unistd.h>

#define REAL(name) ((__typeof__(&name))dlsym(RTLD_NEXT, #name))
#define HANDLES 256

/* The file that each handle has locked. */
static struct stat locked[HANDLES];

static int rule(const char *name) { return getenv("RULES") && strstr(getenv("RULES"), name); }

static int fail(int error) {
    errno = error;
    return -1;
}

static int same(const struct stat *a, const struct stat *b) {
    return a->st_dev == b->st_dev && a->st_ino == b->st_ino;
}

static int is_open(const char *path) {
    struct stat named, held;
    if (lstat(path, &named)) return 0;
    for (int handle = 0; handle < HANDLES; handle++)
        if (!fstat(handle, &held) && same(&named, &held)) return 1;
    return 0;
}

static int is_shut_out(int handle) {
    struct stat file;
    if (!rule("mandatory-locks") || fstat(handle, &file) || !S_ISREG(file.st_mode)) return 0;
    for (int other = 0; other < HANDLES; other++)
        if (other != handle && same(&file, &locked[other])) return 1;
    return 0;
}

int flock(int handle, int operation) {
    if (rule("no-flock")) return fail(ENOLCK);
    if (rule("no-append-locks") && fcntl(handle, F_GETFL) & O_APPEND) return fail(EACCES);
    if (REAL(flock)(handle, operation)) return -1;
    if (handle < HANDLES && operation & LOCK_EX) fstat(handle, &locked[handle]);
    return 0;
}

int close(int handle) {
    if (handle >= 0 && handle < HANDLES) locked[handle].st_ino = 0;
    return REAL(close)(handle);
}

#define UNLESS_SHUT_OUT(name, parameters, arguments) \
    ssize_t name parameters { return is_shut_out(handle) ? fail(EACCES) : REAL(name) arguments; }

UNLESS_SHUT_OUT(read, (int handle, void *data, size_t size), (handle, data, size))
UNLESS_SHUT_OUT(write, (int handle, const void *data, size_t size), (handle, data, size))
UNLESS_SHUT_OUT(pread64, (int handle, void *data, size_t size, off64_t at), (handle, data, size, at))
UNLESS_SHUT_OUT(pwrite64, (int handle, const void *data, size_t size, off64_t at), (handle, data, size, at))
UNLESS_SHUT_OUT(writev, (int handle, const struct iovec *data, int count), (handle, data, count))

int rename(const char *from, const char *to) {
    return rule("busy-files") && (is_open(from) || is_open(to)) ? fail(EBUSY) : REAL(rename)(from, to);
}

int unlink(const char *path) {
    if (rule("busy-files") && is_open(path)) return fail(EBUSY);
    if (rule("lingering-files") && is_open(path)) {
        char hidden[4200];
        snprintf(hidden, sizeof hidden, "%s.hidden", path);
        return REAL(rename)(path, hidden);
    }
    return REAL(unlink)(path);
}

int open64(const char *path, int flags, ...) {
    va_list rest;
    va_start(rest, flags);
    int mode = flags & O_CREAT ? va_arg(rest, int) : 0;
    va_end(rest);
    char moved[4200];
    if (getenv("CGROUPS") && (strstr(path, "/cgroup") || strstr(path, "/mountinfo"))) {
        snprintf(moved, sizeof moved, "%s%s", getenv("CGROUPS"), path);
        path = moved;
    }
    return REAL(open64)(path, flags, mode);
}

/* Some of Rust's libraries go to the kernel without the C library, so the kernel has to give these answers. */
static void answer(int call, unsigned action) {
    struct sock_filter filter[] = {
        BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, nr)),
        BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, call, 0, 1),
        BPF_STMT(BPF_RET | BPF_K, action),
        BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW),
    };
    struct sock_fprog program = {sizeof filter / sizeof *filter, filter};
    if (prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) || prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, &program)) abort();
}

static void give_zeros(int signal, siginfo_t *about, void *context) {
    mcontext_t *registers = &((ucontext_t *)context)->uc_mcontext;
#ifdef __aarch64__
    memset((void *)registers->regs[1], 0, sizeof(struct statfs));
    registers->regs[0] = 0;
#else
    memset((void *)registers->gregs[REG_RSI], 0, sizeof(struct statfs));
    registers->gregs[REG_RAX] = 0;
#endif
}

__attribute__((constructor)) static void start(void) {
    if (rule("no-links")) {
        answer(SYS_renameat2, SECCOMP_RET_ERRNO | EINVAL);
        answer(SYS_linkat, SECCOMP_RET_ERRNO | EPERM);
    }
    if (rule("no-fallocate")) answer(SYS_fallocate, SECCOMP_RET_ERRNO | EOPNOTSUPP);
    if (rule("no-fsync")) answer(SYS_fsync, SECCOMP_RET_ERRNO | EINVAL);
    if (rule("no-sizes")) {
        sigaction(SIGSYS, &(struct sigaction){.sa_sigaction = give_zeros, .sa_flags = SA_SIGINFO}, NULL);
        answer(SYS_statfs, SECCOMP_RET_TRAP);
    }
}
