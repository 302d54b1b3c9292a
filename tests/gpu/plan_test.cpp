// What only plans on a GPU have: streams, expressions, and their kinds of memory.
#include "gpu/support.hpp"

namespace repencil::test {
namespace {

using enum Kind;
using Gpu = OnGpu;

TEST_F(Gpu, CallsAreOrderedOnTheStream) {
  const FftCase test{{16, 12, 10}};
  Plan plan = test.plan();
  check_fft(plan, test);
  const Batch values = random_batch(test.shape, true, 1, 7);
  Mirror produced(plan.input_layout(), complex128);
  produced.set(values);
  const Mirror field(plan.input_layout(), complex128);
  const Mirror spectrum(plan.output_layout(), complex128);
  const Mirror consumed(plan.output_layout(), complex128);

  MPI_Barrier(MPI_COMM_WORLD);
  copy_late(field.data(), produced.data(), plan.input_layout().size() * sizeof(Value));
  forward(plan, field, spectrum);
  const auto sent = plan.report().bytes_by_transport;
  // MPI must wait for the stream, and so must NVSHMEM where ranks share a GPU.
  if (sent.size() == sent.count("ipc") + sent.count("nccl") && (!transport_is_pinned() || !sent.empty())) {
    EXPECT_EQ(cudaStreamQuery(stream()), cudaErrorNotReady) << "the call waited for the stream";
  }
  cudaMemcpyAsync(consumed.data(), spectrum.data(), plan.output_layout().size() * sizeof(Value),
                  cudaMemcpyDefault, stream());
  consumed.expect_near(reference_forward(values, test.transform));
}

TEST_F(Gpu, CallsFollowEachOtherWithoutWaiting) {
  FftCase test{{64, 60, 56}};
  test.options.check = false;
  Plan plan = test.plan();
  const Batch values = random_batch(test.shape, true);
  Mirror field(plan.input_layout(), complex128);
  const Mirror spectrum(plan.output_layout(), complex128);
  field.set(values);
  for (int turn = 0; turn < 8; ++turn) {
    if (turn % world_size() == world_rank()) delay_stream(5);
    forward(plan, field, spectrum);
    plan.apply(field, field, {.form = Operator::Form::expression, .expression = "value = -value"});
    backward(plan, spectrum, field);
  }
  field.expect_near(values);
}

TEST_F(Gpu, OneRankMayRunInPlaceWhileTheOthersDoNot) {
  // In place, this lone stage takes a detour through an exchange, which the other ranks never enter.
  const Shape shape{4 * world_size(), 6};
  const FftCase test{shape, {{none, rfft}}, slabs(shape, 0)};
  Plan plan = test.plan();
  const Batch values = random_batch(shape, false);
  Mirror field(plan.input_layout(), real64, 1, plan.output_layout().size() * sizeof(Value));
  const Mirror spectrum =
      is_last() ? field.as(plan.output_layout(), complex128) : Mirror(plan.output_layout(), complex128);
  field.set(values);
  forward(plan, field, spectrum);
  spectrum.expect_near(reference_forward(values, test.transform));
}

TEST_F(Gpu, LengthsOfEveryRadixAreRight) {
  for (const int length : {360, 384, 512, 1000, 2401, 4096, 8192}) {
    check_fft({.shape = {length, 9}, .single = length % 3 == 1});
    check_fft({.shape = {5, length}, .transform = {{length % 3 == 0 ? dct2 : rfft}}});
  }
}

TEST_F(Gpu, ComplexArraysNeedOnlyTheAlignmentOfTheirParts) {
  for (const char* engine : {"fused", "cufft"}) {
    FftCase test{{12, 11, 10}};
    test.options.engine = engine;
    Plan plan = test.plan();
    const auto shifted = [](int shift) {
      return [shift](std::size_t bytes) {
        const std::shared_ptr<void> memory = backend().allocate(bytes + shift);
        return std::shared_ptr<void>(memory, static_cast<char*>(memory.get()) + shift);
      };
    };
    check_fft(plan, test, shifted(8));
    expect_error([&] { check_fft(plan, test, shifted(4)); }, {"multiple of 8 bytes"});
  }
}

/// Expects `expression` to do what `change` does to each cell of the reference spectra.
void check_expression(const FftCase& test, const char* expression,
                      const std::function<void(Batch&, const Index&)>& change) {
  SCOPED_TRACE(expression);
  Plan plan = test.plan();
  const Element element = test.problem().field_element;
  const Batch fields = random_batch(test.shape, element.complex, test.transform.fields);
  Mirror array(plan.input_layout(), element, test.transform.fields);
  array.set(fields);
  plan.apply(array, array, {.form = Operator::Form::expression, .expression = expression});
  Batch spectra = reference_forward(fields, test.transform);
  each_cell(Box::whole(spectra[0].shape()), [&](const Index& cell) { change(spectra, cell); });
  array.expect_near(reference_backward(spectra, test.shape, test.transform));
}

double signed_number(std::int64_t index, std::int64_t length) {
  return static_cast<double>(2 * index < length ? index : index - length);
}

TEST_F(Gpu, AnExpressionGetsWaveNumbersAndTheField) {
  for (const std::int64_t n : {20, 22}) {
    for (const bool single : {false, true}) {
      check_expression(
          {.shape = {n, 7, n}, .transform = {.kinds = {fft, none, fft}, .fields = 2}, .single = single},
          "// Not all values at once.\nvalue *= Complex(k[0] + field, k[1]) / (1 + k.norm2());",
          [&](Batch& spectra, const Index& cell) {
            const double k0 = signed_number(cell[0], n);
            const double k2 = signed_number(cell[2], n);
            for (const int field : {0, 1})
              spectra[field][cell] *=
                  Value(k0 + field, static_cast<double>(cell[1])) / (1 + k0 * k0 + k2 * k2);
          });
    }
  }
  check_expression({{9, 8}, {{dct2}}}, "value *= exp(-k[1] / 4)", [](Batch& spectra, const Index& cell) {
    spectra[0][cell] *= std::exp(-static_cast<double>(cell[1]) / 4);
  });
}

TEST_F(Gpu, AnExpressionGetsAllFieldsOrAWholeLine) {
  check_expression({{9, 8, 10}, {.kinds = {rfft}, .fields = 3}}, "values[0] = values[1] - 2 * values[2]",
                   [](Batch& spectra, const Index& cell) {
                     spectra[0][cell] = spectra[1][cell] - 2.0 * spectra[2][cell];
                   });
  check_expression({{9, 8, 10}, {.kinds = {none, fft, fft}, .line_axis = 0}},
                   "for (int i = 1; i < values.size(); ++i) values[i] += values[i - 1];",
                   [](Batch& spectra, const Index& cell) {
                     if (cell[0] > 0) spectra[0][cell] += spectra[0][{cell[0] - 1, cell[1], cell[2]}];
                   });
}

TEST_F(Gpu, BadOperatorsAndHostArraysLeaveThePlanUsable) {
  const FftCase test{{8, 8, 8}};
  Plan plan = test.plan();
  const Mirror field(plan.input_layout(), complex128);
  const Mirror spectrum(plan.output_layout(), complex128);
  expect_error(
      [&] { plan.apply(field, field, {.form = Operator::Form::expression, .expression = "value *= kappa"}); },
      {"does not compile", "kappa"});
  expect_error([&] { plan.apply(field, field, {.function = [](const Tile*, void*) {}}); }, {"CPU plan"});
  std::vector<Value> host(plan.input_layout().size());
  const Buffer wrong{host.data()};
  expect_error(
      [&] {
        plan.start(Direction::forward, world_rank() == 0 ? Buffers(&wrong, 1) : field, spectrum).wait();
      },
      {"the input", "host memory"});
  check_fft(plan, test);
}

TEST_F(Gpu, RunningOutOfMemoryOnOneRankIsAnErrorOnAll) {
  const FftCase test{{8, 8, 8}};
  Plan plan = test.plan();
  expect_error([&] { plan.allocate(world_rank() == world_size() - 1 ? std::size_t{1} << 42 : 64); },
               {"4.0 TiB"});
  check_fft(plan, test);
}

TEST_F(Gpu, ArraysOutliveTheirPlansInAnyOrder) {
  const FftCase test{{12, 10, 8}};
  Plan first = test.plan();
  Plan second = test.plan();
  Array<std::int64_t> array = first.allocate<std::int64_t>(first.input_layout());
  first.close();
  check_fft(second, test);
  second.close();
  std::vector<std::int64_t> contents(array.size(), 1);
  gpu_copy(contents.data(), array.data(), contents.size() * sizeof contents[0]);
  EXPECT_EQ(contents, std::vector<std::int64_t>(array.size(), 0));
  if (world_rank() == 0) array = {};
  check_fft(test);
}

}  // namespace
}  // namespace repencil::test
