#include "cluster.hpp"

#include <cstring>
#include <deque>
#include <stdexcept>

#include "base/options.hpp"
#include "plan/build.hpp"
#include "run/devices.hpp"
#include "transport/arena.hpp"
#include "transport/registry.hpp"

namespace repencil::test {

using namespace core;

Cluster::Cluster(const std::vector<Problem>& problems, const Options& given, const std::string& pinned,
                 const std::vector<int>& nodes)
    : ranks_(problems.size()) {
  const Options options = with_variables(given);
  Choice choice = read_choice(pinned, estimated_choice(options));
  if (make_gpu) choice.padded = choice.splits_long_lines = choice.guarded = choice.pooled = false;
  Job all = make_job(problems[0]);
  std::array<std::vector<std::int64_t>, 2> records;
  for (const Problem& problem : problems) {
    const Job job = make_job(problem);
    if (job.input) Placements::pack(*job.input, records[0]);
    if (job.output) Placements::pack(*job.output, records[1]);
  }
  if (all.input) all.inputs = Placements(all.input_shape, records[0], Placements::packed_size(all.axes()));
  if (all.output) all.outputs = Placements(all.output_shape, records[1], records[1].size() / problems.size());
  all.set_nodes(NodeMap(nodes.empty() ? std::vector<int>(problems.size()) : nodes));
  for (int number = 0; number < all.ranks(); ++number) {
    const Job own = make_job(problems[number]);
    std::tie(all.input, all.output) = std::tie(own.input, own.output);
    Rank& rank = ranks_[number];
    rank.schedule = build(all, choice, number);
    rank.executor = make_gpu ? make_gpu() : make_cpu_executor(options);
    allocate(number);
  }
  job_ = all;
  for (int exchange = 0; exchange < std::ssize(schedule(0).exchanges); ++exchange) connect(exchange);
}

void Cluster::allocate(int number) {
  Rank& rank = ranks_[number];
  const NodeMap& nodes = *rank.schedule.nodes;
  const int owner = rank.schedule.is_aggregated() ? nodes.member(nodes.node_of(number), 0) : number;
  rank.addresses.resize(rank.schedule.buffers);
  for (const auto& [name, mapped] : transports_of(rank.schedule)) {
    const Arena arena(rank.schedule, name);
    if (arena.bytes() != Arena(schedule(owner), name).bytes())
      throw std::logic_error("a node has two arenas");
    if (owner == number)
      rank.memory[name].reset(new std::byte[arena.bytes()], std::default_delete<std::byte[]>());
    arena.bind(bytes_of(ranks_[owner].memory.at(name)), rank.addresses);
  }
}

/// Messages between two ranks match in order, as MPI's do.
void Cluster::connect(int exchange) {
  std::map<std::pair<int, int>, std::deque<std::span<std::byte>>> expected;
  std::map<std::pair<int, int>, std::byte*> mapped;
  for (int number = 0; number < std::ssize(ranks_); ++number) {
    const Rank& rank = ranks_[number];
    const std::vector<Message>& receives = rank.schedule.exchanges.at(exchange).receives;
    for (const Packet& packet : packets_of(rank.schedule, "p2p", receives, number))
      expected[{packet.lane.peer, number}].emplace_back(packet.data(rank.addresses), packet.bytes);
    for (const Message* message : served_by("shared", receives))
      mapped[{message->peer, number}] = rank.addresses[message->buffer];
  }
  for (int number = 0; number < std::ssize(ranks_); ++number) {
    Rank& rank = ranks_[number];
    const std::vector<Message>& sends = rank.schedule.exchanges[exchange].sends;
    std::vector<Delivery>& deliveries = rank.deliveries.emplace_back();
    for (const Packet& packet : packets_of(rank.schedule, "p2p", sends, number)) {
      auto& waiting = expected[{number, packet.lane.peer}];
      if (waiting.empty() || std::ssize(waiting.front()) != packet.bytes)
        throw std::logic_error("a message is not expected as it is sent");
      deliveries.push_back({packet, waiting.front().data()});
      waiting.pop_front();
    }
    for (const Message* message : served_by("shared", sends)) {
      if (!message->borrowed) rank.addresses[message->buffer] = mapped.at({number, message->peer});
    }
  }
  for (const auto& [pair, waiting] : expected) {
    if (!waiting.empty()) throw std::logic_error("a message is expected, but not sent");
  }
}

void Cluster::deliver(int number, std::size_t stage, int chunk) {
  const Rank& rank = ranks_[number];
  for (const auto& [packet, to] : rank.deliveries[rank.program.exchanges[stage]]) {
    if (packet.chunk != chunk) continue;
    std::memcpy(to, packet.data(rank.addresses),
                packet.used_bytes(rank.addresses, rank.program.shares[stage], false));
  }
}

void Cluster::run(Operation operation, Variant variant, const Arrays& in, const Arrays& out) {
  run(operation, variant, in, job_.fields, out, job_.fields, [](int /*rank*/) { return CallOperators{}; });
}

void Cluster::run(Operation operation, Variant variant, const Arrays& in, int inputs, const Arrays& out,
                  int outputs, const Operators& operators) {
  for (int number = 0; number < std::ssize(ranks_); ++number) {
    Rank& rank = ranks_[number];
    const Schedule& schedule = rank.schedule;
    for (int field = 0; field < inputs; ++field)
      rank.addresses[schedule.input_buffer(field)] = static_cast<std::byte*>(in(number, field));
    for (int field = 0; field < outputs; ++field)
      rank.addresses[schedule.output_buffer(field)] = static_cast<std::byte*>(out(number, field));
    for (const auto& [peer, buffer] : schedule.peer_outputs)
      rank.addresses[buffer] = static_cast<std::byte*>(out(peer, 0));
    const CallOperators given = operators(number);
    CallForm form;
    count_fields(given, inputs, outputs, schedule.fields, form);
    bind_operators(rank.operators = given.at, operation, job_, schedule, *rank.executor, rank.addresses,
                   form);
    if (given.has_any() && !schedule.program(operation, Variant::unfolded).stages.empty())
      variant = Variant::unfolded;
    const bool exists = !schedule.program(operation, variant).stages.empty();
    rank.kernels.clear();
    rank.program =
        program_for(form, schedule, schedule.program(operation, exists ? variant : Variant::separate));
    for (const Stage& stage : rank.program.stages) rank.kernels.push_back(rank.executor->compile(stage));
    rank.executor->finish(INT64_MAX);
  }
  // A chunk travels as soon as the schedule lets it, so a buffer that is reused too early shows.
  for (std::size_t stage = 0, chunk = 0, running = 1; running > 0;) {
    running = 0;
    bool more_chunks = false;
    std::vector<int> held_back;
    for (int number = 0; number < std::ssize(ranks_); ++number) {
      Rank& rank = ranks_[number];
      const Program& program = rank.program;
      if (stage >= program.stages.size()) continue;
      ++running;
      const std::size_t chunks = program.stages[stage].chunks.size();
      more_chunks = more_chunks || chunk + 1 < chunks;
      if (chunk >= chunks) continue;
      rank.kernels[stage]->run(chunk, rank.addresses.data(), rank.operators);
      if (stage == program.exchanges.size()) continue;
      const int exchange = program.exchanges[stage];
      if (rank.schedule.is_aggregated() || rank.schedule.exchanges[exchange].receives_late) {
        held_back.push_back(number);
      } else {
        deliver(number, stage, static_cast<int>(chunk));
      }
    }
    for (const int number : held_back) deliver(number, stage, static_cast<int>(chunk));
    chunk = more_chunks ? chunk + 1 : 0;
    if (!more_chunks) ++stage;
  }
}

}  // namespace repencil::test
