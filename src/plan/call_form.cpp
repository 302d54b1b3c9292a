#include "plan/call_form.hpp"

#include <algorithm>

namespace repencil::core {
namespace {

void keep_fields(Box& box, int fields) {
  box.upper.back() = std::min<std::int64_t>(box.upper.back(), fields);
}

void keep_fields(std::vector<Piece>& pieces, int fields) {
  std::erase_if(pieces, [&](const Piece& piece) { return piece.box.lower.back() >= fields; });
  for (Piece& piece : pieces) keep_fields(piece.box, fields);
}

OperatorSite filled(OperatorSite site, const CallForm& form, const Schedule& schedule) {
  const CallForm::Operator& op = form.operators[site.slot];
  site.reach = op.reach;
  if (op.reach != Reach::lines) site.line_axis = -1;
  site.inputs = form.fields[site.slot];
  site.outputs = form.fields[site.slot + 1];
  for (const CallForm::Factors& factors : op.multipliers) {
    Piece piece{schedule.multiplier_buffer(site.slot, static_cast<int>(site.multipliers.size())),
                with_fields(site.box, schedule.fields), 0, factors.strides};
    if (schedule.fields > 1) piece.strides.push_back(0);
    site.multipliers.push_back({piece, factors.complex});
  }
  return site;
}

}  // namespace

Program program_for(const CallForm& form, const Schedule& schedule, Program program) {
  int fields = form.fields.front();
  for (Stage& stage : program.stages) {
    const int loaded = fields;
    for (const OperatorSite& site : stage.free_sites) {
      if (!form.operators[site.slot].present) continue;
      fields = stage.sites.emplace_back(filled(site, form, schedule)).outputs;
    }
    program.shares.push_back({fields, schedule.fields});
    if (schedule.fields == 1) continue;
    keep_fields(stage.box, loaded);
    for (Box& chunk : stage.chunks) keep_fields(chunk, loaded);
    keep_fields(stage.sources, loaded);
    keep_fields(stage.destinations, fields);
  }
  return program;
}

std::vector<std::pair<const Program*, CallForm>> usual_calls(const Schedule& schedule) {
  std::vector<std::pair<const Program*, CallForm>> calls;
  CallForm form = CallForm::plain(schedule.fields);
  for (const Operation operation : {Operation::forward, Operation::backward}) {
    for (const Program& program : schedule.programs[static_cast<int>(operation)])
      calls.emplace_back(&program, form);
  }
  const Index& strides = schedule.operator_layout.strides();
  std::vector<CallForm::Operator> operators{{true, Reach::value, {{strides, false}}},
                                            {true, Reach::value, {{strides, true}}}};
  // A GPU takes the scratch of an expression when it meets that.
  if (schedule.choice.guarded)
    operators.insert(operators.end(), {{true, Reach::fields}, {true, Reach::lines}});
  for (const CallForm::Operator& op : operators) {
    form.operators[at_turn] = op;
    for (const Program& program : schedule.programs[static_cast<int>(Operation::apply)])
      calls.emplace_back(&program, form);
  }
  std::erase_if(calls, [](const auto& call) { return call.first->stages.empty(); });
  return calls;
}

}  // namespace repencil::core
