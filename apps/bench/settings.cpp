#include "bench/settings.hpp"

#include "bench/halo.hpp"
#include "bench/step.hpp"
#include "bench/transpose.hpp"
#include "common/flags.hpp"
#include "common/program.hpp"

#include <CLI/CLI.hpp>

#include <algorithm>

namespace bench {
namespace {

using app::add_choices;
using app::add_count;
using app::add_typed;
using Names = std::vector<std::string>;

void add_schedule_flags(CLI::App& command, Schedule& schedule) {
  add_count(command, "--rounds", schedule.rounds, 10'000,
            "Timed rounds, of which the median counts")
      ->default_str(std::to_string(schedule.rounds));
  CLI::Option* round_time =
      add_count(command, "--round-ms", schedule.round_milliseconds, 60'000, "Milliseconds a round")
          ->default_str(std::to_string(schedule.round_milliseconds));
  add_count(command, "--iterations", schedule.iterations, 1'000'000'000,
            "Calls a round, in place of a time")
      ->excludes(round_time);
}

/// Adds the flags that every benchmark has.
void add_common_flags(CLI::App& command, const MethodNames& methods, Settings& settings) {
  Setup& setup = settings.setup;
  add_choices(command, "--methods", setup.methods, methods.all, "What to time");
  add_choices(command, "--routes", setup.routes, route_names(),
              "Rows of halolink for each; by default auto, its own choice");
  const auto set_memory = [&setup](const std::string& name) {
    if (name == "host" || name == "cpu") setup.memory = halolink::Memory::host;
    if (name == "device" || name == "gpu") setup.memory = halolink::Memory::device;
  };
  command
      .add_option_function<std::string>("--memory", set_memory,
                                        "Where the arrays lie; by default on the GPU, if any")
      ->transform(CLI::IsMember({"auto", "device", "gpu", "host", "cpu"}, CLI::ignore_case));
  command.add_flag("--plain-mpi-init", settings.plain_mpi_init,
                   "Starts MPI with MPI_Init, as most programs do");
  command.add_flag("--whole-pages", setup.whole_pages,
                   "Rounds the size of large device arrays up to a multiple of 2 MiB");
  add_schedule_flags(command, setup.schedule);
  command.add_option("--json", settings.json_file, "Records the run")->type_name("FILE");
  command.add_option("--csv", settings.csv_file, "The same, as a table")->type_name("FILE");
  command.add_option("--label", settings.label, "Names the run in those files, and in plots");

  command.parse_complete_callback([&settings, &setup, methods] {
    if (!settings.json_file.empty() && settings.json_file == settings.csv_file) {
      throw CLI::ValidationError("--json and --csv name the same file.");
    }
    Names& chosen = setup.methods;
    if (chosen.empty())
      chosen = setup.memory == halolink::Memory::host ? methods.for_host : methods.usual;
    if (std::all_of(chosen.begin(), chosen.end(), is_baseline)) {
      if (!setup.routes.empty()) chosen.emplace_back(halolink_method);
    } else if (setup.routes.empty()) {
      setup.routes = {own_choice};
    }
  });
}

/// The flags that choose and change `halo`'s cases.
class CaseFlags {
 public:
  explicit CaseFlags(CLI::App& halo) {
    Names names;
    for (const HaloCase& each : presets()) names.push_back(each.name);
    add_choices(halo, "--cases", chosen_, names,
                "By default the first four, unless flags describe your own");
    CLI::Option* cells = add_typed(halo, "--cells", cells_, app::read_cells,
                                   "Your own grid: cells a rank, such as 128x128x64 or 128^3");
    add_typed(halo, "--global-cells", global_cells_, app::read_cells, "The same, over all ranks")
        ->excludes(cells);
    add_typed(halo, "--ghosts", ghosts_, app::read_count, "The ghost width of each grid");
    add_typed(halo, "--fields", fields_, app::read_count, "The fields of each grid");
    add_typed(halo, "--periodic", grid_.periodic, app::read_axes,
              "Such as xz or none; by default all");
    add_typed(halo, "--split", grid_.ranks, app::read_split,
              "Ranks along each axis, such as 1x2x4; 0 leaves one to MPI");
    halo.add_option("--type", type_, "Of a grid's values")
        ->transform(CLI::IsMember({"float", "double"}, CLI::ignore_case))
        ->capture_default_str();
    add_typed(halo, "--list-owned", list_owned_, app::read_count,
              "Owned doubles a rank; by default 1M");
    add_typed(halo, "--list-ghosts", list_ghosts_, app::read_count,
              "Scattered ghosts a rank; by default 100k");
  }
  CaseFlags(const CaseFlags&) = delete;
  CaseFlags& operator=(const CaseFlags&) = delete;
  ~CaseFlags() = default;

  std::vector<HaloCase> cases() const {
    const bool own_grid = cells_ || global_cells_;
    const bool own_list = list_owned_ || list_ghosts_;
    const bool all = chosen_.empty() && !own_grid && !own_list;
    std::vector<HaloCase> wanted;
    for (const HaloCase& each : presets()) {
      const bool named = std::count(chosen_.begin(), chosen_.end(), each.name) > 0;
      const bool is_usual = all && !std::holds_alternative<BoxesCase>(each.shape);
      if (is_usual || named || (own_list && std::holds_alternative<ListCase>(each.shape))) {
        wanted.push_back(each);
      }
    }
    if (own_grid)
      wanted.push_back({"custom", grid(cells_ ? *cells_ : *global_cells_, 1, 1, !cells_)});
    return wanted;
  }

 private:
  std::vector<HaloCase> presets() const {
    return {{"small", grid({64, 64, 64}, 1, 1)},
            {"medium", grid({128, 128, 128}, 2, 4)},
            {"large", grid({256, 256, 256}, 3, 4)},
            {"list", ListCase{list_owned_.value_or(1'000'000), list_ghosts_.value_or(100'000)}},
            {"one-box", BoxesCase{128, 1}},
            {"boxes", BoxesCase{128, 4}}};
  }

  /// With the flags' changes.
  GridCase grid(const app::Cell& cells, int ghosts, int fields, bool global = false) const {
    GridCase changed = grid_;
    changed.cells = cells;
    changed.cells_are_global = global;
    changed.ghosts = ghosts_.value_or(ghosts);
    changed.fields = fields_.value_or(fields);
    changed.precision = type_ == "float" ? Precision::float32 : Precision::float64;
    return changed;
  }

  Names chosen_;
  GridCase grid_;
  std::string type_ = "double";
  std::optional<app::Cell> cells_;
  std::optional<app::Cell> global_cells_;
  std::optional<int> ghosts_;
  std::optional<int> fields_;
  std::optional<int> list_owned_;
  std::optional<int> list_ghosts_;
};

std::vector<int> read_sides(const std::string& text, std::size_t largest) {
  std::vector<int> sides;
  for (const std::size_t side : app::read_sizes(text)) {
    if (side == 0 || side % 2 != 0 || side > largest) {
      throw std::invalid_argument(std::to_string(side) + " is not an even number from 2 to " +
                                  std::to_string(largest) + ".");
    }
    sides.push_back(static_cast<int>(side));
  }
  return sides;
}

/// For a benchmark whose cases are the sides of a square or a cube.
void add_sides(CLI::App& command, const MethodNames& methods, const std::string& usual,
               std::size_t largest, Settings& settings) {
  const auto read = [largest](const std::string& text) { return read_sides(text, largest); };
  add_typed(command, "--sides", settings.sides, read,
            "Cells along each side of the whole grid; by default " + usual);
  add_common_flags(command, methods, settings);
  command.final_callback([&settings, read, usual] {
    if (settings.sides.empty()) settings.sides = read(usual);
  });
}

void add_transfers(CLI::App& command, Pattern pattern, const std::string& usual_sizes,
                   Settings& settings) {
  add_typed(command, "--sizes", settings.sizes, app::read_sizes,
            "Message sizes; by default " + usual_sizes);
  if (pattern != Pattern::pingpong) {
    add_count(command, "--window", settings.window, 10'000,
              "Messages in flight; by default 64, or fewer if large");
  }
  MethodNames methods = transfer_methods();
  if (pattern == Pattern::matrix) methods.usual = {"mpi-host", "cuda-aware", halolink_method};
  add_common_flags(command, methods, settings);
  command.final_callback([&settings, pattern, usual_sizes] {
    settings.pattern = pattern;
    if (settings.sizes.empty()) settings.sizes = app::read_sizes(usual_sizes);
  });
}

}  // namespace

Settings read_settings(int argc, char** argv) {
  Settings settings;
  CLI::App cli("Times halolink beside plain MPI and CUDA, and checks the data of each.");
  cli.require_subcommand(1);
  cli.ignore_case();

  add_sides(*cli.add_subcommand("step", "A whole Jacobi step, with its halo and its residual"),
            step_methods(), "1024,4096,8192", largest_step_side, settings);
  add_sides(*cli.add_subcommand("transpose", "A cube of doubles, from pencils along x to along y"),
            transpose_methods(), "512", largest_transpose_side, settings);

  CLI::App& halo = *cli.add_subcommand("halo", "A halo exchange over all ranks");
  CaseFlags case_flags(halo);
  add_common_flags(halo, halo_methods(), settings);

  const std::string ladder = "16,4KiB,64KiB,1MiB,16MiB,256MiB";
  add_transfers(*cli.add_subcommand("pingpong", "Send and receive, on two ranks"),
                Pattern::pingpong, ladder, settings);
  add_transfers(*cli.add_subcommand("bandwidth", "Many messages in flight one way, on two ranks"),
                Pattern::bandwidth, ladder, settings);
  add_transfers(*cli.add_subcommand("matrix", "That bandwidth between all pairs of ranks"),
                Pattern::matrix, "1MiB", settings);

  app::parse_command_line(cli, argc, argv);
  settings.benchmark = cli.get_subcommands().front()->get_name();
  if (halo.parsed()) settings.cases = case_flags.cases();
  return settings;
}

}  // namespace bench
