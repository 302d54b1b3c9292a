// The extension module under the Python package. It works on addresses, which the package has checked.
// repencil/_core.pyi lists what it defines.
#include <dlpack/dlpack.h>
#include <nanobind/nanobind.h>
#include <nanobind/stl/complex.h>
#include <nanobind/stl/function.h>
#include <nanobind/stl/optional.h>
#include <nanobind/stl/pair.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/vector.h>

#include <repencil/repencil.h>
#include <repencil/json.hpp>
#include <repencil/npy.hpp>
#include <repencil/repencil.hpp>
#include <repencil/reproducible.hpp>
#include <repencil/whole_array.hpp>

#include <array>
#include <map>
#include <span>

namespace nb = nanobind;
using namespace repencil;

namespace {

using Address = std::uintptr_t;
using List = std::vector<std::int64_t>;
using Fault = std::optional<std::pair<int, std::string>>;  // An ErrorCode and a message.
using Unlocked = nb::call_guard<nb::gil_scoped_release>;

void* pointer(Address address) { return reinterpret_cast<void*>(address); }
Address address_of(const void* pointer) { return reinterpret_cast<Address>(pointer); }
List list(const Index& index) { return {index.begin(), index.end()}; }
const char* text(const Fault& fault) { return fault ? fault->second.c_str() : nullptr; }
ErrorCode code(const Fault& fault) {
  return fault ? static_cast<ErrorCode>(fault->first) : ErrorCode::invalid_argument;
}
Device device_of(bool cuda) { return cuda ? Device::cuda : Device::cpu; }

struct Memory {
  std::shared_ptr<void> block;
  std::int64_t bytes = 0;
};

Layout flat(std::int64_t bytes) { return {{bytes}, Box::whole({bytes})}; }
Memory allocate(std::int64_t bytes, Device device) {
  return {detail::allocate(flat(bytes), 1, device), bytes};
}

/// Calls Python from inside the library. `call` returns None, or why it failed.
template <class Call>
void call_back(Call call) {
  if (!nb::is_alive()) throw std::runtime_error("Python has ended");
  const nb::gil_scoped_acquire lock;
  try {
    if (const nb::object fault = call(); !fault.is_none())
      throw std::runtime_error(nb::cast<std::string>(fault));
  } catch (const nb::python_error& error) {
    throw std::runtime_error(error.what());
  }
}

/// Empty if NumPy has no such numbers.
std::string numpy_kind(const DLDataType& type) {
  static const std::map<int, std::string> kinds{
      {kDLInt, "i"}, {kDLUInt, "u"}, {kDLFloat, "f"}, {kDLComplex, "c"}, {kDLBool, "b"}};
  return kinds.contains(type.code) ? kinds.at(type.code) : "";
}

/// Nothing if it is neither CUDA nor host memory.
std::optional<bool> is_cuda(int device) {
  if (device == kDLCUDA || device == kDLCUDAManaged) return true;
  if (device == kDLCPU || device == kDLCUDAHost) return false;
  return std::nullopt;
}

/// The capsule stays unconsumed, so it keeps the memory alive.
nb::tuple describe(const nb::capsule& capsule) {
  const std::string_view name = capsule.name() != nullptr ? capsule.name() : "";
  const auto* versioned =
      name == "dltensor_versioned" ? static_cast<DLManagedTensorVersioned*>(capsule.data()) : nullptr;
  if (versioned != nullptr ? versioned->version.major != DLPACK_MAJOR_VERSION : name != "dltensor") {
    throw nb::type_error("its DLPack version is unknown");
  }
  const DLTensor& tensor =
      versioned ? versioned->dl_tensor : static_cast<DLManagedTensor*>(capsule.data())->dl_tensor;
  const auto entries = [&](const std::int64_t* first) {
    return List(first, first + (first ? tensor.ndim : 0));
  };
  constexpr std::uint64_t read_only_or_copied = DLPACK_FLAG_BITMASK_READ_ONLY | DLPACK_FLAG_BITMASK_IS_COPIED;
  return nb::make_tuple(address_of(tensor.data) + tensor.byte_offset, numpy_kind(tensor.dtype),
                        tensor.dtype.bits * tensor.dtype.lanes, entries(tensor.shape),
                        entries(tensor.strides), !versioned || (versioned->flags & read_only_or_copied) == 0);
}

void bind_layouts(nb::module_& m) {
  nb::class_<Storage>(m, "Storage").def(nb::init<List, List, List, List>());
  nb::class_<Layout>(m, "Layout")
      .def(nb::new_([](const List& shape, const List& lower, const List& upper, const Storage& storage) {
        return Layout(shape, {lower, upper}, storage);
      }))
      .def("transposed", [](const Layout& layout, const List& axes) { return layout.transposed(axes); })
      .def("equals", [](const Layout& a, const Layout& b) { return a == b; })
      .def("validate", &Layout::validate)
      .def("size", &Layout::size)
      .def("storage",
           [](const Layout& own) {
             const Storage storage = own.storage();
             return std::vector{list(storage.order), list(storage.padding), list(storage.strides)};
           })
      .def("lists", [](const Layout& own) {
        return std::vector{list(own.shape()),  list(own.box().lower), list(own.box().upper),
                           list(own.ghosts()), list(own.strides()),   list(own.order())};
      });
  m.def(
      "split",
      [](int comm, const List& shape, const std::optional<List>& grid, const Storage& storage) {
        return grid ? Layout::split(MPI_Comm_f2c(comm), shape, *grid, storage)
                    : Layout::cartesian(MPI_Comm_f2c(comm), shape, storage);
      },
      Unlocked());
}

/// The arrays of one call. A fault rides on the first input.
struct Arrays {
  Arrays(const std::vector<Address>& in, const std::vector<Address>& out, const Fault& fault) {
    for (const Address address : in) inputs.push_back({pointer(address)});
    for (const Address address : out) outputs.push_back({pointer(address)});
    if (fault) inputs = {{.fault = text(fault), .fault_code = code(fault)}};
  }
  Buffers in() const { return {inputs.data(), inputs.size()}; }
  Buffers out() const { return {outputs.data(), outputs.size()}; }

  std::vector<Buffer> inputs;
  std::vector<Buffer> outputs;
};

void run_operator(const Tile* tile, void* function) {
  call_back([&] {
    List shape{tile->fields};
    List strides{tile->field_stride};
    shape.insert(shape.end(), tile->shape, tile->shape + tile->axes);
    strides.insert(strides.end(), tile->strides, tile->strides + tile->axes);
    return nb::handle(static_cast<PyObject*>(function))(address_of(tile->values), shape, strides,
                                                        List(tile->lower, tile->lower + tile->axes));
  });
}

void bind_plans(nb::module_& m) {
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
  m.def("fft",
        [](Element field, Element spectrum, const List& shape, const std::optional<Layout>& layout,
           const std::vector<std::string>& kinds, const std::string& norm, const List& grid,
           const std::optional<Layout>& output, const List& modes, int fields, std::optional<int> line) {
          FftProblem problem{
              field, spectrum, Shape(shape), {{}, parse_norm(norm), grid, output, modes, fields, line}};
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
  m.def("redistribution", [](Element element, const Layout& from, const Layout& to, int fields) {
    return Problem(RedistributionProblem{element, from, to, fields});
  });
  m.def("halo", [](Element element, const Layout& layout, const List& periodic, bool corners, int fields) {
    return Problem(HaloProblem{element, layout, {{periodic.begin(), periodic.end()}, corners, fields}});
  });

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
      .def("wave_numbers", &Plan::global_wave_numbers)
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
          [](Plan& plan, bool backward, const std::vector<Address>& in, const std::vector<Address>& out,
             const Fault& fault) {
            const Arrays arrays(in, out, fault);
            return plan.start(backward ? Direction::backward : Direction::forward, arrays.in(), arrays.out());
          },
          Unlocked())
      .def("apply",
           [](Plan& plan, const std::vector<Address>& in, const std::vector<Address>& out, const Fault& fault,
              int form, nb::handle function, Address multiplier, const std::string& expression) {
             const Arrays arrays(in, out, fault);
             const Operator op{static_cast<Operator::Form>(form), run_operator, function.ptr(),
                               pointer(multiplier), expression.c_str()};
             const nb::gil_scoped_release unlock;
             plan.apply(arrays.in(), arrays.out(), op);
           });
}

void bind_whole_arrays(nb::module_& m) {
  m.def("npy_info", [](int comm, const nb::bytes& path) {
    const NpyInfo info = [&] {
      const std::string name = path.c_str();
      const nb::gil_scoped_release unlock;
      return npy_info(MPI_Comm_f2c(comm), name);
    }();
    return nb::make_tuple(list(info.shape), info.dtype, info.fortran_order);
  });
  m.def("move_npy",
        [](int comm, bool save, const nb::bytes& path, const Layout& layout, Element element, Address data) {
          const std::string name = path.c_str();
          const nb::gil_scoped_release unlock;
          if (save) return save_npy(MPI_Comm_f2c(comm), name, layout, element, pointer(data));
          load_npy(MPI_Comm_f2c(comm), name, layout, element, pointer(data));
        });
  m.def(
      "move_whole",
      [](int comm, bool gather, Element element, Address whole, const Layout& layout, Address part, int root,
         const Options& options) {
        move_whole(MPI_Comm_f2c(comm), gather ? Direction::backward : Direction::forward, element,
                   {pointer(whole)}, layout, {pointer(part)}, root, options);
      },
      Unlocked());
  m.def(
      "reproducible",
      [](int comm, int measure, Element element, const Layout& layout, Address a, Address b) {
        return reproducible(MPI_Comm_f2c(comm), static_cast<Measure>(measure), element,
                            {&layout, {pointer(a)}}, {&layout, {pointer(b)}});
      },
      Unlocked());
}

/// A collective call, with all that it refers to. The package keeps it until it is complete.
struct Call {
  Collective own;
  Parts in_parts;
  Parts out_parts;
  List found;
  std::string type_name;
  nb::handle combine;
  nb::handle allocator;  // Of a result on the GPU. It calls `set_result`.
  Memory result;
  Pending pending;

  void set_type(std::int64_t bytes, int number, bool located, const std::string& name) {
    type_name = name;
    own.datatype = {bytes, static_cast<Number>(number), located, type_name.c_str()};
  }

  void set_reduction(int reduction, nb::handle function) {
    combine = function;
    own.operation = {static_cast<Reduction>(reduction), combine_in_python, this};
  }

  void set_parts(const std::vector<List>& lists) {
    in_parts = {lists.at(0), lists.at(1)};
    out_parts = {lists.at(2), lists.at(3)};
    (own.verb == Collective::Verb::scatterv ? in_parts : out_parts).found = &found;
    own.in_parts = &in_parts;
    own.out_parts = &out_parts;
  }

  /// Without `out`, the call allocates `result`.
  void set_buffers(Address in, std::int64_t in_count, std::optional<Address> out, std::int64_t out_count,
                   bool cuda, Address stream) {
    own.in = {pointer(in), in_count};
    own.out = {pointer(out.value_or(0)), out_count, {}, out ? nullptr : allocate_result, this};
    own.device = device_of(cuda);
    own.stream = pointer(stream);
  }

  void begin(const Communicator& comm, bool wait, const Fault& fault) {
    own.fault = text(fault);
    own.fault_code = code(fault);
    if (wait) return comm.run(own);
    pending = comm.start(own);
  }

  /// A failed request is dropped here, where the GIL is not held: another thread's reduction may need that.
  bool advance(bool wait) {
    Pending mine = std::move(pending);
    if (wait) mine.wait();
    if (mine.test()) return true;
    pending = std::move(mine);
    return false;
  }

  static void combine_in_python(const void* left, void* right, std::int64_t count, void* call) {
    call_back([&] { return static_cast<Call*>(call)->combine(address_of(left), address_of(right), count); });
  }

  static void* allocate_result(std::int64_t bytes, void* context) {
    Call& call = *static_cast<Call*>(context);
    if (call.own.device == Device::cpu) {
      call.result = allocate(bytes, Device::cpu);
      return call.result.block.get();
    }
    try {
      call_back([&] { return call.allocator(bytes); });
    } catch (const std::runtime_error& error) {
      throw Error(ErrorCode::out_of_memory, error.what());
    }
    return call.result.block.get();
  }
};

void bind_collectives(nb::module_& m) {
  nb::class_<Communicator>(m, "Communicator")
      .def(nb::new_([](int comm) { return Communicator::wrap(MPI_Comm_f2c(comm)); }))
      .def("duplicate", &Communicator::duplicate, Unlocked())
      .def("split", &Communicator::split, Unlocked())
      .def("split_by_node", &Communicator::split_by_node, Unlocked())
      .def("empty", &Communicator::empty)
      .def("rank", &Communicator::rank)
      .def("size", &Communicator::size)
      .def("handle", [](const Communicator& comm) { return MPI_Comm_c2f(comm.handle()); })
      .def("checks", &Communicator::checks)
      .def("set_checks", &Communicator::set_checks)
      .def("timeout", &Communicator::timeout)
      .def("set_timeout", &Communicator::set_timeout)
      .def("set_route",
           [](Communicator& comm, int route) { comm.set_device_route(static_cast<DeviceRoute>(route)); });
  nb::class_<Call>(m, "Call")
      .def("__init__", [](Call* call, int verb) { new (call) Call{{static_cast<Collective::Verb>(verb)}}; })
      .def("set_root", [](Call& call, int root) { call.own.root = root; })
      .def("set_type", &Call::set_type)
      .def("set_reduction", &Call::set_reduction)
      .def("set_allocator", [](Call& call, nb::handle function) { call.allocator = function; })
      .def("set_result",
           [](Call& call, Address address, std::int64_t bytes) {
             call.result = {{pointer(address), [](void*) {}}, bytes};
           })
      .def("set_parts", &Call::set_parts)
      .def("set_buffers", &Call::set_buffers)
      .def("begin", &Call::begin, Unlocked())
      .def(
          "test", [](Call& call) { return call.advance(false); }, Unlocked())
      .def(
          "wait", [](Call& call) { call.advance(true); }, Unlocked())
      .def("found", [](const Call& call) { return call.found; })
      .def("result", [](const Call& call) { return call.result; });
}

/// Runs `finish` as MPI_Finalize begins, which mpi4py calls after the interpreter has ended, and not at all
/// if it aborts the job. `owner` holds all that the call uses, and is never freed.
void finish_at_finalize(std::function<void()> finish, nb::handle owner) {
  static auto& calls = *new std::vector<std::function<void()>>;
  owner.inc_ref();
  calls.push_back(std::move(finish));
  if (calls.size() > 1) return;
  const auto finish_all = [](MPI_Comm /*self*/, int /*key*/, void* /*value*/, void* /*state*/) {
    for (const auto& call : calls) {
      try {
        call();
      } catch (const Error& error) {
        std::fprintf(stderr, "repencil: a request that nobody waited for failed: %s\n", error.what());
      }
    }
    return MPI_SUCCESS;
  };
  int key = MPI_KEYVAL_INVALID;
  MPI_Comm_create_keyval(MPI_COMM_NULL_COPY_FN, finish_all, &key, nullptr);
  MPI_Comm_set_attr(MPI_COMM_SELF, key, nullptr);
}

void translate(const std::exception_ptr& thrown, void* /*payload*/) {
  try {
    std::rethrow_exception(thrown);
  } catch (const Error& error) {
    const nb::object make = nb::module_::import_("repencil._errors").attr("error_of");
    const nb::object instance = make(static_cast<int>(error.code()), nb::bytes(error.what()));
    PyErr_SetObject(instance.type().ptr(), instance.ptr());
  }
}

}  // namespace

NB_MODULE(_core, m) {
  nb::set_leak_warnings(false);  // A program may well keep a plan until it exits.
  nb::register_exception_translator(translate);
  nb::class_<Memory>(m, "Memory")
      .def("address", [](const Memory& memory) { return address_of(memory.block.get()); })
      .def("bytes", [](const Memory& memory) { return memory.bytes; });
  m.def(
      "allocate", [](std::int64_t bytes, bool cuda) { return allocate(bytes, device_of(cuda)); }, Unlocked());
  m.def("describe", describe);
  m.def("is_cuda", is_cuda);
  m.def("finish_at_finalize", [](Request& request, nb::handle owner) {
    finish_at_finalize([&request] { request.wait(); }, owner);
  });
  m.def("finish_at_finalize",
        [](Call& call, nb::handle owner) { finish_at_finalize([&call] { call.advance(true); }, owner); });
  m.def(
      "fail_together",
      [](int comm, const char* call, const Fault& fault, std::optional<double> timeout) {
        detail::fail_together(MPI_Comm_f2c(comm), text(fault), code(fault), call, timeout);
      },
      Unlocked());
  m.def("system_info", [] { return json_text(system_info()); });
  m.def("mpi_library", [] {
    std::array<char, MPI_MAX_LIBRARY_VERSION_STRING> version{};
    int length = 0;
    MPI_Get_library_version(version.data(), &length);
    return std::pair(std::string(version.data()), sizeof(MPI_Comm));
  });
  m.def(
      "select_gpu", [](int comm) { return select_gpu(MPI_Comm_f2c(comm)); }, Unlocked());
  m.def("mark_stream",
        [](Address stream, Address array) { return detail::mark_stream(pointer(stream), pointer(array)); });
  m.def("push_range",
        [](const char* message, std::uint32_t colour) { repencil_range_push(message, colour); });
  m.def("pop_range", [] { repencil_range_pop(); });
  m.attr("version") = REPENCIL_VERSION;
  bind_layouts(m);
  bind_plans(m);
  bind_whole_arrays(m);
  bind_collectives(m);
}
