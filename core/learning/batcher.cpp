#include "core/learning/batcher.hpp"

namespace clickodds {
namespace {

/// A model that joins names the values of every impression, whether it learns that or not. So those
/// that hash alike, and have the same names, go on with those of any line that one of them takes.
/// Returns the number of the first such model.
std::size_t first_to_name_alike(std::span<const State* const> models, std::size_t number) {
  const State& own = *models[number];
  const auto names_alike = [&](const State* other) {
    return own.joiner.window > 0 && other->joiner.window > 0 &&
           own.model.features().hashes_like(other->model.features()) && own.names == other->names;
  };
  return std::ranges::find_if(models.first(number), names_alike) - models.begin();
}

}  // namespace

Batcher::Batcher(const State& state, Outlet outlet, const Batcher* leader, std::uint64_t number)
    : members_(members_for(state, leader, number)),
      outcomes_(state.outcomes()),
      is_plain_(state.named.empty() && state.role.given.empty()),
      outlet_(std::move(outlet)),
      verdicts_(members_.size()) {
  batch_.named.resize(state.named.size());
}

std::deque<Batcher::Member> Batcher::members_for(const State& state, const Batcher* leader,
                                                 std::uint64_t number) {
  std::deque<Member> members;
  std::vector<std::shared_ptr<SharedEncoder>> encoders;
  const std::vector models = state.models();
  for (const State* model : models) {
    const FeatureSettings& settings = model->model.features();
    const NameSet trained = model->names.fields();
    auto encoder = std::ranges::find_if(
        encoders, [&](const auto& shared) { return shared->suits(settings, trained); });
    if (encoder == encoders.end())
      encoder = encoders.insert(encoder, std::make_shared<SharedEncoder>(settings, trained));
    const std::size_t place = members.size();
    Intake::Setup setup{
        .encoder = *encoder, .number = number, .in_contest = state.is_in_contest(model->role.name)};
    const Member* const led_by = leader != nullptr ? &leader->members_[place] : nullptr;
    const std::size_t namer_of = led_by ? led_by->namer_of : first_to_name_alike(models, place);
    setup.sampler =
        led_by ? led_by->setup.sampler : std::make_shared<SharedSampler>(model->sampler);
    if (namer_of < place) {
      setup.twin = &members[namer_of].intake;
      setup.namer = members[namer_of].setup.namer;
    } else {
      setup.namer =
          led_by ? led_by->setup.namer : std::make_shared<SharedNamer>(model->names, place);
    }
    members.emplace_back(*model, setup, namer_of);
  }
  return members;
}

std::size_t Batcher::skim_bytes_for_all() const {
  std::size_t bytes = 2 * max_features;
  for (const Member& member : members_) {
    if (member.role.given == outcomes_.of_label) continue;  // It passes every negative over.
    if (member.role.outcome != outcomes_.of_label) return 0;
    bytes = std::min(bytes, member.intake.skim_bytes(serial_));
  }
  return bytes;
}

Verdict Batcher::distribute(Source& source) {
  outcomes_.take_label(event_);
  const double upstream_r = source.upstream_r_of(event_);
  bool taken = false;
  bool rejected = false;
  for (std::size_t i = 0; Member& member : members_) {
    Batch& batch = batch_.of_model(i);
    Verdict& verdict = verdicts_[i++];
    Event event = event_;
    bool passed_over = false;
    verdict = outcomes_.read_as(member.role, member.intake.joins(), upstream_r, event, passed_over);
    if (!verdict && !passed_over)
      verdict = member.intake.add(event, &batch == &batch_ ? source : member.unheeded, batch);
    if (verdict) {
      batch.count(*verdict);
      rejected = true;
    } else {
      batch.passed_over += passed_over ? 1 : 0;
      taken |= !passed_over;
    }
  }
  if (!rejected) return {};
  if (!taken) return *std::ranges::find_if(verdicts_, &Verdict::has_value);
  for (std::size_t i = 0; Member& member : members_) {
    if (!member.own_rejection) member.own_rejection = verdicts_[i];
    ++i;
  }
  return {};
}

void Batcher::count(const Rejection& rejection) {
  for (std::size_t i = 0; i < members_.size(); ++i) batch_.of_model(i).count(rejection);
}

void Batcher::flush(const Origin& origin) {
  take_notices(/*ended=*/false);
  batch_.origin = origin;
  for (Batch& other : batch_.named) {
    // The stream's position is kept once, with the default model.
    const bool is_partition = origin.kind == Origin::Kind::partition;
    other.origin = {is_partition ? origin.kind : Origin::Kind::unnamed, origin.name,
                    Origin::nowhere, origin.ended};
  }
  for (std::size_t i = 0; Member& member : members_) {
    member.intake.seal(batch_.of_model(i));
    if (member.namer_of < i) batch_.of_model(i).names = batch_.of_model(member.namer_of).names;
    ++i;
  }
  share_features();
  outlet_.deliver(batch_);
  batch_.named.resize(members_.size() - 1);
  for (std::size_t i = 0; Member& member : members_) {
    if (member.withheld) batch_.of_model(i).examples.features = std::move(*member.withheld);
    member.withheld.reset();
    ++i;
  }
  batch_.clear();
}

/// Features are most of a batch, so those that several models have are logged and queued once.
void Batcher::share_features() {
  for (std::size_t i = 1; i < members_.size(); ++i) {
    Batch& own = batch_.of_model(i);
    for (std::size_t earlier = 0; earlier < i && !own.like; ++earlier) {
      const Batch& other = batch_.of_model(earlier);
      if (!other.like && other.examples.features == own.examples.features) own.like = earlier;
    }
    if (own.like) members_[i].withheld = std::exchange(own.examples.features, {});
  }
}

Batch& Batcher::batch(std::string_view model) {
  const auto name_of = [](const Member& member) -> std::string_view { return member.role.name; };
  return batch_.of_model(std::ranges::find(members_, model, name_of) - members_.begin());
}

void Batcher::begin() {
  for (Member& member : members_) member.intake.begin();
}

void Batcher::draw_at(std::uint64_t place) {
  for (Member& member : members_) member.intake.draw_at(place);
}

void Batcher::set_time(double clock, double unix_time) {
  for (Member& member : members_) member.intake.set_time(clock, unix_time);
}

void Batcher::take_notices(bool ended) {
  for (Member& member : members_) {
    const std::string& name = member.role.name;
    for (Notice& notice : member.intake.take_notices(ended)) {
      if (!member.role.is_default())
        notice.message = fmt::format("model {}: {}", name, notice.message);
      outlet_.warn(notice);
    }
    if (const Verdict rejection = std::exchange(member.own_rejection, {})) {
      outlet_.warn(
          {Warning::model_rejects, fmt::format("the model {} rejects lines that others take: {}",
                                               name, rejection->message)});
    }
  }
}

}  // namespace clickodds
