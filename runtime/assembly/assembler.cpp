#include <weakform/runtime/assembly/assembler.hpp>

#include <utility>

#include <weakform/core/activity.hpp>
#include <weakform/core/names.hpp>
#include <weakform/runtime/space/ghosts.hpp>

namespace weakform {

Strategy choose_strategy(std::span<KernelCode* const> codes, const AssemblyOptions& options) {
  if (options.strategy) {
    require_support(options.backend, *options.strategy);
    return *options.strategy;
  }
  for (const Strategy strategy : {Strategy::patch, Strategy::rowwise, Strategy::lookup, Strategy::search}) {
    const auto offered = [&](const KernelCode* code) { return code->offers(options.backend, strategy); };
    if (supports(options.backend, strategy) && std::ranges::all_of(codes, offered)) return strategy;
  }
  return Strategy::rowwise;  // asking for it gives the error
}

kernel::Tensor view_of(const TensorShape& shape, Memory where, bool searching) {
  kernel::Tensor tensor{};
  tensor.test = shape.test->view(where);
  tensor.num_block_rows = shape.test->count.owned;
  if (!shape.sparsity) return tensor;
  tensor.trial = shape.trial->view(where);
  tensor.row_starts = shape.sparsity->row_starts.read(where).data();
  if (searching) tensor.columns = shape.sparsity->columns.read(where).data();
  return tensor;
}

Assembler& Assembler::of(const CompiledForm& form, const AssemblyOptions& options) {
  std::shared_ptr<Assembler>& kept = *form.assembler;
  if (!kept || !kept->suits(form, options)) kept = std::make_shared<Assembler>(form, options);
  return *kept;
}

Assembler::Assembler(const CompiledForm& form, const AssemblyOptions& options)
    : ranks_(form.mesh.ranks()), options_(options), tags_version_(form.mesh.tags_version()) {
  if (options.backend == Backend::cuda)
    device::properties();  // refuses a machine without one, whatever the form
  const auto add_job = [&](std::size_t number, Layer layer) {
    const CompiledIntegral& integral = form.integrals[number];
    auto region = region_of(form.mesh, integral.entity, integral.tags, layer);
    if (!integral.kernel.code || region->items.count == 0) return false;
    jobs_.push_back({number, layer, std::move(region)});
    return true;
  };
  for (std::size_t number = 0; const CompiledIntegral& integral : form.integrals) {
    Origin& origin = origins_.emplace_back(Origin{integral.kernel.code, integral.tags, {}});
    for (std::size_t k = 0; k < integral.kernel.coefficients.size(); ++k)
      origin.numberings.push_back(integral.kernel.restriction(k).numbering.serial());
    if (add_job(number++, Layer::interior) || (origin.code && ranks_.distributed()))
      codes_.push_back(origin.code.get());
  }
  for (std::size_t number = 0; ranks_.distributed() && number < form.integrals.size(); ++number)
    add_job(number, form.rank() == 0 ? Layer::own_rim : Layer::rim);
  strategy_ = choose_strategy(codes_, options);
  if (ranks_.rank() == 0)
    for (KernelCode* code : codes_) code->announce(options.backend, strategy_);
}

bool Assembler::suits(const CompiledForm& form, const AssemblyOptions& options) const {
  const auto is_from = [](const Origin& origin, const CompiledIntegral& integral) {
    if (origin.code != integral.kernel.code || origin.tags != integral.tags) return false;
    for (std::size_t k = 0; k < origin.numberings.size(); ++k)
      if (origin.numberings[k] != integral.kernel.restriction(k).numbering.serial()) return false;
    return true;
  };
  return options == options_ && form.mesh.tags_version() == tags_version_ &&
         std::ranges::equal(origins_, form.integrals, is_from);
}

const Executor& Assembler::executor() {
  if (executor_) return *executor_;
  compile_once(ranks_, codes_, options_.backend, strategy_);
  return executor_.emplace(codes_.empty() ? Executor()
                                          : executor_of(codes_[0]->loop(options_.backend, strategy_)));
}

std::size_t Assembler::table_bytes() const {
  std::size_t bytes = 0;
  for (const Job& job : jobs_) bytes += job.launch ? job.launch->table_bytes() : 0;
  return bytes;
}

void Assembler::prepare(const CompiledForm& form, const TensorShape& shape) {
  executor();
  const std::uint64_t tensor = shape.test ? shape.source_or(shape.test->numbering).serial() : 0;
  if (prepared_for_ == tensor) return;
  prepared_for_.reset();
  for (Job& job : jobs_) {
    const BoundKernel& bound = form.integrals[job.integral].kernel;
    job.launch = prepare_launch(bound.code->loop(options_.backend, strategy_),
                                {operands_of(form.mesh, bound), job.region.get(), shape, strategy_});
  }
  prepared_for_ = tensor;
}

double Assembler::run(const CompiledForm& form, const kernel::Tensor& tensor, bool overwrite) {
  GhostUpdate ghosts(*executor_);
  for (const CompiledIntegral& integral : form.integrals)
    for (const Function& coefficient : integral.kernel.coefficients) ghosts.start(coefficient);
  double total = 0;
  for (Job& job : jobs_) {
    if (job.layer != Layer::interior) ghosts.finish();
    kernel::Arguments& arguments =
        job.inputs.gather(form.mesh, form.integrals[job.integral].kernel, executor_->memory());
    arguments.tensor = tensor;
    total += job.launch->run(arguments, std::exchange(overwrite, false));
  }
  ghosts.finish();
  return total;
}

double Assembler::sum(const CompiledForm& form) {
  const Activity timed("assemble scalar");
  prepare(form, {});
  return ranks_.sum(run(form, {}, false));
}

void Assembler::fill(const CompiledForm& form, Array<double>& values, const TensorShape& shape) {
  const Activity timed(shape.sparsity ? "assemble matrix" : "assemble vector");
  prepare(form, shape);
  const Memory where = executor_->memory();
  const bool overwrite = !jobs_.empty() && jobs_[0].launch->can_overwrite();
  if (!overwrite) values.zero(where);
  const bool searching =
      shape.sparsity && strategy_ != Strategy::patch &&
      (strategy_ == Strategy::search || shape.sparsity->longest_row > longest_row_in_table);
  kernel::Tensor tensor = view_of(shape, where, searching);
  tensor.values = values.overwrite(where).data();
  run(form, tensor, overwrite);
}

}  // namespace weakform
