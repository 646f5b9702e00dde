// Checkpoints a distributed 3-D array into one file, and restores it on a different number of ranks.
//
//   checkpoint                 saves from 4 local ranks, restores on 3, and removes the file
//   checkpoint save FILE       each of these also runs under a launcher, on any number of ranks
//   checkpoint restore FILE
#include <sennit/file.hpp>
#include <sennit/sennit.hpp>

#include <unistd.h>

#include <array>
#include <cstdio>
#include <filesystem>
#include <stdexcept>
#include <string>
#include <vector>

namespace {

// The file holds these three numbers, then the whole array in [z][y][x] order, so it does not depend on the ranks.
using header = std::array<std::size_t, 3>;
constexpr std::size_t nx = 60, ny = 50, nz = 40;

double field(std::size_t x, std::size_t y, std::size_t z) { return static_cast<double>((z * 1000 + y) * 1000 + x); }

// One rank's columns of the array. They are split along x and y, so every row of the file has several owners.
class block {
 public:
  explicit block(const sennit::any_communicator& comm) {
    const auto rank = static_cast<std::size_t>(comm.rank());
    const auto ranks = static_cast<std::size_t>(comm.size());
    const std::size_t down = ranks % 2 == 0 && ranks > 2 ? 2 : 1;
    const std::size_t across = ranks / down;
    x0_ = nx * (rank % across) / across;
    y0_ = ny * (rank / across) / down;
    width_ = nx * (rank % across + 1) / across - x0_;
    height_ = ny * (rank / across + 1) / down - y0_;
    cells_.resize((width_ + 2) * (height_ + 2) * nz);
  }

  // The cells without their halo, in memory and in the file.
  sennit::strided_layout interior() {
    return sennit::strided(&at(0, 0, 0), {.count = height_, .block = width_, .stride = width_ + 2},
                           {.count = nz, .stride = (width_ + 2) * (height_ + 2)});
  }
  [[nodiscard]] sennit::file_layout place() const {
    return sennit::file_strided<double>(sizeof(header) + sizeof(double) * (y0_ * nx + x0_),
                                        {.count = height_, .block = width_, .stride = nx},
                                        {.count = nz, .stride = nx * ny});
  }

  // Calls visit(cell, the field's value there).
  void for_each(auto visit) {
    for (std::size_t z = 0; z < nz; ++z) {
      for (std::size_t y = 0; y < height_; ++y) {
        for (std::size_t x = 0; x < width_; ++x) visit(at(x, y, z), field(x0_ + x, y0_ + y, z));
      }
    }
  }

 private:
  double& at(std::size_t x, std::size_t y, std::size_t z) {
    return cells_[(z * (height_ + 2) + y + 1) * (width_ + 2) + x + 1];
  }

  std::size_t x0_, y0_, width_, height_;
  std::vector<double> cells_;  // with a halo of one cell in x and y
};

void save(sennit::any_communicator& comm, const std::string& path) {
  block mine(comm);
  mine.for_each([](double& cell, double value) { cell = value; });

  sennit::file<> file = sennit::open_all(comm, path, sennit::open_mode::create);
  sennit::write_all(comm, file, mine.interior(), mine.place());
  file.sync();
  sennit::barrier(comm);
  if (comm.rank() != 0) return;
  file.write_at(header{nx, ny, nz}, 0);  // last, so that a checkpoint which was cut short has none
  file.sync();
  std::printf("saved %zu x %zu x %zu cells from %d ranks\n", nx, ny, nz, comm.size());
}

void restore(sennit::any_communicator& comm, const std::string& path) {
  sennit::file<> file = sennit::open_all(comm, path, sennit::open_mode::read);
  header found{};
  file.read_at(found, 0);
  if (found != header{nx, ny, nz}) throw std::runtime_error(path + " is not a finished checkpoint of this array");

  block mine(comm);
  if (sennit::read_all(comm, file, mine.interior(), mine.place()) != mine.place().size_bytes()) {
    throw std::runtime_error(path + " is too short");
  }
  mine.for_each([](double cell, double value) {
    if (cell != value) throw std::runtime_error("a restored cell is wrong");
  });
  sennit::barrier(comm);
  if (comm.rank() == 0) std::printf("restored and checked them on %d ranks\n", comm.size());
}

int run(int ranks, decltype(&save) step, const std::string& path) {
  return sennit::launch(ranks, [&](sennit::job& job) {
    sennit::communicator<sennit::shm> comm{job};  // add sennit::tcp to span hosts
    step(comm, path);
  });
}

}  // namespace

int main(int argc, char** argv) {
  const std::vector<std::string> words(argv + 1, argv + argc);
  if (words.size() == 2 && words[0] == "save") return run(4, save, words[1]);
  if (words.size() == 2 && words[0] == "restore") return run(3, restore, words[1]);
  if (!words.empty()) {
    std::fputs("usage: checkpoint [save FILE | restore FILE]\n", stderr);
    return 2;
  }
  const std::string path = std::filesystem::temp_directory_path() / ("checkpoint-" + std::to_string(::getpid()));
  const bool worked = run(4, save, path) == 0 && run(3, restore, path) == 0;
  std::filesystem::remove(path);
  return worked ? 0 : 1;
}
