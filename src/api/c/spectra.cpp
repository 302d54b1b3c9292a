// The C functions for stored spectra, and for sums over axes.
#include <algorithm>

#include "api/c/plans.hpp"

using namespace repencil;
using namespace repencil::core;
using namespace repencil::core::c;

namespace {

/// Calls `run(plan, a, b)` after `convert`. A fault rides on the first spectrum, for all ranks to raise.
template <class Convert, class Run>
repencil_status with_spectra(repencil_plan* plan, int fields, const void* const* a, const void* const* b,
                             Convert convert, Run run) {
  return guarded([&] {
    Plan& own = needed(plan, "the plan").plan;
    std::vector<Buffer> first;
    std::vector<Buffer> second;
    const std::optional<Error> fault = convert_alone([&] {
      require(fields > 0, "the count of spectra must be positive, not {}", fields);
      require(a != nullptr && b != nullptr, "a list of arrays is null");
      for (int i = 0; i < fields; ++i) {
        first.push_back({a[i]});
        second.push_back({b[i]});
      }
      convert();
    });
    if (fault) first = {{.fault = fault->what(), .fault_code = fault->code()}};
    run(own, Buffers(first.data(), first.size()), Buffers(second.data(), second.size()));
  });
}

/// Writes `list(plan, layout)`, where a null layout stands for the whole spectrum.
template <class List>
repencil_status list_in(const repencil_plan* plan, const repencil_layout* layout, void* array, List list) {
  return guarded([&] {
    const Plan& own = needed(plan, "the plan").plan;
    const Shape& shape = own.output_layout().shape();
    if (layout != nullptr) raise_refusal();
    write_list(
        list(own, layout != nullptr ? layout_of(layout, "the layout") : Layout(shape, Box::whole(shape))),
        array);
  });
}

}  // namespace

repencil_status repencil_plan_axis_sum(MPI_Comm comm, repencil_type type, const repencil_layout* from,
                                       const int* summed, const repencil_layout* to,
                                       const repencil_options* options, repencil_plan** plan) {
  return create_plan(comm, type, options, plan, [&](int fields) {
    RedistributionProblem problem{element_of(type), layout_of(from, "the input layout"),
                                  layout_of(to, "the output layout"), fields};
    problem.summed_axes = flagged_axes(&needed(summed, "the list of summed axes"), problem.from.axes());
    return problem;
  });
}

repencil_status repencil_plan_wave_numbers_in(const repencil_plan* plan, const repencil_layout* layout,
                                              int axis, int64_t* numbers) {
  return list_in(plan, layout, numbers,
                 [&](const Plan& own, const Layout& part) { return own.local_wave_numbers(axis, part); });
}

repencil_status repencil_plan_hermitian_weights_in(const repencil_plan* plan, const repencil_layout* layout,
                                                   int axis, double* weights) {
  return list_in(plan, layout, weights,
                 [&](const Plan& own, const Layout& part) { return own.hermitian_weights(axis, part); });
}

repencil_status repencil_plan_derivative_factors_in(const repencil_plan* plan, const repencil_layout* layout,
                                                    int axis, int order, double size, double* factors) {
  return list_in(plan, layout, factors, [&](const Plan& own, const Layout& part) {
    return own.derivative_factors(axis, order, size, part);
  });
}

repencil_status repencil_plan_hermitian_weights(const repencil_plan* plan, int axis, double* weights) {
  return repencil_plan_hermitian_weights_in(plan, nullptr, axis, weights);
}

repencil_status repencil_plan_derivative_factors(const repencil_plan* plan, int axis, int order, double size,
                                                 double* factors) {
  return repencil_plan_derivative_factors_in(plan, nullptr, axis, order, size, factors);
}

repencil_status repencil_spectrum_tile(const repencil_plan* plan, void* spectrum, repencil_tile* tile) {
  return guarded([&] {
    const Plan& own = needed(plan, "the plan").plan;
    if (spectrum != nullptr) detail::require_host(own.device());
    needed(tile, "the pointer for the tile") = view_of(own.spectrum_tile(spectrum));
  });
}

repencil_status repencil_parseval(repencil_plan* plan, int fields, const void* const* a, const void* const* b,
                                  double* sum) {
  return with_spectra(
      plan, fields, a, b, [&] { needed(sum, "the pointer for the sum"); },
      [&](Plan& own, const Buffers& first, const Buffers& second) { *sum = own.parseval(first, second); });
}

repencil_status repencil_shell_spectrum(repencil_plan* plan, int fields, const void* const* a,
                                        const void* const* b, double width, const double* sizes,
                                        int64_t count, double* sums) {
  Shells shells{.width = width, .count = count};
  const auto convert = [&] {
    require(count > 0, "the count of shells must be positive, not {}", count);
    needed(sums, "the array for the sums");
    if (sizes != nullptr) shells.sizes.assign(sizes, sizes + plan->plan.output_layout().axes());
  };
  return with_spectra(plan, fields, a, b, convert,
                      [&](Plan& own, const Buffers& first, const Buffers& second) {
                        std::ranges::copy(own.shell_spectrum(first, second, shells), sums);
                      });
}
