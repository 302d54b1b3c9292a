// Binds plans, and the problems and options that they are made from.
#include <repencil/json.hpp>

#include "binding.hpp"

namespace repencil::python {
namespace {

/// The arrays of one call. A fault rides on the first input.
struct Arrays {
  Arrays(const std::vector<Address>& in, const std::vector<Address>& out, Fault found)
      : fault(std::move(found)) {
    for (const Address address : in) inputs.push_back({pointer(address)});
    for (const Address address : out) outputs.push_back({pointer(address)});
    if (fault) inputs = {{.fault = text(fault), .fault_code = code(fault)}};
  }
  Arrays(const Arrays&) = delete;

  Buffers in() const { return {inputs.data(), inputs.size()}; }
  Buffers out() const { return {outputs.data(), outputs.size()}; }

  Fault fault;
  std::vector<Buffer> inputs;
  std::vector<Buffer> outputs;
};

/// For numpy.frombuffer. A list would take an object for each entry of a long axis.
template <class T>
nb::bytes packed(const std::vector<T>& values) {
  return nb::bytes(values.data(), values.size() * sizeof(T));
}

Direction direction_of(bool backward) { return backward ? Direction::backward : Direction::forward; }

void run_product(Plan& plan, const Arrays& arrays, HeldOperator& op, std::optional<HeldOperator> before,
                 int inputs, int outputs, std::optional<HeldOperator> after) {
  const Operator first = before ? before->erased() : Operator();
  const Operator last = after ? after->erased() : Operator();
  plan.product(arrays.in(), arrays.out(), op.erased(),
               {before ? &first : nullptr, inputs, outputs, after ? &last : nullptr});
}

void run_on_spectrum(const Plan& plan, const HeldOperator& op, Address first, int fields,
                     std::int64_t field_stride) {
  Tile tile = plan.spectrum_tile(pointer(first));
  tile.fields = fields;
  tile.field_stride = field_stride;
  try {
    if (!plan.output_layout().box().empty()) op.function(tile);
  } catch (const std::runtime_error& error) {
    throw Error(ErrorCode::operator_failed, std::string("the operator failed: ") + error.what());
  }
}

void bind_problems(nb::module_& m) {
  nb::class_<Element>(m, "Element").def(nb::new_([](std::int64_t bytes, int scalar, bool complex) {
    return Element{bytes, static_cast<Scalar>(scalar), complex};
  }));
  nb::class_<Options>(m, "Options")
      .def(nb::new_([](Address stream) { return Options{.stream = pointer(stream)}; }))
      .def("set",
           [](Options& own, const std::string& name, const std::string& value) { own.set(name, value); })
      .def("timeout", [](const Options& own) { return own.timeout; })
      .def("cuda", [](const Options& own) { return own.device == Device::cuda; });

  const nb::class_<Problem> opaque(m, "Problem");
  m.def("fft", [](Element field, Element spectrum, const List& shape, const std::optional<Layout>& layout,
                  const std::vector<std::string>& kinds, const std::string& norm, const List& grid,
                  const std::optional<Layout>& output, const List& modes, int fields, std::optional<int> line,
                  const List& lengths, const List& whole_axes, bool pencils, bool scrambled_field,
                  bool scrambled_spectrum) {
    FftProblem problem{field,
                       spectrum,
                       Shape(shape),
                       {{},
                        parse_norm(norm),
                        grid,
                        output,
                        modes,
                        fields,
                        line,
                        lengths,
                        whole_axes,
                        pencils,
                        scrambled_field,
                        scrambled_spectrum}};
    for (const std::string& kind : kinds) problem.transform.kinds.push_back(parse_kind(kind));
    if (layout) problem.field = *layout;
    return Problem(problem);
  });
  m.def(
      "preview",
      [](const Problem& problem, int ranks, const Options& options) {
        return json_text(preview(std::get<FftProblem>(problem), ranks, options));
      },
      Unlocked());
  m.def("redistribution",
        [](Element element, const Layout& from, const Layout& to, int fields, const List& summed_axes) {
          return Problem(RedistributionProblem{element, from, to, fields, summed_axes});
        });
  m.def("halo", [](Element element, const Layout& layout, const List& periodic, bool corners, int fields) {
    return Problem(HaloProblem{element, layout, {{periodic.begin(), periodic.end()}, corners, fields}});
  });
}

}  // namespace

void bind_plans(nb::module_& m) {
  bind_problems(m);
  nb::class_<Arrays>(m, "Arrays").def(nb::init<std::vector<Address>, std::vector<Address>, Fault>());
  nb::class_<Request>(m, "Request")
      .def("test", &Request::test, Unlocked())
      .def("wait", &Request::wait, Unlocked());
  nb::class_<Plan>(m, "Plan")
      .def("__init__",
           [](Plan* plan, int comm, const Problem& problem, Options options,
              std::optional<nb::handle> progress) {
             if (progress)
               options.tune_progress = [=](double done) { call_back([&] { return (*progress)(done); }); };
             const nb::gil_scoped_release unlock;
             new (plan) Plan(MPI_Comm_f2c(comm), problem, options);
           })
      .def("layouts",
           [](const Plan& own) {
             return std::vector{own.input_layout(), own.output_layout(), own.operator_layout()};
           })
      .def("field_indices", [](const Plan& plan, int axis) { return packed(plan.local_field_indices(axis)); })
      .def("wave_numbers", [](const Plan& plan, int axis,
                              const Layout& layout) { return packed(plan.local_wave_numbers(axis, layout)); })
      .def("hermitian_weights",
           [](const Plan& plan, int axis, const Layout& layout) {
             return packed(plan.hermitian_weights(axis, layout));
           })
      .def("derivative_factors",
           [](const Plan& plan, int axis, int order, double size, const Layout& layout) {
             return packed(plan.derivative_factors(axis, order, size, layout));
           })
      .def("report", [](const Plan& plan) { return json_text(plan.report()); })
      .def("close", &Plan::close, Unlocked())
      .def(
          "allocate",
          [](Plan& plan, std::int64_t bytes, const Fault& fault) {
            const Error error(code(fault), fault ? fault->second : "");
            return Memory{detail::Binding::allocate(plan, flat(bytes), fault ? &error : nullptr), bytes};
          },
          Unlocked())
      .def(
          "start",
          [](Plan& plan, bool backward, const Arrays& arrays) {
            return plan.start(direction_of(backward), arrays.in(), arrays.out());
          },
          Unlocked())
      .def(
          "transform",
          [](Plan& plan, bool backward, const Arrays& arrays, HeldOperator& op) {
            plan.transform(direction_of(backward), arrays.in(), arrays.out(), op.erased());
          },
          Unlocked())
      .def(
          "apply",
          [](Plan& plan, const Arrays& arrays, HeldOperator& op) {
            plan.apply(arrays.in(), arrays.out(), op.erased());
          },
          Unlocked())
      .def("product", run_product, Unlocked())
      .def("each_mode", run_on_spectrum, Unlocked())
      .def(
          "parseval",
          [](Plan& plan, const Arrays& arrays) { return plan.parseval(arrays.in(), arrays.out()); },
          Unlocked())
      .def(
          "shell_spectrum",
          [](Plan& plan, const Arrays& arrays, double width, const std::vector<double>& sizes,
             std::int64_t count) {
            return plan.shell_spectrum(arrays.in(), arrays.out(), {width, sizes, count});
          },
          Unlocked());
  m.def("finish_at_finalize", [](Request& request, nb::handle owner) {
    finish_at_finalize([&request] { request.wait(); }, owner);
  });
}

}  // namespace repencil::python
