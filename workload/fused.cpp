#include "workload/fused.hpp"

#include <fmt/format.h>

#include <repencil/communicator.hpp>

#include <algorithm>
#include <cmath>
#include <memory>
#include <numbers>
#include <set>

#include "workload/loops.hpp"
#include "workload/product.hpp"

namespace repencil::cli {
namespace {

using SharedPlan = std::shared_ptr<Plan>;

struct Way {
  std::string name;
  std::int64_t array_bytes = 0;
  std::vector<const Plan*> plans;  ///< Their workspace may grow in a first call, so it is read at the end.
  std::function<void()> run;
  /// Not timed. They serve a way that keeps the inputs and outputs in arrays of its own.
  std::function<void()> load = [] {};
  std::function<void()> store = [] {};
};

/// Every way leaves `in` as it is, and writes `out`.
struct Job {
  Batch in;
  Batch out;
  std::vector<Way> ways;  ///< The fused call first.
};

Batch batch_like(const Workload& workload, const AnyArray& like, int count) {
  return {workload.comm(), count, like.layout(), like.element(), like.device()};
}

/// A pinned choice and a cap on the workspace were meant for the workload's own problem.
SharedPlan other_plan(const Workload& workload, const Problem& problem) {
  Options options = workload.scenario().options;
  options.choice = "auto";
  options.workspace.reset();
  return std::make_shared<Plan>(workload.comm(), problem, options);
}

/// The workload's transform between the same layouts, for `fields` fields.
SharedPlan plan_for(Workload& workload, int fields) {
  FftProblem problem = workload.scenario().fft();
  if (fields == problem.transform.fields) return {SharedPlan(), &workload.plan()};
  problem.field = workload.plan().input_layout();
  problem.transform.spectrum = workload.plan().output_layout();
  problem.transform.fields = fields;
  problem.transform.grid = {};
  problem.transform.pencils = false;
  return other_plan(workload, problem);
}

/// Moves arrays between two layouts, with no loss and no tuning.
SharedPlan mover(const Workload& workload, const AnyArray& from, const Layout& to) {
  const Options options{
      .device = from.device(), .compression = "none", .effort = Effort::estimate, .choice = "auto"};
  return std::make_shared<Plan>(workload.comm(), RedistributionProblem{from.element(), from.layout(), to},
                                options);
}

std::string way_name(const char* work, int batch, int fields) {
  if (fields == 1) return work;
  return fmt::format("{}, {} field{} in a call", work, batch, batch == 1 ? "" : "s");
}

Operator multiplying(const AnyArray& factors) {
  return {.form = Operator::Form::real_multiplier, .multiplier = factors.data()};
}

/// Forward, a loop, backward, for as many fields at a time as there are `spectra`.
Way three_steps(const Workload& workload, const SharedPlan& plan, const Batch& in, const Batch& out,
                const Batch& spectra, const AnyArray& factors) {
  const int batch = spectra.size();
  const auto loops = std::make_shared<Loops>(workload, spectra[0], batch);
  const auto run = [=] {
    for (int first = 0; first < in.size(); first += batch) {
      plan->start(Direction::forward, in.part(first, batch), spectra).wait();
      loops->multiply(spectra, factors);
      plan->start(Direction::backward, spectra, out.part(first, batch)).wait();
    }
  };
  const auto bytes = in.bytes() + out.bytes() + spectra.bytes() + static_cast<std::int64_t>(factors.bytes());
  return {way_name("forward, multiply, backward", batch, in.size()), bytes, {plan.get()}, run};
}

/// With the fused call alone.
Job multiplier_job(Workload& workload, const AnyArray& factors) {
  const Batch in = workload.inputs();
  const Batch out = batch_like(workload, in[0], in.size());
  const std::int64_t bytes = in.bytes() + out.bytes() + static_cast<std::int64_t>(factors.bytes());
  const auto run = [=, &plan = workload.plan()] { plan.apply(in, out, multiplying(factors)); };
  return {in, out, {{"repencil", bytes, {&workload.plan()}, run}}};
}

AnyArray real_array(const Workload& workload, const Layout& layout) {
  const Scenario& scenario = workload.scenario();
  return {workload.comm(), layout, float_element(scenario.single, false), scenario.options.device};
}

Job apply_job(Workload& workload) {
  const std::vector<Kind> kinds = workload.scenario().kinds();
  const Shape grid = workload.scenario().spectral_grid();
  AnyArray factors = real_array(workload, workload.plan().operator_layout());
  factors.fill([&](const Index& k) { return 1 / (1 + squared_wave_number(k, grid, kinds)); });
  Job job = multiplier_job(workload, factors);
  for (const int batch : std::set{1, job.in.size()}) {
    job.ways.push_back(three_steps(workload, plan_for(workload, batch), job.in, job.out,
                                   workload.outputs().part(0, batch), factors));
  }
  return job;
}

Job product_job(Workload& workload) {
  const Batch in = workload.outputs();
  const Batch out = batch_like(workload, in[0], cross_outputs);
  const Batch fields = workload.inputs();
  const std::int64_t bytes = in.bytes() + out.bytes();
  const Operator cross = cross_product(fields[0].element(), fields[0].device());
  const auto fused = [=, &plan = workload.plan()] { plan.product(in, out, cross); };
  Job job{in, out, {{"repencil", bytes, {&workload.plan()}, fused}}};

  const auto loops = std::make_shared<Loops>(workload, fields[0], cross_inputs);
  for (const int batch : {1, cross_outputs}) {
    const SharedPlan plan = plan_for(workload, batch);
    const auto run = [=] {
      for (int first = 0; first < cross_inputs; first += batch)
        plan->start(Direction::backward, in.part(first, batch), fields.part(first, batch)).wait();
      loops->cross(fields);
      for (int first = 0; first < cross_outputs; first += batch)
        plan->start(Direction::forward, fields.part(first, batch), out.part(first, batch)).wait();
    };
    job.ways.push_back({way_name("backward, multiply, forward", batch, cross_inputs),
                        bytes + fields.bytes(),
                        {plan.get()},
                        run});
  }
  return job;
}

/// Hockney's method on a stored grid of the transform's lengths, one field at a time.
class DoubledGrid {
 public:
  explicit DoubledGrid(const Workload& workload)
      : workload_(workload),
        plan_(other_plan(workload, problem())),
        spectra_(workload.comm(), 1, plan_->output_layout(), workload.scenario().output_element(),
                 plan_->device()),
        factors_(real_array(workload, plan_->output_layout())) {
    Batch green = make_fields(1);
    const Shape lengths = green[0].layout().shape();
    const std::vector<Kind> kinds = workload.scenario().kinds();
    green[0].fill([&](const Index& cell) {
      double squares = 0;
      for (int axis = 0; axis < cell.size(); ++axis) {
        const auto offset = static_cast<double>(std::min(cell[axis], lengths[axis] - cell[axis]));
        if (kinds[axis] != Kind::none) squares += offset * offset;
      }
      return 1 / (4 * std::numbers::pi * std::max(std::sqrt(squares), 0.5));
    });
    plan_->start(Direction::forward, green, spectra_).wait();
    factors_.fill(spectra_[0].values());
  }

  /// The transform of the Green's function, which is real.
  AnyArray factors_in(const Layout& layout) const {
    AnyArray result = real_array(workload_, layout);
    mover(workload_, factors_, layout)->start(Direction::forward, factors_, result).wait();
    return result;
  }

  void add_ways(Job& job) const {
    const Batch in = make_fields(job.in.size());
    const Batch out = make_fields(job.in.size());
    const Box region = field_region();
    const SharedPlan move = mover(workload_, job.in[0], in[0].window(region).layout());
    const auto pad = [=](const AnyArray& field, const AnyArray& doubled) {
      move->start(Direction::forward, field, doubled.window(region)).wait();
    };
    const auto crop = [=](const AnyArray& doubled, const AnyArray& field) {
      move->start(Direction::backward, doubled.window(region), field).wait();
    };
    const auto apply = [plan = plan_, factors = factors_](const AnyArray& from, const AnyArray& to) {
      plan->apply(from, to, multiplying(factors));
    };
    const auto each_field = [](const auto& work, const Batch& from, const Batch& to) {
      return [=] {
        for (int i = 0; i < from.size(); ++i) work(from[i], to[i]);
      };
    };
    const auto factor_bytes = static_cast<std::int64_t>(factors_.bytes());

    // A program that keeps its fields inside doubled arrays neither pads nor crops, since the zeros stay.
    for (Way way : {Way{"apply on the doubled grid",
                        in.bytes() + out.bytes() + factor_bytes,
                        {plan_.get()},
                        each_field(apply, in, out)},
                    three_steps(workload_, plan_, in, out, spectra_, factors_)}) {
      way.load = each_field(pad, job.in, in);
      way.store = each_field(crop, out, job.out);
      job.ways.push_back(way);
    }

    // One doubled array needs less memory, but its zeros must be written again.
    const auto in_place = [=](const AnyArray& from, const AnyArray& to) {
      AnyArray doubled = out[0];
      doubled.clear();
      pad(from, doubled);
      apply(doubled, doubled);
      crop(doubled, to);
    };
    job.ways.push_back({"pad, apply in place, crop",
                        job.in.bytes() + job.out.bytes() + out.part(0, 1).bytes() + factor_bytes,
                        {plan_.get(), move.get()},
                        each_field(in_place, job.in, job.out)});
  }

 private:
  FftProblem problem() const {
    FftProblem result = workload_.scenario().fft();
    result.field = std::exchange(result.transform.lengths, {});
    result.transform.fields = 1;
    return result;
  }

  Batch make_fields(int count) const {
    return {workload_.comm(), count, plan_->input_layout(), workload_.scenario().input_element(),
            plan_->device()};
  }

  /// A cyclic convolution does not mind where the field lies. In the middle, two ranks keep their own cells.
  Box field_region() const {
    const Scenario& scenario = workload_.scenario();
    Box region = Box::whole(scenario.shape);
    for (int axis = 0; axis < region.axes(); ++axis) {
      if (!is_fourier(scenario.kinds()[axis]) || !scenario.transform.modes.empty()) continue;
      region.lower[axis] += (scenario.shape[axis] + 1) / 2;
      region.upper[axis] += region.lower[axis];
    }
    return region;
  }

  const Workload& workload_;
  SharedPlan plan_;
  Batch spectra_;
  AnyArray factors_;
};

Job convolve_job(Workload& workload) {
  const DoubledGrid doubled(workload);
  Job job = multiplier_job(workload, doubled.factors_in(workload.plan().operator_layout()));
  doubled.add_ways(job);
  return job;
}

void randomize_all(Batch& arrays) {
  for (AnyArray& array : arrays) array.randomize();
}

double largest_difference(const Workload& workload, Job& job) {
  Batch fused = batch_like(workload, job.out[0], job.out.size());
  randomize_all(job.in);
  double largest = 0;
  for (const Way& way : job.ways) {
    randomize_all(job.out);
    way.load();
    way.run();
    way.store();
    for (int i = 0; i < fused.size(); ++i) {
      if (&way == &job.ways.front()) {
        fused[i].copy_from(job.out[i]);
      } else {
        largest = std::max(largest, job.out[i].distance(workload.comm(), fused[i].values()));
      }
    }
  }
  return largest;
}

}  // namespace

const Timed& FusedTimes::fastest() const {
  return *std::ranges::min_element(unfused, {}, &Timed::milliseconds);
}

std::int64_t FusedTimes::least_bytes() const {
  return std::ranges::min_element(unfused, {}, &Timed::bytes)->bytes;
}

FusedTimes race_fused(Workload& workload, int repeats) {
  const Op op = workload.scenario().op;
  Job job = op == Op::product    ? product_job(workload)
            : op == Op::convolve ? convolve_job(workload)
                                 : apply_job(workload);
  FusedTimes result;
  result.difference = largest_difference(workload, job);

  std::vector<Contender> contenders;
  contenders.reserve(job.ways.size() + 1);
  for (const Way& way : job.ways) {
    const auto run = [&] {
      way.run();
      job.out[0].synchronize();
    };
    const auto prepare = [&] {
      randomize_all(job.in);
      way.load();
      job.out[0].synchronize();
    };
    contenders.push_back({way.name, run, prepare});
  }
  contenders.push_back(workload.copy("copy"));
  const std::vector<double> times = race(workload.comm(), contenders, repeats);

  const Communicator comm = Communicator::wrap(workload.comm());
  const auto timed = [&](std::size_t i) {
    const Way& way = job.ways[i];
    std::int64_t bytes = way.array_bytes;
    for (const Plan* plan : way.plans) bytes += plan->report().workspace_bytes;
    return Timed{way.name, times[i], comm.allreduce(bytes, max)};
  };
  result.fused = timed(0);
  for (std::size_t i = 1; i < job.ways.size(); ++i) result.unfused.push_back(timed(i));
  result.operand_bytes = comm.allreduce(job.ways[0].array_bytes, max);
  result.copy_milliseconds = times.back();
  return result;
}

}  // namespace repencil::cli
