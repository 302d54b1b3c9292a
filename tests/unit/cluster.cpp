#include "cluster.hpp"

#include <cstring>
#include <stdexcept>

#include "base/options.hpp"
#include "plan/build.hpp"
#include "run/devices.hpp"
#include "transport/arena.hpp"

namespace repencil::test {

using namespace core;

Cluster::Cluster(const std::vector<Problem>& problems, const Options& given, bool pencils)
    : ranks_(problems.size()) {
  const Options options = with_variables(given);
  Choice choice = estimated_choice(options);
  choice.pencils = pencils;
  if (make_gpu) choice.padded = choice.guarded = false;
  Job all;
  for (const Problem& problem : problems) {
    const Job job = make_job(problem);
    if (job.input) all.inputs.push_back(Placement::of(*job.input));
    if (job.output) all.outputs.push_back(Placement::of(*job.output));
    all.nodes.push_back(all.ranks() / options.ranks_per_node.value_or(1000));
  }
  for (int number = 0; number < all.ranks(); ++number) {
    Job job = make_job(problems[number]);
    std::tie(job.inputs, job.outputs, job.nodes) = std::tie(all.inputs, all.outputs, all.nodes);
    Rank& rank = ranks_[number];
    rank.schedule = build(job, choice, number);
    rank.executor = make_gpu ? make_gpu() : make_cpu_executor(options);
    rank.addresses.resize(rank.schedule.buffers);
    for (const auto& [name, mapped] : transports_of(rank.schedule)) {
      const Arena arena(rank.schedule, name, !mapped);
      rank.memory.emplace_back(new std::byte[arena.bytes()], std::default_delete<std::byte[]>());
      arena.bind(bytes_of(rank.memory.back()), rank.addresses);
    }
    for (const auto& variants : rank.schedule.programs) {
      for (const Program& program : variants) {
        for (const Stage& stage : program.stages) rank.kernels[&stage] = rank.executor->compile(stage);
      }
    }
    rank.executor->finish();
  }
  for (int number = 0; number < all.ranks(); ++number) {
    Rank& rank = ranks_[number];
    for (int exchange = 0; exchange < std::ssize(rank.schedule.exchanges); ++exchange) {
      for (const Message* message : served_by("shared", rank.schedule.exchanges[exchange].sends)) {
        if (!message->borrowed) rank.addresses[message->buffer] = destination(number, exchange, *message);
      }
    }
  }
}

std::byte* Cluster::destination(int sender, int exchange, const Message& message) const {
  const Rank& receiver = ranks_[message.peer];
  for (const Message& received : receiver.schedule.exchanges.at(exchange).receives) {
    if (received.peer == sender && received.cuts == message.cuts) return receiver.addresses[received.buffer];
  }
  throw std::logic_error("a message is not expected as it is sent");
}

void Cluster::run(Operation operation, Variant variant, const Arrays& in, const Arrays& out,
                  const Operator* op, const Arrays& multipliers) {
  for (int number = 0; number < std::ssize(ranks_); ++number) {
    Rank& rank = ranks_[number];
    for (int field = 0; field < rank.schedule.fields; ++field) {
      rank.addresses[rank.schedule.input_buffer(field)] = static_cast<std::byte*>(in(number, field));
      rank.addresses[rank.schedule.output_buffer(field)] = static_cast<std::byte*>(out(number, field));
    }
    if (multipliers)
      rank.addresses[rank.schedule.multiplier_buffer()] = static_cast<std::byte*>(multipliers(number, 0));
    for (const auto& [peer, buffer] : rank.schedule.peer_outputs)
      rank.addresses[buffer] = static_cast<std::byte*>(out(peer, 0));
  }
  // Each rank sends as soon as it has run a stage, so a buffer that is reused too early shows.
  for (std::size_t stage = 0, running = 1; running > 0; ++stage) {
    running = 0;
    for (int number = 0; number < std::ssize(ranks_); ++number) {
      Rank& rank = ranks_[number];
      const bool exists = !rank.schedule.program(operation, variant).stages.empty();
      const Program& program = rank.schedule.program(operation, exists ? variant : Variant::separate);
      if (stage >= program.stages.size()) continue;
      ++running;
      for (std::size_t chunk = 0; chunk < program.stages[stage].chunks.size(); ++chunk) {
        rank.kernels.at(&program.stages[stage])->run(chunk, rank.addresses.data(), op);
        if (stage == program.exchanges.size()) continue;
        const int exchange = program.exchanges[stage];
        for (const Message* message : served_by("p2p", rank.schedule.exchanges[exchange].sends)) {
          const std::int64_t at = message->cuts.at(chunk);
          std::memcpy(destination(number, exchange, *message) + at, rank.addresses[message->buffer] + at,
                      message->cuts.at(chunk + 1) - at);
        }
      }
    }
  }
}

}  // namespace repencil::test
