// Binds communicators and their collective calls.
#include "binding.hpp"

namespace repencil::python {
namespace {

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

}  // namespace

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
  m.def("finish_at_finalize",
        [](Call& call, nb::handle owner) { finish_at_finalize([&call] { call.advance(true); }, owner); });
}

}  // namespace repencil::python
