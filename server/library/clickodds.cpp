#include "server/library/clickodds.h"

#include <unistd.h>

#include <chrono>
#include <cmath>

#include "core/base/logistic.hpp"
#include "core/base/text.hpp"
#include "core/health/field_skew.hpp"
#include "core/scoring/scorer.hpp"
#include "proto/events/json_decoder.hpp"
#include "server/follow/feed_reader.hpp"
#include "server/library/file_model.hpp"

using namespace clickodds;

namespace {

void say(clickodds_error* error, std::string_view message) {
  if (error == nullptr) return;
  error->message[message.copy(error->message, sizeof error->message - 1)] = '\0';
}

/// What `work` returns, or `otherwise` if it throws.
template <class T>
T guarded(clickodds_error* error, T otherwise, const auto& work) noexcept {
  try {
    return work();
  } catch (const std::exception& failure) {
    say(error, failure.what());
    return otherwise;
  }
}

template <class T>
T& given(T* pointer, std::string_view name) {
  if (pointer == nullptr) throw UsageError("{} is null", name);
  return *pointer;
}

std::string text_or_empty(const char* text) {
  return text == nullptr ? "" : text;
}

double steady_seconds() {
  return std::chrono::duration<double>(std::chrono::steady_clock::now().time_since_epoch()).count();
}

/// The process that a model follows in. A forked child lacks the thread that follows, and that
/// thread may have held any of the model's locks at the fork.
struct HomeProcess {
  pid_t id = 0;  ///< 0 for a model from a file, which works in any process.

  [[nodiscard]] bool is_elsewhere() const { return id != 0 && id != ::getpid(); }
  void require_here() const {
    if (!is_elsewhere()) return;
    throw Failure("the model follows its learner in the parent process: follow after the fork");
  }
};

Verdict check_terms(const clickodds_term* first, std::size_t count) {
  if (count > BatchQuery::max_features)
    return reject(Cause::limit, "there are more than the limit of {} terms",
                  BatchQuery::max_features);
  if (first == nullptr && count > 0) return reject(Cause::syntax, "the terms are null");
  return {};
}

Verdict check_shape(const clickodds_query& query) {
  if (query.item_count > BatchQuery::max_items)
    return reject(Cause::limit, "there are more than the limit of {} items", BatchQuery::max_items);
  if (query.ends == nullptr && query.item_count > 0) return reject(Cause::syntax, "ends is null");
  const std::span ends(query.ends, query.item_count);
  if (!std::ranges::is_sorted(ends)) return reject(Cause::syntax, "ends must not fall");
  if (auto rejection = check_terms(query.shared, query.shared_count)) return rejection;
  return check_terms(query.terms, ends.empty() ? 0 : ends.back());
}

/// The terms, in `buffer`. If an amount is unusable it gives none, and says why in `flaw`.
std::span<const Term> read_terms(std::span<const clickodds_term> terms, std::vector<Term>& buffer,
                                 Verdict& flaw) {
  buffer.resize(terms.size());
  for (Term* out = buffer.data(); const clickodds_term& term : terms) {
    *out++ = {{term.field, term.field_size},
              {term.value, term.value_size},
              term.value_size == 0 ? 0 : term.amount};
    if (std::abs(term.amount) <= static_cast<float>(max_magnitude)) [[likely]]
      continue;
    flaw = reject(Cause::value, "the amount of {} must be a finite number of at most {}",
                  excerpt(out[-1].field), max_magnitude);
    return {};
  }
  return buffer;
}

}  // namespace

struct clickodds_model {
  std::shared_ptr<const ServedModel> served;
  const FileModel* file = nullptr;  ///< The same, unless it follows.
  HomeProcess home;
  std::optional<FeedReader> feed;
  std::shared_ptr<QuerySample> queries = std::make_shared<QuerySample>(steady_seconds);
};

struct clickodds_scorer {
  explicit clickodds_scorer(const clickodds_model& model)
      : home_(model.home), model_(model.served), queries_(model.queries), scorer_(*model_) {}

  clickodds_result score(const clickodds_query& query, clickodds_answer& answer,
                         clickodds_error* error) {
    home_.require_here();
    if (!has_model_ && !current_settings()) return no_model(error);
    Verdict flaw = check_shape(query);
    if (flaw) return conclude(flaw, answer, error);
    // One item at a time, so that the copy stays in the nearest cache.
    const auto item_at = [&](std::size_t i) {
      const std::size_t begin = i == 0 ? 0 : query.ends[i - 1];
      return read_terms({query.terms + begin, query.terms + query.ends[i]}, batch_.terms, flaw);
    };
    const auto shared = read_terms({query.shared, query.shared_count}, batch_.shared, flaw);
    const BatchView batch{shared, query.item_count, std::cref(item_at)};
    const Verdict verdict = scorer_.score(batch, query.uncertainty != 0);
    if (!verdict && !flaw) queries_->offer(batch, to_skip_);
    return conclude(flaw ? flaw : verdict, answer, error);
  }

  clickodds_result score(std::string_view json, clickodds_answer& answer, clickodds_error* error) {
    home_.require_here();
    text_ = json;
    for (;;) {  // Again if a model that reads JSON in another way has just arrived.
      const auto settings = current_settings();
      if (!settings) return no_model(error);
      decoder_.set_flatten(settings->flatten);
      if (auto unreadable = decoder_.decode_batch(Padded::of(text_), batch_))
        return conclude(unreadable, answer, error);
      const Verdict verdict = scorer_.score(batch_, decoder_.asked_for_uncertainty());
      if (scorer_.settings().flatten != settings->flatten) continue;
      const auto item_at = [this](std::size_t i) { return batch_.item(i); };
      if (!verdict) queries_->offer({batch_.shared, batch_.ends.size(), item_at}, to_skip_);
      return conclude(verdict, answer, error);
    }
  }

 private:
  std::shared_ptr<const FeatureSettings> current_settings() {
    std::shared_ptr settings = model_->current()->features;
    has_model_ = settings != nullptr;
    return settings;
  }

  static clickodds_result no_model(clickodds_error* error) {
    say(error, "no model has arrived from the learner yet");
    return CLICKODDS_NO_MODEL;
  }

  clickodds_result conclude(const Verdict& rejection, clickodds_answer& answer,
                            clickodds_error* error) {
    if (rejection) {
      say(error, rejection->message);
      return CLICKODDS_BAD_QUERY;
    }
    const Answer& found = scorer_.answer();
    p_.resize(found.logits.size());
    std::ranges::transform(found.logits, p_.begin(), sigmoid);
    answer = {.p = p_.data(),
              .logit_sd = found.logit_sds.empty() ? nullptr : found.logit_sds.data(),
              .count = p_.size(),
              .model_version = found.head.version,
              .warm = found.head.warm ? 1 : 0};
    return CLICKODDS_OK;
  }

  HomeProcess home_;
  std::shared_ptr<const ServedModel> model_;
  std::shared_ptr<QuerySample> queries_;
  std::size_t to_skip_ = 0;
  bool has_model_ = false;  ///< One that has come never goes.
  Scorer scorer_;
  JsonDecoder decoder_;
  std::string text_;
  BatchQuery batch_;
  std::vector<double> p_;
};

clickodds_model* clickodds_open(const char* path, clickodds_error* error) {
  return guarded<clickodds_model*>(error, nullptr, [&] {
    const auto file = std::make_shared<FileModel>(&given(path, "the path"));
    return new clickodds_model{file, file.get()};
  });
}

clickodds_model* clickodds_follow(const char* url, const char* token, const char* ca_file,
                                  clickodds_error* error) {
  return guarded<clickodds_model*>(error, nullptr, [&] {
    const auto follower = std::make_shared<Follower>(Follower::Keeps::first_model);
    auto model = std::make_unique<clickodds_model>();
    model->served = {follower, &follower->first()};
    model->home = {::getpid()};
    model->feed.emplace(
        FollowOptions{&given(url, "the URL"), text_or_empty(token), text_or_empty(ca_file)},
        *follower);
    return model.release();
  });
}

clickodds_result clickodds_wait(const clickodds_model* model, double seconds,
                                clickodds_error* error) {
  return guarded(error, CLICKODDS_FAILED, [&] {
    constexpr double forever = 1e9;  // More would overflow a clock.
    const std::chrono::duration<double> limit(seconds > 0 ? std::min(seconds, forever) : 0);
    given(model, "the model").home.require_here();
    const auto& feed = model->feed;
    if (!feed || feed->await_model(limit)) return CLICKODDS_OK;
    const std::string why = feed->status().error;
    say(error, fmt::format("no model has arrived: {}", why.empty() ? "it is on its way" : why));
    return CLICKODDS_NO_MODEL;
  });
}

double clickodds_staleness(const clickodds_model* model, clickodds_error* trouble) {
  return guarded<double>(trouble, INFINITY, [&]() -> double {
    say(trouble, "");
    if (given(model, "the model").file != nullptr) return model->file->age();
    model->home.require_here();
    const FeedReader::Status status = model->feed->status();
    say(trouble, status.error);
    return status.staleness.value_or(INFINITY);
  });
}

int clickodds_skew(const clickodds_model* model, clickodds_error* how) {
  return guarded(how, -1, [&] {
    given(model, "the model").home.require_here();
    const FieldSkew skew = find_field_skew(*model->served, model->queries->recent());
    say(how, skew.message());
    return skew.empty() ? 0 : skew.spoils_p() ? 2 : 1;
  });
}

void clickodds_close(clickodds_model* model) {
  if (model != nullptr && !model->home.is_elsewhere()) delete model;
}

clickodds_scorer* clickodds_scorer_new(const clickodds_model* model, clickodds_error* error) {
  return guarded<clickodds_scorer*>(error, nullptr, [&] {
    given(model, "the model").home.require_here();
    return new clickodds_scorer(*model);
  });
}

void clickodds_scorer_free(clickodds_scorer* scorer) {
  delete scorer;
}

clickodds_result clickodds_score(clickodds_scorer* scorer, const clickodds_query* query,
                                 clickodds_answer* answer, clickodds_error* error) {
  return guarded(error, CLICKODDS_FAILED, [&] {
    given(answer, "the answer") = {};
    return given(scorer, "the scorer").score(given(query, "the query"), *answer, error);
  });
}

clickodds_result clickodds_score_json(clickodds_scorer* scorer, const char* json, size_t size,
                                      clickodds_answer* answer, clickodds_error* error) {
  return guarded(error, CLICKODDS_FAILED, [&] {
    given(answer, "the answer") = {};
    const std::string_view text(&given(json, "the JSON"), size);
    return given(scorer, "the scorer").score(text, *answer, error);
  });
}
