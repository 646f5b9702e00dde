#include "driver/report.hpp"

#include <sennit/base/settings.hpp>

#include <algorithm>
#include <cmath>
#include <cstdio>
#include <fstream>

namespace bench {
namespace {

std::string decimal(double value, int places) {
  std::array<char, 64> text{};
  std::snprintf(text.data(), text.size(), "%.*f", places, value);
  return text.data();
}

// To three significant digits, or to a whole number.
std::string rounded(double value) {
  return decimal(value, value > 0 ? std::clamp(2 - static_cast<int>(std::floor(std::log10(value))), 0, 5) : 0);
}

bool measured(const std::optional<figure>& cell) { return cell && !cell->failed; }

// The figure of the leftmost sennit column, which the lead and the rate are about.
std::optional<double> ours(const standings& result, const row& line) {
  for (std::size_t who = 0; who < line.figures.size(); ++who) {
    if (result.contestants[who].is != contestant::role::sennit || !line.figures[who]) continue;
    if (measured(line.figures[who]) && line.figures[who]->value > 0) return line.figures[who]->value;
    break;
  }
  return std::nullopt;
}

std::string lead_of(const standings& result, const row& line) {
  std::optional<double> best;
  for (std::size_t who = 0; who < line.figures.size(); ++who) {
    if (result.contestants[who].is != contestant::role::peer || !measured(line.figures[who])) continue;
    best = std::min(best.value_or(line.figures[who]->value), line.figures[who]->value);
  }
  const std::optional<double> own = ours(result, line);
  return best && own ? decimal(*best / *own, 2) : "";
}

std::string processor() {
  std::ifstream file("/proc/cpuinfo");
  for (std::string line; std::getline(file, line);) {
    if (line.starts_with("model name")) return std::string(sennit::detail::trimmed(line.substr(line.find(':') + 1)));
  }
  return "unknown";
}

std::string json_text(std::string_view text) {
  std::string out = "\"";
  for (const char letter : text) {
    if (letter == '"' || letter == '\\') out += '\\';
    out += static_cast<unsigned char>(letter) < ' ' ? ' ' : letter;
  }
  return out + '"';
}

std::string csv_text(std::string_view text) {
  if (text.find_first_of(",\"\n") == std::string_view::npos) return std::string(text);
  std::string out = "\"";
  for (const char letter : text) out.append(letter == '"' ? 2 : 1, letter);
  return out + '"';
}

constexpr std::array field_names{"workload", "size",  "contestant", "role",    "metric", "value",
                                 "unit",     "bytes", "rounds",     "line_ns", "status"};
using record = std::array<std::string, field_names.size()>;

std::vector<record> records(const standings& result, std::string (*text)(std::string_view), const std::string& none) {
  constexpr std::array roles{"sennit", "baseline", "peer"};
  std::vector<record> all;
  for (const row& line : result.rows) {
    for (std::size_t who = 0; who < line.figures.size(); ++who) {
      if (!line.figures[who]) continue;
      const figure& cell = *line.figures[who];
      const contestant& player = result.contestants[who];
      all.push_back({text(line.subject.what->name), std::to_string(line.subject.size), text(player.name),
                     text(roles.at(static_cast<std::size_t>(player.is))), text(line.metric),
                     cell.failed ? none : decimal(cell.value, 3), text(line.unit), decimal(line.bytes, 0),
                     std::to_string(cell.rounds), line.line_ns > 0 ? decimal(line.line_ns, 1) : none,
                     text(cell.failed   ? "failed"
                          : line.unlike ? "unlike"
                                        : "ok")});
    }
  }
  return all;
}

}  // namespace

void write_table(std::ostream& out, const standings& result) {
  std::vector<std::vector<std::string>> grid{{"case", "unit"}};
  for (const contestant& player : result.contestants) grid[0].push_back(player.name);
  grid[0].insert(grid[0].end(), {"lead", "GB/s", "line"});
  for (const row& line : result.rows) {
    const bool plain = line.metric == "time" || line.metric.empty();
    auto& cells = grid.emplace_back(std::vector{line.subject.name() + (plain ? "" : ' ' + line.metric), line.unit});
    for (const auto& cell : line.figures) cells.push_back(!cell ? "" : cell->failed ? "failed" : rounded(cell->value));
    const std::optional<double> own = ours(result, line);
    cells.push_back(lead_of(result, line));
    cells.push_back(own && line.bytes > 0 ? rounded(line.bytes / *own) : "");
    cells.push_back(line.unlike ? "unlike" : line.line_ns > 0 ? decimal(line.line_ns, 0) : "");
  }

  std::vector<std::size_t> widths(grid[0].size());  // 0 hides a column that has only its heading
  for (const auto& cells : std::span(grid).subspan(1)) {
    for (std::size_t nth = 0; nth < cells.size(); ++nth) {
      if (!cells[nth].empty()) widths[nth] = std::max({widths[nth], cells[nth].size(), grid[0][nth].size()});
    }
  }
  for (const auto& cells : grid) {
    std::string text = cells[0] + std::string(widths[0] - cells[0].size(), ' ');
    for (std::size_t nth = 1; nth < cells.size(); ++nth) {
      if (widths[nth] != 0) text += std::string(widths[nth] + 2 - cells[nth].size(), ' ') + cells[nth];
    }
    out << text.erase(text.find_last_not_of(' ') + 1) << '\n';
  }
  out << "\nLess is better; times are for one operation. Processor: " << processor() << '\n';
  if (widths.end()[-3] != 0) out << "lead: the best MPI's figure over that of the first sennit column\n";
  if (widths.end()[-2] != 0) out << "GB/s: of the first sennit column\n";
  if (widths.end()[-1] != 0) out << "line: the ns that a cache line took between the two cores in these rounds\n";
}

void write_csv(std::ostream& out, const standings& result) {
  out << joined(std::vector<std::string>(field_names.begin(), field_names.end()), ",") << '\n';
  for (const record& fields : records(result, csv_text, "")) out << joined(fields, ",") << '\n';
}

void write_json(std::ostream& out, const standings& result) {
  std::vector<std::string> objects;
  for (record& fields : records(result, json_text, "null")) {
    for (std::size_t nth = 0; nth < fields.size(); ++nth)
      fields[nth] = json_text(field_names[nth]) + ": " + fields[nth];
    objects.push_back("  {" + joined(fields) + '}');
  }
  out << "{\"processor\": " << json_text(processor()) << ", \"results\": [\n" << joined(objects, ",\n") << "\n]}\n";
}

}  // namespace bench
