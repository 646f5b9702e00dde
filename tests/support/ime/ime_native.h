/* A TEST DOUBLE, not DDN's header: the part of the IME native API, version 130, that sennit calls.
 * Like the real one it has no extern "C", and no fstat. */
#pragma once

#include <sys/types.h>
#include <sys/uio.h>

#define IME_NATIVE_API_VERSION 130

void ime_native_init(void);    /* NOLINT(modernize-redundant-void-arg): this is C */
int ime_native_finalize(void); /* NOLINT(modernize-redundant-void-arg) */
int ime_native_open(const char* pathname, int flags, mode_t mode);
int ime_native_close(int fd);
ssize_t ime_native_preadv(int fd, const struct iovec* iov, int iovcnt, off_t offset);
ssize_t ime_native_pwritev(int fd, const struct iovec* iov, int iovcnt, off_t offset);
int ime_native_fsync(int fd);
int ime_native_ftruncate(int fd, off_t off);
off_t ime_native_lseek(int fd, off_t offset, int whence);
