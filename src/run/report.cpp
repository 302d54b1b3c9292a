#include "run/report.hpp"

#include <map>

#include "transport/arena.hpp"

namespace repencil::core {

Report report_of(const Schedule& schedule) {
  Report report{to_text(schedule.choice)};
  const Program& program = schedule.program(Operation::forward);
  for (std::size_t i = 0; i < program.stages.size(); ++i) {
    const Box& box = program.stages[i].box;
    StageReport& stage = report.stages.emplace_back(StageReport{work_of(program.stages[i])});
    for (int axis = 0; axis < schedule.input.axes(); ++axis) {
      stage.box.lower.push_back(box.lower[axis]);
      stage.box.upper.push_back(box.upper[axis]);
    }
    if (i == program.exchanges.size()) break;
    for (const Message& message : schedule.exchanges[program.exchanges[i]].sends) {
      if (message.transport == self_transport) continue;
      std::int64_t bytes = 0;
      for (const Piece& piece : message.pieces)
        bytes += piece.box.size() * program.stages[i].element_out.bytes;
      stage.messages += 1;
      stage.bytes += bytes;
      report.bytes_by_transport[message.transport] += bytes;
    }
  }
  for (const auto& [name, mapped] : transports_of(schedule)) {
    report.workspace_bytes += Arena(schedule, name, !mapped).bytes();
  }
  return report;
}

void count_sweeps(const Schedule& schedule, const Executor& executor, Report& report) {
  const std::vector<Stage>& stages = schedule.program(Operation::forward).stages;
  for (std::size_t i = 0; i < stages.size(); ++i)
    report.forward_sweeps += report.stages[i].sweeps = executor.sweeps(stages[i]);
  for (const Stage& stage : schedule.program(Operation::backward).stages)
    report.backward_sweeps += executor.sweeps(stage);
}

}  // namespace repencil::core
