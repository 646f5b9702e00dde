/* The interface of libscif, as far as the test double has it. Failure is -1 with errno. */
#pragma once

#include <poll.h>
#include <stddef.h>
#include <stdint.h>
#include <sys/types.h>

/* NOLINTBEGIN: the names and forms are libscif's. */
#ifdef __cplusplus
extern "C" {
#endif

#define SCIF_ACCEPT_SYNC 1
#define SCIF_SEND_BLOCK 1
#define SCIF_RECV_BLOCK 1
enum { SCIF_PROT_READ = 1, SCIF_PROT_WRITE = 2 };
enum { SCIF_MAP_FIXED = 0x10, SCIF_MAP_KERNEL = 0x20 };
enum { SCIF_FENCE_INIT_SELF = 1, SCIF_FENCE_INIT_PEER = 2 };
enum { SCIF_SIGNAL_LOCAL = 0x10, SCIF_SIGNAL_REMOTE = 0x20 };
#define SCIF_RMA_USECPU 1
#define SCIF_RMA_USECACHE 2
#define SCIF_RMA_SYNC 4
#define SCIF_RMA_ORDERED 8
#define SCIF_POLLIN POLLIN
#define SCIF_POLLOUT POLLOUT
#define SCIF_POLLERR POLLERR
#define SCIF_POLLHUP POLLHUP
#define SCIF_POLLNVAL POLLNVAL
#define SCIF_ADMIN_PORT_END 1024
#define SCIF_PORT_RSVD 1088
#define SCIF_OPEN_FAILED (-1)
#define SCIF_REGISTER_FAILED ((off_t)(-1))
#define SCIF_MMAP_FAILED ((void*)-1)

/* The real header takes these names too, so code that uses them for something else must fail here as well. */
#define portID scif_portID
#define ACCEPT_SYNC SCIF_ACCEPT_SYNC
#define SEND_BLOCK SCIF_SEND_BLOCK
#define RECV_BLOCK SCIF_RECV_BLOCK

typedef int scif_epd_t;

struct scif_portID {
  uint16_t node;
  uint16_t port;
};

struct scif_pollepd {
  scif_epd_t epd;
  short events;
  short revents;
};

scif_epd_t scif_open(void);
int scif_close(scif_epd_t epd);
int scif_bind(scif_epd_t epd, uint16_t pn);
int scif_listen(scif_epd_t epd, int backlog);
int scif_connect(scif_epd_t epd, struct scif_portID* dst);
int scif_accept(scif_epd_t epd, struct scif_portID* peer, scif_epd_t* newepd, int flags);
int scif_send(scif_epd_t epd, void* msg, int len, int flags);
int scif_recv(scif_epd_t epd, void* msg, int len, int flags);
off_t scif_register(scif_epd_t epd, void* addr, size_t len, off_t offset, int prot_flags, int map_flags);
int scif_unregister(scif_epd_t epd, off_t offset, size_t len);
void* scif_mmap(void* addr, size_t len, int prot_flags, int map_flags, scif_epd_t epd, off_t offset);
int scif_munmap(void* addr, size_t len);
int scif_readfrom(scif_epd_t epd, off_t loffset, size_t len, off_t roffset, int rma_flags);
int scif_writeto(scif_epd_t epd, off_t loffset, size_t len, off_t roffset, int rma_flags);
int scif_vreadfrom(scif_epd_t epd, void* addr, size_t len, off_t roffset, int rma_flags);
int scif_vwriteto(scif_epd_t epd, void* addr, size_t len, off_t roffset, int rma_flags);
int scif_fence_mark(scif_epd_t epd, int flags, int* mark);
int scif_fence_wait(scif_epd_t epd, int mark);
int scif_fence_signal(scif_epd_t epd, off_t loff, uint64_t lval, off_t roff, uint64_t rval, int flags);
int scif_get_nodeIDs(uint16_t* nodes, int len, uint16_t* self);
int scif_poll(struct scif_pollepd* epds, unsigned int nepds, long timeout);

static inline int scif_get_fd(scif_epd_t epd) { return epd; }

#ifdef __cplusplus
}
#endif
/* NOLINTEND */
