#include <weakform/runtime/assembly/assembler.hpp>

#include <utility>

#include <weakform/core/activity.hpp>
#include <weakform/core/error.hpp>
#include <weakform/core/names.hpp>
#include <weakform/runtime/assembly/global_rows.hpp>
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
    Placement placement(form, integral, layer);
    if (!integral.kernel.code || placement.empty()) return false;
    jobs_.push_back({number, layer, std::move(placement)});
    return true;
  };
  for (std::size_t number = 0; const CompiledIntegral& integral : form.integrals) {
    Origin& origin = origins_.emplace_back(Origin{integral.kernel.code,
                                                  integral.tags,
                                                  {},
                                                  integral.site,
                                                  integral.site ? version_of(*integral.site) : 0});
    for (std::size_t k = 0; k < integral.kernel.coefficients.size(); ++k)
      origin.numberings.push_back(integral.kernel.restriction(k).numbering.serial());
    if (add_job(number++, Layer::interior) || (origin.code && ranks_.distributed()))
      codes_.push_back(origin.code.get());
  }
  for (const Layer layer : layers_of(form))
    for (std::size_t number = 0; layer != Layer::interior && number < form.integrals.size(); ++number)
      add_job(number, layer);
  require_meeting(form);
  strategy_ = choose_strategy(codes_, options);
  if (ranks_.rank() == 0)
    for (KernelCode* code : codes_) code->announce(options.backend, strategy_);
}

void Assembler::require_meeting(const CompiledForm& form) const {
  std::map<int, bool> meets;
  for (std::size_t number = 0; number < form.integrals.size(); ++number) {
    const CompiledIntegral& integral = form.integrals[number];
    const Site* const site = integral.site.get();
    if (!site || std::ranges::count(site->meshes, site->over) == std::ssize(site->meshes)) continue;
    const bool tags_are_empty =
        !integral.tags.empty() &&
        !ranks_.any(!(site->measured == Entity::cell ? site->over.tagged_cells(integral.tags)
                                                     : site->over.tagged_facets(integral.tags))
                         .empty());
    const bool vanishes = !integral.kernel.code && !site->accepted.empty();
    meets[site->integral] |=
        tags_are_empty || vanishes || std::ranges::count(jobs_, number, &Job::integral) > 0;
  }
  for (const auto& [integral, here] : meets)
    if (!ranks_.any(here))
      throw MeshError(
          "an integral covers nothing, because its functions live on submeshes that do not meet where it is. "
          "Give each submesh's terms "
          "an integral of their own, and join two that touch with dS(domain=mesh).");
}

bool Assembler::suits(const CompiledForm& form, const AssemblyOptions& options) const {
  const auto is_from = [](const Origin& origin, const CompiledIntegral& integral) {
    if (origin.code != integral.kernel.code || origin.tags != integral.tags || origin.site != integral.site)
      return false;
    if (origin.site && origin.site_version != version_of(*origin.site)) return false;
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
    const CompiledIntegral& integral = form.integrals[job.integral];
    job.launch = prepare_launch(integral.kernel.code->loop(options_.backend, strategy_),
                                {job.placement.operands(form.mesh, integral), job.placement.region().get(),
                                 job.placement.seen(shape), strategy_});
  }
  prepared_for_ = tensor;
}

std::complex<double> Assembler::run(const CompiledForm& form, const TensorShape& shape, Array<double>* values,
                                    bool overwrite) {
  const Memory where = executor_->memory();
  GhostUpdate ghosts(*executor_);
  for (const CompiledIntegral& integral : form.integrals)
    for (const Function& coefficient : integral.kernel.coefficients) {
      ghosts.start(coefficient);
      // Interior cells read a real unknown too, which on most ranks is a ghost.
      if (!coefficient.space().dofmap().global_blocks.empty()) ghosts.finish();
    }
  const bool searching =
      shape.sparsity && strategy_ != Strategy::patch &&
      (strategy_ == Strategy::search || shape.sparsity->longest_row > longest_row_in_table);
  double* const entries = values ? values->overwrite(where).data() : nullptr;
  std::array<double, 2> totals{};
  const auto run_job = [&](Job& job) {
    // What is interior to one mesh need not be to another.
    if (job.layer != Layer::interior || form.integrals[job.integral].site) ghosts.finish();
    const CompiledIntegral& integral = form.integrals[job.integral];
    kernel::Arguments& arguments = job.placement.gather(form.mesh, integral, job.inputs, where);
    if (values) arguments.tensor = view_of(job.placement.seen(shape), where, searching);
    arguments.tensor.values = entries;
    totals[integral.imaginary ? 1 : 0] += job.launch->run(arguments, std::exchange(overwrite, false));
  };
  const auto foreign = std::ranges::find(jobs_, Layer::foreign_rim, &Job::layer);
  std::for_each(jobs_.begin(), foreign, run_job);
  ghosts.finish();
  if (!values || !ranks_.distributed()) return {totals[0], totals[1]};
  const DofMap& dofmap = form.spaces[0].dofmap();
  if (dofmap.global_blocks.empty() || shape.test != &dofmap) return {};

  GlobalRows rows(dofmap, shape.sparsity, *values);
  values->modify(where);
  std::for_each(foreign, jobs_.end(), run_job);
  rows.finish(*values);
  return {};
}

std::complex<double> Assembler::sum(const CompiledForm& form) {
  const Activity timed("assemble scalar");
  prepare(form, {});
  const std::complex<double> own = run(form, {}, nullptr, false);
  return {ranks_.sum(own.real()), form.has_imaginary_part() ? ranks_.sum(own.imag()) : 0};
}

void Assembler::fill(const CompiledForm& form, Array<double>& values, const TensorShape& shape) {
  const Activity timed(shape.sparsity ? "assemble matrix" : "assemble vector");
  prepare(form, shape);
  const bool overwrite =
      !jobs_.empty() && jobs_[0].layer != Layer::foreign_rim && jobs_[0].launch->can_overwrite();
  if (!overwrite) values.zero(executor_->memory());
  run(form, shape, &values, overwrite);
}

}  // namespace weakform
