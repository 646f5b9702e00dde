// Opening, closing and sizing files, their views, and their pointers.
#pragma once

#include <sennit/collective/allreduce.hpp>
#include <sennit/collective/barrier.hpp>
#include <sennit/collective/broadcast.hpp>

#include <fcntl.h>
#include <unistd.h>

#include <array>
#include <bit>
#include <cerrno>
#include <climits>
#include <system_error>

#include "../core/entry.hpp"
#include "file.hpp"

namespace sennit_mpi {
namespace {

[[noreturn]] void fail_with_errno(const char* verb, const std::string& path, int number) {
  throw failure{class_of_errno(number),
                std::string("cannot ") + verb + " '" + path + "': " + std::generic_category().message(number)};
}

// Collective, and a barrier. If `action` fails on any rank, all fail.
void on_all(communicator& comm, const std::function<void()>& action) {
  failure own;
  try {
    on_storage(action);
  } catch (...) {
    own = current_failure();
  }
  int worst = own.code;
  sennit::allreduce(*comm.link, worst, sennit::maximum());
  if (own.code != MPI_SUCCESS) throw failure(own);
  require(worst == MPI_SUCCESS, worst, "it has failed on another rank");
}

// Once all ranks have come, the first acts for them.
void on_first(communicator& comm, const std::function<void()>& action) {
  sennit::barrier(*comm.link);
  on_all(comm, comm.rank() == 0 ? action : [] {});
}

void require_same(communicator& comm, MPI_Offset value, const char* words) {
  std::array<MPI_Offset, 2> extremes{value, ~value};
  sennit::allreduce(*comm.link, extremes, sennit::maximum());
  require(extremes[0] == ~extremes[1], MPI_ERR_NOT_SAME, words);
}

// ROMIO's prefixes for the file systems that the kernel mounts.
std::string path_in(const char* name) {
  const std::string_view path = text_of(name);
  return std::string(path.starts_with("ufs:") || path.starts_with("nfs:") ? path.substr(4) : path);
}

// The path itself if the directory has no name.
std::string absolute_path(const std::string& path) {
  std::array<char, PATH_MAX> folder{};
  if (path.starts_with('/') || getcwd(folder.data(), folder.size()) == nullptr) return path;
  return std::string(folder.data()) + "/" + path;
}

void check_mode(int mode) {
  const auto has = [&](int bits) { return (mode & bits) != 0; };
  require(std::has_single_bit(static_cast<unsigned>(mode & (MPI_MODE_RDONLY | MPI_MODE_RDWR | MPI_MODE_WRONLY))),
          MPI_ERR_AMODE, "the mode must have one of MPI_MODE_RDONLY, MPI_MODE_RDWR and MPI_MODE_WRONLY");
  require(!has(MPI_MODE_RDONLY) || !has(MPI_MODE_CREATE | MPI_MODE_EXCL), MPI_ERR_AMODE,
          "a file that is only read cannot be created");
  require(!has(MPI_MODE_RDWR) || !has(MPI_MODE_SEQUENTIAL), MPI_ERR_AMODE,
          "a sequential file is either read or written");
}

void create_file(const std::string& path, bool must_be_new) {
  const int descriptor =
      open(path.c_str(), O_WRONLY | O_CREAT | O_CLOEXEC | O_NONBLOCK | (must_be_new ? O_EXCL : 0), 0666);
  if (descriptor < 0) fail_with_errno("create", path, errno);
  close(descriptor);
}

void delete_file(const std::string& path) {
  if (unlink(path.c_str()) != 0) fail_with_errno("delete", path, errno);
}

MPI_Offset size_of(const open_file& file) {
  return on_storage([&] { return file.storage->size(); });
}

MPI_Offset shared_position(open_file& file) { return file.shared->add(0, 0); }

// Collective. `place` gives the new position from the old.
void move_shared_pointer(open_file& file, const std::function<MPI_Offset(MPI_Offset)>& place) {
  on_first(*file.comm, [&] {
    const MPI_Offset old = shared_position(file);
    file.shared->add(0, place(old) - old);
  });
}

MPI_File open_together(communicator& parent, const std::string& path, int mode, MPI_Info info) {
  const ref<open_file> made = make<open_file>();
  open_file& file = *made;
  file.advice.update(info);
  file.advice.set("filename", path);
  file.path = absolute_path(path);
  file.comm = clone(parent);
  require_same(*file.comm, mode, "the ranks have given different modes");
  check_mode(mode);
  if ((mode & MPI_MODE_CREATE) != 0) on_first(*file.comm, [&] { create_file(path, (mode & MPI_MODE_EXCL) != 0); });
  on_all(*file.comm, [&] {
    file.storage.emplace(path, (mode & MPI_MODE_RDONLY) != 0 ? sennit::open_mode::read : sennit::open_mode::update);
    if ((mode & MPI_MODE_APPEND) != 0) file.position = size_of(file);
  });
  file.mode = mode;
  file.handler = find_source(MPI_FILE_NULL)->handler;
  file.view.emplace(0, datatype_of(MPI_BYTE), datatype_of(MPI_BYTE), "native", file.is_writable());
  file.shared.emplace(*file.comm);
  if ((mode & MPI_MODE_APPEND) != 0) move_shared_pointer(file, [&](MPI_Offset /*old*/) { return file.position; });
  return file.publish();
}

// The standard has a close imply a sync. A device such as /dev/null takes none.
void sync_and_close(open_file& file) {
  try {
    if (file.is_writable() && (file.mode & MPI_MODE_DELETE_ON_CLOSE) == 0) file.storage->sync();
  } catch (const sennit::file_error& thrown) {
    if (thrown.number() != EINVAL) throw;
  }
  file.storage->close();
}

// The file is closed even if this fails.
void close_together(MPI_File& handle) {
  const ref<open_file> file = file_of(handle);
  free_handle(*file, handle, MPI_FILE_NULL, MPI_ERR_FILE);
  try {
    on_all(*file->comm, [&] { sync_and_close(*file); });
    if ((file->mode & MPI_MODE_DELETE_ON_CLOSE) != 0) on_first(*file->comm, [&] { delete_file(file->path); });
  } catch (...) {
    failure found = current_failure();
    found.source = *file;
    file->shut();
    throw failure(found);
  }
  file->shut();
}

void check_resize(open_file& file, MPI_Offset size) {
  require_same(*file.comm, size, "the ranks have given different sizes");
  require(size >= 0, MPI_ERR_ARG, "the size is negative");
  require(file.is_writable(), MPI_ERR_READ_ONLY, "the file is open for reading only");
  require_random_access(file);
}

void preallocate(const std::string& path, MPI_Offset size) {
  const int descriptor = open(path.c_str(), O_RDWR | O_CLOEXEC);
  if (descriptor < 0) fail_with_errno("open", path, errno);
  const int number = size != 0 ? posix_fallocate(descriptor, 0, size) : 0;
  close(descriptor);
  if (number != 0) fail_with_errno("allocate space for", path, number);
}

void set_view(open_file& file, MPI_Offset displacement, MPI_Datatype etype, MPI_Datatype filetype,
              const char* representation) {
  if ((file.mode & MPI_MODE_SEQUENTIAL) != 0 && displacement == MPI_DISPLACEMENT_CURRENT) {
    sennit::barrier(*file.comm->link);
    displacement = file.view->run_at(shared_position(file) * file.view->unit()).offset;
  }
  std::optional<file_view> next;
  on_all(*file.comm, [&] {
    next.emplace(displacement, datatype_of(etype), datatype_of(filetype), text_of(representation), file.is_writable());
  });
  file.view = std::move(next);
  file.position = 0;
  move_shared_pointer(file, [](MPI_Offset /*old*/) { return 0; });
}

MPI_Offset sought_position(const open_file& file, MPI_Offset now, MPI_Offset offset, int whence) {
  require_random_access(file);
  require(whence == MPI_SEEK_SET || whence == MPI_SEEK_CUR || whence == MPI_SEEK_END, MPI_ERR_ARG,
          "it seeks from none of MPI_SEEK_SET, MPI_SEEK_CUR and MPI_SEEK_END");
  const MPI_Offset from = whence == MPI_SEEK_SET   ? 0
                          : whence == MPI_SEEK_CUR ? now
                                                   : file.view->offset_from(size_of(file));
  const MPI_Offset position = checked_product(1, from, offset);
  require(position >= 0, MPI_ERR_ARG, "the position would be negative");
  return position;
}

}  // namespace

int class_of_errno(int number) noexcept {
  switch (number) {
    case ENOENT: return MPI_ERR_NO_SUCH_FILE;
    case EEXIST: return MPI_ERR_FILE_EXISTS;
    case EACCES:
    case EPERM: return MPI_ERR_ACCESS;
    case EROFS: return MPI_ERR_READ_ONLY;
    case ENOSPC: return MPI_ERR_NO_SPACE;
    case EDQUOT: return MPI_ERR_QUOTA;
    case EBUSY:
    case ETXTBSY: return MPI_ERR_FILE_IN_USE;
    case EISDIR:
    case ELOOP:
    case ENAMETOOLONG:
    case ENOTDIR: return MPI_ERR_BAD_FILE;
    default: return MPI_ERR_IO;
  }
}

SENNIT_MPI(MPI_File_open, (MPI_Comm comm, const char* name, int mode, MPI_Info info, MPI_File* made), MPI_FILE_NULL, {
  given(made) = MPI_FILE_NULL;
  *made = open_together(intracommunicator_of(comm), path_in(name), mode, info);
});
SENNIT_MPI(MPI_File_close, (MPI_File* file), file, close_together(given(file)));
SENNIT_MPI(MPI_File_delete, (const char* name, MPI_Info /*info*/), MPI_FILE_NULL, delete_file(path_in(name)));

SENNIT_MPI(MPI_File_get_size, (MPI_File file, MPI_Offset* size), file, given(size) = size_of(file_of(file)));
SENNIT_MPI(MPI_File_set_size, (MPI_File file, MPI_Offset size), file, {
  open_file& found = file_of(file);
  check_resize(found, size);
  on_first(*found.comm, [&] { found.storage->resize(size); });
});
SENNIT_MPI(MPI_File_preallocate, (MPI_File file, MPI_Offset size), file, {
  open_file& found = file_of(file);
  check_resize(found, size);
  on_first(*found.comm, [&] { preallocate(found.path, size); });
});
SENNIT_MPI(MPI_File_sync, (MPI_File file), file, {
  open_file& found = file_of(file);
  on_all(*found.comm, [&] { found.storage->sync(); });
});

SENNIT_MPI(MPI_File_get_group, (MPI_File file, MPI_Group* made), file,
           result_at(made).store(file_of(file).comm->own->publish()));
SENNIT_MPI(MPI_File_get_amode, (MPI_File file, int* mode), file, given(mode) = file_of(file).mode);
SENNIT_MPI(MPI_File_set_info, (MPI_File file, MPI_Info info), file, file_of(file).advice.update(info));
SENNIT_MPI(MPI_File_get_info, (MPI_File file, MPI_Info* made), file,
           result_at(made).store(file_of(file).advice.publish()));
SENNIT_MPI(MPI_File_get_atomicity, (MPI_File file, int* flag), file, given(flag) = file_of(file).atomic);
SENNIT_MPI(MPI_File_set_atomicity, (MPI_File file, int flag), file, {
  require_same(*file_of(file).comm, flag != 0, "the ranks have given different flags");
  file_of(file).atomic = flag != 0;
});

SENNIT_MPI(MPI_File_set_view,
           (MPI_File file, MPI_Offset displacement, MPI_Datatype etype, MPI_Datatype filetype,
            const char* representation, MPI_Info info),
           file, {
             set_view(file_of(file), displacement, etype, filetype, representation);
             file_of(file).advice.update(info);
           });
SENNIT_MPI(MPI_File_get_view,
           (MPI_File file, MPI_Offset* displacement, MPI_Datatype* etype, MPI_Datatype* filetype, char* representation),
           file, {
             const file_view& view = *file_of(file).view;
             given(displacement) = view.displacement();
             result_at(etype).store(view.etype().publish());
             result_at(filetype).store(view.filetype().publish());
             store_text(view.representation(), representation, MPI_MAX_DATAREP_STRING);
           });
SENNIT_MPI_LARGE(MPI_File_get_type_extent, (MPI_File file, MPI_Datatype type, Address* extent), file,
                 given(extent) = file_of(file).view->extent_in_file(datatype_of(type)));
SENNIT_MPI(MPI_File_get_byte_offset, (MPI_File file, MPI_Offset offset, MPI_Offset* byte), file, {
  const file_view& view = *file_of(file).view;
  require(offset >= 0, MPI_ERR_ARG, "the offset is negative");
  given(byte) = view.run_at(checked_product(offset, view.unit())).offset;
});

SENNIT_MPI(MPI_File_seek, (MPI_File file, MPI_Offset offset, int whence), file, {
  open_file& found = file_of(file);
  found.position = sought_position(found, found.position, offset, whence);
});
SENNIT_MPI(MPI_File_seek_shared, (MPI_File file, MPI_Offset offset, int whence), file, {
  open_file& found = file_of(file);
  move_shared_pointer(found, [&](MPI_Offset old) { return sought_position(found, old, offset, whence); });
});
SENNIT_MPI(MPI_File_get_position, (MPI_File file, MPI_Offset* offset), file, given(offset) = file_of(file).position);
SENNIT_MPI(MPI_File_get_position_shared, (MPI_File file, MPI_Offset* offset), file,
           given(offset) = shared_position(file_of(file)));

}  // namespace sennit_mpi
