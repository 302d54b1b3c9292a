// A program written for release 0.1 that uses every public C++ name. It must compile and pass with any later
// version.
#include <repencil/export.h>
#include <repencil/version.h>
#include <repencil/array.hpp>
#include <repencil/collective.hpp>
#include <repencil/communicator.hpp>
#include <repencil/error.hpp>
#include <repencil/fft.hpp>
#include <repencil/gpu.hpp>
#include <repencil/halo.hpp>
#include <repencil/index.hpp>
#include <repencil/json.hpp>
#include <repencil/layout.hpp>
#include <repencil/mpi_guard.hpp>
#include <repencil/npy.hpp>
#include <repencil/operands.hpp>
#include <repencil/operator.hpp>
#include <repencil/options.hpp>
#include <repencil/plan.hpp>
#include <repencil/problem.hpp>
#include <repencil/redistribution.hpp>
#include <repencil/reduction.hpp>
#include <repencil/repencil.hpp>
#include <repencil/report.hpp>
#include <repencil/reproducible.hpp>
#include <repencil/trace.hpp>
#include <repencil/transform.hpp>
#include <repencil/whole_array.hpp>

#include <cstdio>
#include <numbers>
#include <set>
#include <span>

#define CHECK(...) check((__VA_ARGS__), __LINE__)
#define REFUSED(code, ...) CHECK(code_of([&] { __VA_ARGS__; }) == rp::ErrorCode::code)

namespace rp = repencil;
using Complex = std::complex<double>;
using Ints = std::vector<int>;
using Longs = std::vector<std::int64_t>;
using K = rp::Kind;

static const rp::Shape shape{6, 5};
static constexpr rp::Device cpu = rp::Device::cpu;
static constexpr rp::Element real = rp::Element::of<double>();

static void check(bool holds, int line) {
  if (holds) return;
  std::fprintf(stderr, "caller.cpp:%d: check failed\n", line);
  MPI_Abort(MPI_COMM_WORLD, 1);
}

static std::optional<rp::ErrorCode> code_of(const std::function<void()>& call) {
  try {
    call();
  } catch (const rp::Error& error) {
    return error.code();
  }
  return std::nullopt;
}

template <class... Enum>
static bool counts_from(int next, Enum... values) {
  return ((static_cast<int>(values) == next++) && ...);
}

template <class Enum>
static bool differ(std::initializer_list<Enum> values) {
  return std::set<Enum>(values).size() == values.size();
}

static bool near(Complex a, Complex b) { return std::abs(a - b) < 1e-9; }
static double sample(const rp::Index& i) { return static_cast<double>((7 * i[0] + i[1] * i[1] + 3) % 11); }
static void set_sample(const rp::Index& i, double& value) { value = sample(i); }
static void is_sample(const rp::Index& i, double value) { CHECK(near(value, sample(i))); }
static void is_tripled(const rp::Index& i, double value) { CHECK(near(value, 3 * sample(i))); }

// What cell j of n adds to coefficient k, as scipy.fft defines it.
static Complex weight(K kind, double n, double k, double j) {
  const double pi = std::numbers::pi;
  if (kind == K::fft || kind == K::rfft) return std::polar(1.0, -2 * pi * k * j / n);
  if (kind == K::dct1) return (j == 0 || j == n - 1 ? 1 : 2) * std::cos(pi * k * j / (n - 1));
  if (kind == K::dct2) return 2 * std::cos(pi * k * (j + 0.5) / n);
  if (kind == K::dct3) return (j == 0 ? 1 : 2) * std::cos(pi * (k + 0.5) * j / n);
  if (kind == K::dct4) return 2 * std::cos(pi * (k + 0.5) * (j + 0.5) / n);
  if (kind == K::dst1) return 2 * std::sin(pi * (k + 1) * (j + 1) / (n + 1));
  if (kind == K::dst2) return 2 * std::sin(pi * (k + 1) * (j + 0.5) / n);
  if (kind == K::dst3) return (j == n - 1 ? 1 : 2) * std::sin(pi * (k + 0.5) * (j + 1) / n);
  if (kind == K::dst4) return 2 * std::sin(pi * (k + 0.5) * (j + 0.5) / n);
  return k == j ? 1 : 0;
}

static auto is_spectrum(K first, K second, double scale = 1) {
  return [=](const rp::Index& k, Complex value) {
    Complex sum = 0;
    for (int x = 0; x < 6; ++x) {
      for (int y = 0; y < 5; ++y)
        sum += sample({x, y}) * weight(first, 6, k[0], x) * weight(second, 5, k[1], y);
    }
    CHECK(near(value, scale * sum));
  };
}

static void layouts(const rp::Communicator& world) {
  rp::Index index(Ints{1, 2});
  index.push_back(4);
  CHECK(index.size() == 3 && index.back() == 4 && index.product() == 8 && index.end() - index.begin() == 3);
  CHECK(rp::Index().empty() && rp::Index::filled(2, 7) == rp::Index{7, 7} && rp::max_axes >= 8);
  const rp::Box box{{1, 0}, {4, 5}};
  CHECK(box == rp::Box{.lower = {1, 0}, .upper = {4, 5}} && box.axes() == 2 && box.extent(0) == 3);
  CHECK(box.size() == 15 && box.shape() == rp::Shape{3, 5} && box.contains({3, 4}) && rp::Box{}.empty());
  const rp::Layout own(shape, box, rp::Storage{{1, 0}, {1, 0}, {2, 0}, {}});
  own.validate();
  CHECK(own.axes() == 2 && own.shape() == shape && own.box() == box && own.ghosts() == rp::Index{1, 0});
  CHECK(own.strides() == rp::Index{1, 7} && own.order() == rp::Index{1, 0} && own.size() == 35);
  CHECK(own.ghosted_box() == rp::Box{{0, 0}, {5, 5}} && own.transposed({1, 0}).offset({3, 2}) == 23);
  CHECK(own == rp::Layout(shape, box, {.ghosts = {1, 0}, .order = {1, 0}, .padding = {2, 0}}));
  CHECK(rp::Layout(shape, rp::Box::whole(shape), {.strides = {20, 2}}).offset({1, 1}) == 22);
  REFUSED(invalid_argument, rp::Layout({2, 2}, box).validate());
  const int ranks = world.size(), open = 0;
  MPI_Comm line = MPI_COMM_NULL;
  MPI_Cart_create(world, 1, &ranks, &open, 0, &line);
  CHECK(rp::Layout::cartesian(line, shape, {}) == rp::Layout::split(world, shape, {0, 1}));
  CHECK(rp::Layout::split(world, shape, {0, 1}).box().lower[0] == 6 / ranks * world.rank());
  MPI_Comm_free(&line);
}

static void transforms(const rp::Communicator& world) {
  const rp::Layout rows = rp::Layout::split(world, shape, {0, 1});
  rp::Array<double> u(rows), v(rows, cpu);
  u.each(set_sample);
  for (const K kind : {K::none, K::dct1, K::dct2, K::dct3, K::dct4, K::dst1, K::dst2, K::dst3, K::dst4}) {
    rp::Fft<double, double> plan(world, rows,
                                 {.kinds = {rp::parse_kind(rp::name(kind)), K::dct2}, .spectrum = rows});
    plan.forward(u, v);
    std::as_const(v).each(is_spectrum(kind, K::dct2));
  }
  using N = rp::Norm;
  for (const auto& [norm, scale] : {std::pair{N::backward, 1.0},
                                    {N::forward, 1 / 30.0},
                                    {N::ortho, std::pow(30, -0.5)},
                                    {N::none, 1.0}}) {
    rp::Fft<double> plan(world, {6, 5}, {.norm = rp::parse_norm(rp::name(norm)), .grid = {0, 1}});
    rp::Array<double> field = plan.make_field();
    rp::Array<Complex> spectrum = plan.make_spectrum();
    field.each(set_sample);
    plan.start_forward(field.data(), spectrum.data()).wait();
    spectrum.each(is_spectrum(K::fft, K::rfft, scale));
    plan.backward(spectrum, field);
    if (norm != N::none) field.each(is_sample);
    plan.close();
    REFUSED(misuse, plan.start_backward(spectrum, field).wait());
  }
  rp::Fft<std::complex<float>> small(world, shape, {.modes = {3, 3}, .fields = 1, .line_axis = std::nullopt});
  CHECK(small.field_layout().shape() == shape && small.spectrum_layout().shape() == rp::Shape{3, 3});
  CHECK(small.wave_numbers(0) == Longs{0, 1, -1} && small.device() == cpu);

  rp::Fft<double> fft(world, rows);
  fft.apply(u, v, [](const rp::Mode& k, Complex& value) {
    CHECK(k.norm2() == k[0] * k[0] + k.numbers[1] * k[1] && k.squares == k.norm2());
    is_spectrum(K::fft, K::rfft)(k.numbers, value);
    value *= 3;
  });
  v.each(is_tripled);
  const std::vector<double> threes(fft.operator_layout().size(), 3);
  const std::vector<Complex> thirds(threes.size(), 1 / 3.0);
  fft.apply(u, v, rp::Multiplier{threes.data()});
  fft.apply(v, v, rp::Multiplier<Complex>{.values = thirds.data()});
  v.each(is_sample);
  REFUSED(operator_failed, fft.apply(u, v, [](const rp::Tile&) { throw std::runtime_error("no"); }));
  CHECK(code_of([&] {
          fft.apply(u, v, rp::Expression{.source = rp::Expression{"value *= 2;"}.source});
        }).has_value());
  const auto look = [](const rp::Tile* tile, void*) {
    CHECK(tile->axes == 2 && tile->fields == 1 && tile->line_axis == -1 && tile->transformed[0]);
    const std::int64_t last = tile->shape[1] - 1;
    const Complex value =
        static_cast<Complex*>(tile->values)[last * tile->strides[1] + 0 * tile->field_stride];
    is_spectrum(K::fft, K::rfft)({tile->lower[0], tile->wave_numbers[1][last]}, value);
  };
  const rp::Tile tile{u.data(), 2, 1, -1, 0, {3, 0}, {1, 5}, {5, 1}, {nullptr}, {true}};
  CHECK(tile.line_axis == -1 && tile.lower[0] == 3 && tile.shape[1] == 5 && tile.strides[0] == 5);
  CHECK(rp::Mode{{3, 4}, 25.0}.norm2() == 25 && &rp::Strided<double>(u.data(), 2, 3)[1] == u.data() + 3);
  using Form = rp::Operator::Form;
  CHECK(differ({Form::function, Form::real_multiplier, Form::complex_multiplier, Form::expression}));
  rp::Plan plan(world, rp::FftProblem{real, {16, rp::Scalar::float64, true}, rows, {}});
  const rp::Buffer in{u.data(), u.size(), &rows, nullptr};
  const rp::Buffer out{.data = v.data(), .size = -1, .layout = nullptr, .fault = nullptr};
  plan.apply({&in, 1}, {&out, 1}, {Form::function, look, nullptr, nullptr, nullptr});
  plan.apply({&in, 1}, rp::Fields<double>(v),
             {.form = Form::real_multiplier,
              .function = nullptr,
              .context = nullptr,
              .multiplier = threes.data(),
              .expression = nullptr});
  v.each(is_tripled);
  CHECK(rp::Buffers(&in, 1).size() == rp::Fields<double>(u).size() &&
        rp::Buffers(&in, 1)[0].data == u.data());

  rp::Fft<double> lines(world, rows, {{K::rfft, K::none}, N::backward, {}, std::nullopt, {}, 2, 1});
  v.each(set_sample);
  lines.apply({u, v}, std::vector<double*>{u.data(), v.data()},
              [](const rp::Mode&, rp::Strided<Complex> line) {
                CHECK(line.size() == 5);
                for (int i = 0; i < 5; ++i) line[i] *= 3;
              });
  u.each(is_tripled);
  v.each(is_tripled);
}

static void moves(const rp::Communicator& world) {
  const rp::Layout rows = rp::Layout::split(world, shape, {0, 1}, {.ghosts = {1, 1}});
  const rp::Layout columns = rp::Layout::split(world, shape, {1, 0}, {.order = {1, 0}});
  rp::Redistribution<double> move(world, rows, columns), pair(world, rows, columns, 2, {.transport = "p2p"});
  rp::Array<double> a(rows), b = move.allocate<double>(move.output_layout()), c;
  c = rp::Array<double>(rows, std::make_shared<double[]>(rows.size()), cpu);
  move.deallocate(move.allocate(64));
  rp::each(move.input_layout(), a.data(), set_sample);
  move.forward(a, b);
  b.each(is_sample);
  rp::Request request;
  request = move.start_backward(b, c);
  while (!request.test()) continue;
  c.each(is_sample);
  move.start_forward(c, b).wait();
  move.backward(b, a);
  REFUSED(invalid_argument, pair.forward(a, b));

  const rp::Index first = rows.box().lower, ghost{first[0] - 1, 0};
  rp::Halo<double> halo(world, rows, {.periodic = {true, false}, .corners = false, .fields = 1}, {});
  halo.fill(a);
  CHECK(a[ghost] == sample({(first[0] + 5) % 6, 0}) && a.layout() == rows && a.device() == cpu);
  halo.start_fill(c).wait();
  halo.accumulate(c);
  halo.start_accumulate(c).wait();
  is_tripled(first, std::as_const(c)[first]);
  const rp::Problem problems[] = {
      rp::HaloProblem{real, rows, {{true}, true, 1}},
      rp::HaloProblem{.element = real, .layout = rows, .boundary = {}},
      rp::RedistributionProblem{real, rows, rows, 1},
      rp::RedistributionProblem{.element = {.bytes = 8, .scalar = rp::Scalar::opaque, .complex = false},
                                .from = rows,
                                .to = rows,
                                .fields = 1}};
  const rp::Fields<double> fields(a);
  for (const rp::Problem& problem : problems)
    rp::Plan(world, problem, {}).start(rp::Direction::forward, fields, fields).wait();

  std::vector<double> whole(30);
  rp::gather_array(world, rows, a, whole, 0, {});
  world.broadcast(whole, 0);
  rp::each(rp::Layout(shape, rp::Box::whole(shape)), whole.data(), is_sample);
  rp::scatter_array(world, whole, c, 0);
  rp::scatter_array(world, whole.data(), columns, b.data(), 0, {});
  rp::move_whole(world, rp::Direction::backward, real, {whole.data()}, rows, fields[0], 0, {});
  CHECK(rp::gather_array(world, c, 0).size() == rp::whole_on(world, shape, 0, {}).size());
  double sum = 0, squares = 0;
  for (const double value : whole) sum += value;
  for (const double value : whole) squares += value * value;
  CHECK(rp::reproducible_sum(world, c) == sum && rp::reproducible_sum(world, columns, b.data()) == sum);
  CHECK(rp::reproducible_dot(world, a, c) == squares &&
        rp::reproducible_dot(world, rows, a, c.data()) == squares);
  CHECK(near(rp::reproducible_norm(world, a) * rp::reproducible_norm(world, columns, b), squares));
  const rp::LocalPart part{&rows, fields[0], cpu}, same{.layout = &rows, .buffer = fields[0], .device = cpu};
  CHECK(rp::reproducible(world, rp::Measure::dot, real, part, same) == squares);
  CHECK(differ({rp::Measure::sum, rp::Measure::dot, rp::Measure::norm}));

  const std::string path = "cpp-" + std::to_string(world.size()) + ".npy";
  rp::save_npy(world, path, a);
  rp::save_npy(world, path, rows, a.data());
  rp::save_npy(world, path, rows, real, a.data());
  const rp::NpyInfo info = rp::npy_info(world, path), expected{shape, "<f8", real, false};
  CHECK(info.shape == shape && info.dtype == expected.dtype && info.element == real && !info.fortran_order);
  rp::Array<double> loaded(columns);
  rp::load_npy(world, path, loaded);
  rp::load_npy(world, path, columns, loaded.data());
  rp::load_npy(world, path, columns, real, loaded.data());
  loaded.each(is_sample);
  REFUSED(file_error, rp::npy_info(world, "absent.npy"));
}

static void options_and_reports(const rp::Communicator& world) {
  double done = 0;
  const auto progress = [&](double part) { done = part; };
  const rp::Options listed{cpu,          nullptr, "p2p", 1,     true,      600.0,  2,
                           1 << 20,      "auto",  1,     false, "builtin", "none", rp::Effort::estimate,
                           std::nullopt, "auto",  false, "p2p", 0,         1,      0.1,
                           1 << 30,      progress};
  CHECK(listed.chunks == 2 && listed.ranks_per_node == 1 && listed.tune_warmups == 0 &&
        listed.tune_workspace == 1 << 30);
  rp::Options named{.device = cpu,
                    .stream = nullptr,
                    .transport = "auto",
                    .threads = 1,
                    .check = true,
                    .timeout = 600,
                    .chunks = 1,
                    .tile_bytes = 1 << 20,
                    .simd = "auto",
                    .ranks_per_node = 1,
                    .cuda_aware_mpi = false,
                    .engine = "builtin",
                    .compression = "none",
                    .effort = rp::Effort::patient,
                    .wisdom = std::nullopt,
                    .choice = std::nullopt,
                    .tune_grid = true,
                    .tune_transports = "p2p,alltoall",
                    .tune_warmups = 0,
                    .tune_iterations = 1,
                    .tune_seconds = 0.05,
                    .tune_workspace = 1 << 30,
                    .tune_progress = progress};
  named.set("effort", " Measure ");
  CHECK(named.effort == rp::Effort::measure && named.effort < rp::Effort::exhaustive);
  const rp::Report report = rp::Fft<float>(world, shape, {}, named).report();
  const rp::Trial& trial = report.tuning.trials.at(0);
  CHECK(report.tuning.source == "timing" && report.tuning.seconds > 0 && report.tuning.warning.empty());
  CHECK(world.allreduce(done, rp::max) == 1 && report.workspace_bytes >= 0 && !trial.choice.empty());
  CHECK(trial.min_seconds <= trial.max_seconds && trial.mean_seconds >= 0 && trial.iterations >= 0 &&
        trial.workspace_bytes >= 0);
  CHECK(
      rp::Fft<float>(world, shape, {}, {.choice = report.choice, .tune_grid = true}).report().tuning.source ==
      "pinned");
  const rp::Preview preview = rp::preview({.field_element = real,
                                           .spectrum_element = rp::Element::of<Complex>(),
                                           .field = rp::Shape{8, 8},
                                           .transform = {}},
                                          4, listed);
  const rp::Decomposition& boxes = preview.decompositions.at(0);
  const rp::StageReport& stage = preview.report.stages.at(0);
  CHECK(boxes.size() == 4 && !stage.box.empty() && !stage.work.empty() && stage.messages > 0 &&
        stage.bytes > 0);
  CHECK(stage.seconds + stage.wait_seconds == 0 && preview.report.bytes_by_transport.at("p2p") > 0);
  const rp::Report made{"a",
                        {{"copy", {}, 1, 2, 3.0, 4.0}},
                        5,
                        {{"p2p", 6}},
                        {"timing", {{"b", 1.0, 2.0, 3.0, 4, 5, "winner"}}, 6.0, "c"}};
  CHECK(made.tuning.trials[0].note == "winner" &&
        rp::json_text(rp::Preview{made, {}}.report).find("\"winner\"") != std::string::npos);
  const rp::SystemInfo info = rp::system_info(), other{"v", "m", {"s"}, {{"cpu", true, "d"}}, {}, {}, {}};
  const rp::Feature& device = other.devices[0];
  CHECK(info.version == REPENCIL_VERSION && !info.mpi.empty() && !info.instruction_sets.empty());
  CHECK(!info.transports.empty() && !info.engines.empty() && !info.compressions.empty());
  CHECK(device.name == "cpu" && device.found && device.detail == "d" && rp::json_text(info)[0] == '{');
  CHECK(REPENCIL_VERSION_MAJOR + REPENCIL_VERSION_MINOR + REPENCIL_VERSION_PATCH > 0);
  using E = rp::ErrorCode;
  CHECK(counts_from(1, E::invalid_argument, E::out_of_memory, E::unavailable, E::file_error, E::misuse,
                    E::operator_failed, E::external, E::timed_out));
  CHECK(std::runtime_error(rp::Error(E::misuse, "why")).what() == std::string("why"));
}

static void collectives(const rp::Communicator& world) {
  rp::Communicator comm = world.duplicate();
  const int rank = comm.rank(), size = comm.size(), total = size * (size + 1) / 2, own = rank + 1;
  CHECK(comm.compare(world) == rp::Likeness::congruent &&
        rp::Communicator::wrap(comm.handle()).compare(comm) == rp::Likeness::identical);
  CHECK(size == 1 || (comm.split(0, -rank).compare(comm) == rp::Likeness::similar &&
                      comm.split(rank).compare(comm) == rp::Likeness::unequal));
  CHECK(comm.split(-1).empty() && rp::Communicator().empty() && comm.split_by_node().size() <= size &&
        comm.checks());
  comm.set_checks(true);
  for (const auto route :
       {rp::DeviceRoute::nccl, rp::DeviceRoute::mpi, rp::DeviceRoute::staged, rp::DeviceRoute::automatic})
    comm.set_device_route(route);
  comm.on(cpu, nullptr).barrier();
  const Ints all = comm.allgather(own), mine(size, own);
  const Longs ones(size, 1);
  Longs found;
  Ints one(1), many(size);
  int value = 0;
  const auto filled = [&](const Ints& expected) { return std::exchange(many, Ints(size)) == expected; };
  CHECK(all.back() == size && comm.alltoall(mine) == all && comm.scatter(all, 0) == Ints{own});
  CHECK(comm.gather(own, 0) == (rank == 0 ? all : Ints{}) &&
        comm.gatherv(own, 0, {}).size() == (rank == 0 ? all.size() : 0));
  CHECK(comm.scatterv(all, 0, rp::Parts{ones, {}, nullptr}) == Ints{own} &&
        comm.alltoallv(mine, {ones}, {}) == all);
  CHECK(comm.allgatherv(own, {.counts = {}, .offsets = {}, .found = &found}) == all && found == ones);
  comm.scatter(all, value, 0);
  comm.scatterv(all, one, 0, {});
  CHECK(value == own && one[0] == own);
  comm.gather(own, many, 0);
  CHECK(filled(all) || rank != 0);
  comm.gatherv(one, many, 0, {});
  CHECK(filled(all) || rank != 0);
  comm.allgather(own, std::span(many));
  CHECK(filled(all));
  comm.allgatherv(one, many, {});
  CHECK(filled(all));
  comm.alltoall(mine, many);
  CHECK(filled(all));
  comm.alltoallv(mine, many, {ones}, {});
  CHECK(filled(all));
  comm.reduce(own, value, rp::sum, 0);
  CHECK(comm.reduce(own, rp::sum, 0) == (rank == 0 ? std::optional(value) : std::nullopt));
  comm.scan(own, value, rp::sum);
  comm.exscan(own, one[0], rp::sum);
  CHECK(value == own * (own + 1) / 2 && one[0] == value - own &&
        comm.scan(own, rp::sum) - comm.exscan(own, rp::sum) == own);
  comm.allreduce(own, value, [](const int& left, const int&) { return left; });
  CHECK(value == 1 &&
        comm.allreduce(rp::Located<double>{-1.0 * rank, rank}, rp::min_location).location == size - 1);
  rp::Future<int> future = comm.start().allreduce(own, rp::sum);
  while (!future.test()) continue;
  const rp::Collectives<true> deferred = comm.start();
  deferred.barrier().wait();
  CHECK(future.wait() == total && rp::Located<int>{.value = 1, .location = 2} == rp::Located<int>{1, 2});

  using V = rp::Collective::Verb;
  using R = rp::Reduction;
  using N = rp::Number;
  comm.run({V::allreduce,
            0,
            {4, N::int32, false, nullptr},
            {R::max, nullptr, nullptr},
            {&own, 1, cpu, false},
            {&value, 1, cpu, nullptr, nullptr},
            nullptr,
            nullptr,
            cpu,
            nullptr,
            nullptr});
  CHECK(value == size);
  rp::Pending pending =
      comm.start({.verb = V::allreduce,
                  .root = 0,
                  .datatype = {.bytes = 4, .number = N::int32, .located = false, .name = nullptr},
                  .operation = rp::Reducer{.reduction = R::sum, .combine = nullptr, .context = nullptr},
                  .in = rp::Collective::Input{.data = &own, .count = 1, .device = cpu, .copy = true},
                  .out =
                      rp::Collective::Output{
                          .data = &value, .count = 1, .device = cpu, .allocate = nullptr, .context = nullptr},
                  .in_parts = nullptr,
                  .out_parts = nullptr,
                  .device = cpu,
                  .stream = nullptr,
                  .fault = nullptr},
                 nullptr);
  if (!pending.test()) pending.wait();
  CHECK(value == total && !rp::is_defined(R::min, rp::Datatype::of<Complex>()) &&
        rp::Builtin<R::min>::value == rp::min.value);
  CHECK(differ({V::barrier, V::broadcast, V::scatter, V::gather, V::allgather, V::alltoall, V::scatterv,
                V::gatherv, V::allgatherv, V::alltoallv, V::reduce, V::allreduce, V::scan, V::exscan}));
  CHECK(differ({R::sum, R::product, R::min, R::max, R::logical_and, R::logical_or, R::logical_xor, R::bit_and,
                R::bit_or, R::bit_xor, R::min_location, R::max_location, R::custom}));
  CHECK(differ({rp::sum.value, rp::product.value, rp::min.value, rp::max.value, rp::logical_and.value,
                rp::logical_or.value, rp::logical_xor.value, rp::bit_and.value, rp::bit_or.value,
                rp::bit_xor.value, rp::min_location.value, rp::max_location.value}));
  CHECK(differ({N::opaque, N::boolean, N::int8, N::int16, N::int32, N::int64, N::uint8, N::uint16, N::uint32,
                N::uint64, N::float32, N::float64, N::complex64, N::complex128}));
  CHECK(rp::Element::of<float>().scalar == rp::Scalar::float32 &&
        rp::Element::of<std::int32_t>().scalar == rp::Scalar::int32 &&
        rp::Element::of<std::int64_t>().scalar == rp::Scalar::int64);
}

// This is only compiled and linked.
void use_gpu(double* host) {
  rp::select_gpu(MPI_COMM_WORLD);
  rp::Array<double> array(rp::Layout::split(MPI_COMM_WORLD, shape), rp::Device::cuda);
  rp::gpu_copy(host, array.data(), sizeof(double), nullptr);
  rp::gpu_synchronize(nullptr);
}

int main() try {
  using Level = rp::ThreadLevel;
  const rp::MpiGuard mpi(Level::funneled), nested;
  CHECK(mpi.started_mpi() && !nested.started_mpi() && mpi.thread_level() >= Level::single &&
        Level::serialized < Level::multiple);
  const rp::Range range("caller", 0xff8800);
  for (const auto part : {layouts, transforms, moves, options_and_reports, collectives})
    part(rp::Communicator::world());
} catch (const std::exception& error) {
  std::fprintf(stderr, "caller.cpp: %s\n", error.what());
  return 1;
}
