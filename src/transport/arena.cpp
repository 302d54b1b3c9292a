#include "transport/arena.hpp"

#include <algorithm>

#include "geometry/box.hpp"
#include "mpi/agree.hpp"
#include "mpi/mpi.hpp"
#include "mpi/progress.hpp"

namespace repencil::core {

std::vector<const Message*> served_by(const std::string& name, const std::vector<Message>& messages) {
  std::vector<const Message*> served;
  for (const Message& message : messages) {
    if (message.transport == name) served.push_back(&message);
  }
  return served;
}

Arena::Arena(const Schedule& schedule, const std::string& name, bool with_sends, std::int64_t alignment,
             std::optional<int> gap_rank) {
  constexpr int send_area = 2;
  for (int area = 0; area < (with_sends ? 3 : 2); ++area) {
    const std::int64_t start = bytes_;
    for (const Exchange& exchange : schedule.exchanges) {
      std::int64_t end = start;
      const auto messages = served_by(name, area == send_area ? exchange.sends : exchange.receives);
      const std::int64_t gap =
          gap_rank && messages.size() >= least_with_gap ? round_up(messages[0]->bytes(), alignment) : 0;
      for (const Message* message : messages) {
        if (message->borrowed || (area != send_area && message->slot != area)) continue;
        offsets_[message->buffer] = end + (message->peer > gap_rank ? gap : 0);
        end += round_up(message->bytes(), alignment);
      }
      bytes_ = std::max(bytes_, end > start ? end + gap : end);
    }
  }
}

void Arena::bind(std::byte* base, std::span<std::byte*> addresses) const {
  for (const auto& [buffer, offset] : offsets_) addresses[buffer] = base + offset;
}

std::map<int, std::int64_t> Arena::remote_offsets(const Setup& setup) const {
  const auto is_own = [&](const Message& message) {
    return message.transport == setup.name && !message.borrowed;
  };
  std::map<int, std::int64_t> remote;
  std::vector<MPI_Request> requests;
  agree(setup.comm, [&] {
    for (const Exchange& exchange : setup.schedule.exchanges) {
      for (const Message& message : exchange.sends) {
        if (is_own(message)) remote[message.buffer] = 0;
      }
      requests.reserve(requests.capacity() + exchange.sends.size() + exchange.receives.size());
    }
  });
  for (const Exchange& exchange : setup.schedule.exchanges) {
    for (const Message& message : exchange.sends) {
      if (!is_own(message)) continue;
      check_mpi(MPI_Irecv(&remote.at(message.buffer), 1, MPI_INT64_T, message.peer, 0, setup.comm,
                          &requests.emplace_back()),
                "MPI_Irecv");
    }
    for (const Message& message : exchange.receives) {
      if (!is_own(message)) continue;
      check_mpi(MPI_Isend(&offsets_.at(message.buffer), 1, MPI_INT64_T, message.peer, 0, setup.comm,
                          &requests.emplace_back()),
                "MPI_Isend");
    }
  }
  for (MPI_Request& request : requests) wait_for(request);
  return remote;
}

}  // namespace repencil::core
