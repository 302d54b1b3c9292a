#include "tune/search.hpp"

#include <algorithm>
#include <map>

#include "base/hash.hpp"
#include "base/text.hpp"
#include "mpi/agree.hpp"
#include "plan/build.hpp"
#include "run/devices.hpp"
#include "run/report.hpp"
#include "transport/registry.hpp"
#include "tune/candidates.hpp"
#include "tune/stopwatch.hpp"

namespace repencil::core {
namespace {

/// Equal for choices that do the same on this rank, as all message transports do if it has no messages.
std::uint64_t fingerprint(const Schedule& schedule, int rank) {
  std::string text = fmt::format("{} {} {} {}", rank, schedule.choice.engine, schedule.choice.kernel,
                                 schedule.is_aggregated());
  const auto add = std::back_inserter(text);
  for (const Operation operation : {Operation::forward, Operation::backward}) {
    const Program& program = schedule.program(operation);
    for (const Stage& stage : program.stages) fmt::format_to(add, "|{}{}", work_of(stage), stage.box);
    for (const int number : program.exchanges) {
      for (const Message& message : schedule.exchanges[number].sends) {
        fmt::format_to(add, "|{}{}{}{}", message.peer, message.transport, fmt::join(message.cuts, ","),
                       message.pieces.empty() ? Index() : message.pieces[0].strides);
      }
    }
  }
  return stable_hash(text);
}

/// Improves one dimension of the best choice at a time. All that it decides on has been reduced over the
/// ranks, so they all take the same path.
class Search {
 public:
  Search(const std::shared_ptr<const Context>& context, const Progress& progress)
      : context_(*context), options_(context->options), progress_(progress), stopwatch_(context) {}

  Findings run() {
    std::vector<Dimension> dimensions;
    Choice first;
    agree(context_.comm, [&] {
      dimensions = dimensions_of(context_.job, options_);
      first = first_candidate(options_);
      build(context_.job, first, context_.comm.rank());  // A faulty job is no fault of the candidates.
    });
    first = common({first})[0];
    const double usual = entries_[consider(first)].timing.trial.max_seconds;
    const std::array<double, 4> budgets{0, std::max(7.0, 25 * usual), std::max(60.0, 250 * usual), INFINITY};
    budget_ = options_.tune_seconds.value_or(budgets.at(static_cast<int>(*options_.effort)));

    const bool exhaustive = options_.effort == Effort::exhaustive;
    steps_ = static_cast<double>(dimensions.size() + 2) * (exhaustive ? 4 : 1);
    if (exhaustive) try_all(cross(dimensions, first), 0.75 * steps_);
    // If nothing has run yet, what needs least workspace is the likeliest to lead to something that does.
    const auto incumbent = [&] { return best() != nullptr ? *best() : least(); };
    for (std::size_t known = 0; known != entries_.size();) {
      known = entries_.size();
      for (const Dimension& dimension : dimensions) try_all(dimension(incumbent().choice));
      const std::size_t exchanges = incumbent().exchanges;
      for (std::size_t i = 0; i < exchanges && exchanges > 1; ++i) {
        try_all(exchange_dimension(options_, i, exchanges)(incumbent().choice),
                1 / static_cast<double>(exchanges));
      }
      if (options_.effort == Effort::measure) break;
    }
    if (best() != nullptr &&
        !keeps_layouts(*best())) {  // For programs that share the wisdom but not the grid.
      Choice unmoved = best()->choice;
      unmoved.grid = first.grid;
      unmoved.by_nodes = first.by_nodes;
      unmoved.pencils = first.pencils;
      if (has_time(1)) consider(unmoved);
    }
    confirm();
    tell_progress(1);
    return findings();
  }

 private:
  struct Entry {
    Choice choice;
    Timing timing;
    std::size_t exchanges = 0;
    std::pair<Index, bool> grid;  // As settled, and whether it is cut by nodes.
  };

  static std::vector<Choice> cross(const std::vector<Dimension>& dimensions, const Choice& first) {
    std::vector<Choice> all{first};
    for (const Dimension& dimension : dimensions) {
      for (const Choice& choice : std::vector(all)) {
        const std::vector<Choice> variants = dimension(choice);
        all.insert(all.end(), variants.begin(), variants.end());
      }
    }
    return all;
  }

  /// Rank 0's list. Ranks may differ in the transports and engines that they find.
  std::vector<Choice> common(const std::vector<Choice>& own) const {
    std::string lines;
    for (const Choice& choice : own) lines += to_text(choice) + '\n';
    lines = first_text(context_.comm, lines);
    Choice blank = estimated_choice(options_);
    blank.engine.clear();
    std::vector<Choice> choices;
    for (const std::string_view line : split(lines, "\n")) choices.push_back(read_choice(line, blank));
    return choices;
  }

  bool keeps_layouts(const Entry& entry) const {
    return entry.grid == entries_[0].grid && !entry.choice.pencils;
  }

  /// A later candidate must win clearly, so that noise alone does not unseat the estimate.
  const Entry* best(bool with_same_layouts = false) const {
    const Entry* found = nullptr;
    for (const Entry& entry : entries_) {
      if (!entry.timing.is_complete() || (with_same_layouts && !keeps_layouts(entry))) continue;
      if (found == nullptr || entry.timing.trial.max_seconds < 0.97 * found->timing.trial.max_seconds)
        found = &entry;
    }
    return found;
  }

  const Entry& least() const {
    return *std::min_element(entries_.begin(), entries_.end(), [](const Entry& a, const Entry& b) {
      return a.timing.trial.workspace_bytes < b.timing.trial.workspace_bytes;
    });
  }

  /// Whether less than that share of the budget is spent.
  bool has_time(double share) {
    elapsed_ = context_.comm.allreduce(MPI_Wtime() - start_, max);
    return elapsed_ < share * budget_;
  }

  void tell_progress(double done) {
    agree(context_.comm, [&] {
      const CallbackScope scope;
      if (progress_) progress_(done);
    });
  }

  /// Times a choice unless one that does the same has been, and gives its entry.
  std::size_t consider(const Choice& choice) {
    const Communicator& comm = context_.comm;
    Entry entry{choice};
    Report report{to_text(choice)};
    std::uint64_t print = stable_hash(report.choice);
    const std::optional<Error> error = attempt_jointly(comm, [&] {
      const Schedule schedule = build(context_.job, choice, comm.rank());
      report = report_of(schedule);
      entry.exchanges = report.stages.size() - 1;
      entry.grid = {schedule.choice.grid, schedule.choice.by_nodes};
      print = fingerprint(schedule, comm.rank());
    });
    const auto [known, fresh] = known_.try_emplace(comm.allreduce(print, bit_xor), entries_.size());
    if (!fresh) return known->second;

    Trial& trial = entry.timing.trial;
    const std::int64_t cap = options_.tune_workspace.value_or(INT64_MAX);
    const std::int64_t needed = comm.allreduce(report.workspace_bytes, max);
    if (!error && needed <= cap)
      entry.timing = stopwatch_.time(choice, best() != nullptr ? best()->timing.trial.max_seconds : INFINITY);
    trial.choice = error ? to_text(choice) : report.choice;
    if (trial.workspace_bytes == 0) trial.workspace_bytes = needed;
    if (trial.workspace_bytes > cap) trial.note = "its workspace is over the cap";
    if (error) trial.note = error->what();
    entries_.push_back(std::move(entry));
    return known->second;
  }

  /// Then joins the transports that were best forward to those that were best backward.
  void try_all(const std::vector<Choice>& own, double steps = 1) {
    const std::vector<Choice> choices = common(own);
    std::array<const Choice*, 2> fastest{};
    std::array<double, 2> records{INFINITY, INFINITY};
    constexpr double searching = 0.75;  // The rest of the budget is for confirming the winner.
    for (const Choice& choice : choices) {
      if (!has_time(searching) && best() != nullptr) return;
      step_ += steps / static_cast<double>(choices.size());
      tell_progress(std::min(std::max(step_ / steps_, elapsed_ / budget_), 0.99));
      const Timing timing = entries_[consider(choice)].timing;
      for (const int back : {0, 1}) {
        if (timing.trial.iterations == 0 || timing.by_direction[back] >= 0.97 * records[back]) continue;
        fastest[back] = &choice;
        records[back] = timing.by_direction[back];
      }
    }
    if (fastest[0] == nullptr || fastest[1] == nullptr || !has_time(searching)) return;
    Choice joined = *fastest[0];
    joined.configs[1] = fastest[1]->configs[1];
    consider(joined);
  }

  /// The machine may have been busy while the first candidate was timed, so a rival must beat it twice.
  void confirm() {
    if (!entries_[0].timing.is_complete() || best() == entries_.data()) return;
    for (const std::ptrdiff_t i : {std::ptrdiff_t{0}, best() - entries_.data()}) {
      if (!has_time(1) || best() == entries_.data()) return;
      Timing& timing = entries_[i].timing;
      Timing again = stopwatch_.time(entries_[i].choice, INFINITY);
      again.trial.choice = timing.trial.choice;
      if (again.is_complete() && (i != 0 || again.trial.max_seconds < timing.trial.max_seconds))
        timing = again;
    }
  }

  Findings findings() {
    has_time(1);
    Findings result{{.source = "timing", .seconds = elapsed_}, entries_[0].choice};
    const Entry* const winner = best();
    for (const Entry& entry : entries_) {
      result.tuning.trials.push_back(entry.timing.trial);
      if (&entry == winner) result.tuning.trials.back().note = "winner";
    }
    if (winner != nullptr) result.best = winner->choice;
    if (const Entry* unmoved = best(true)) {
      result.best_unmoved = unmoved->choice;
      result.best_unmoved->grid = {};
      result.best_unmoved->by_nodes = false;
    }
    const std::int64_t needed = least().timing.trial.workspace_bytes;
    if (winner == nullptr && needed > options_.tune_workspace.value_or(INT64_MAX)) {
      fail(ErrorCode::out_of_memory,
           "no choice fits into a tune_workspace of {} bytes: the leanest needs at least {}",
           *options_.tune_workspace, needed);
    }
    return result;
  }

  const Context& context_;
  const Options& options_;
  const Progress& progress_;
  Stopwatch stopwatch_;
  std::vector<Entry> entries_;
  std::map<std::uint64_t, std::size_t> known_;  // From fingerprint to entry.
  double start_ = MPI_Wtime();
  double elapsed_ = 0;
  double budget_ = INFINITY;
  double step_ = 0;  // Progress, in dimensions.
  double steps_ = 1;
};

}  // namespace

Findings search(const std::shared_ptr<const Context>& context, const Progress& progress) {
  return Search(context, progress).run();
}

}  // namespace repencil::core
