#include "server/storage/store.hpp"

#include <doctest/doctest.h>

#include "core/learning/learner.hpp"
#include "proto/formats/journal_file.hpp"
#include "server/storage/disk_spool.hpp"
#include "tests/unit/server/fake_disk.hpp"
#include "tests/unit/streams.hpp"

namespace clickodds {
namespace {

const std::vector<Batch>& stored_batches() {
  static const std::vector<Batch> batches = generated_batches(small_state(), 12, 4);
  return batches;
}

/// What a daemon does with a store, one step at a time.
struct StoreUser {
  explicit StoreUser(FakeDisk& disk) : store(std::make_unique<FakeDirectory>(disk), 2) {
    state = store.recover([] { return Spools{}; });
    if (state) return;
    state = small_state();
    store.amend(*state);
  }

  [[nodiscard]] std::uint64_t position() const { return state->positions.lines_of("test"); }

  void learn_two() {
    const std::size_t count = std::min<std::size_t>(2, stored_batches().size() - position());
    std::vector<const Batch*> group;
    for (const Batch& batch : std::span(stored_batches()).subspan(position(), count))
      group.push_back(&batch);
    store.append(group);
    for (const Batch* batch : group) Learner(*state).apply(*batch);
  }

  /// A change that leaves the weights as they are, and shows in the head's `shifts`.
  void amend() {
    ++state->model.head.restarts;
    try {
      store.amend(*state);
    } catch (const Failure&) {
      --state->model.head.restarts;
      throw;
    }
  }

  Store store;
  std::optional<State> state;
};

struct Acknowledged {
  std::uint64_t position = 0;
  std::uint64_t amendments = 0;
};

/// Goes on after each failure, as the daemon does, unless the disk never comes back.
Acknowledged use_store(FakeDisk& disk) {
  Acknowledged done;
  std::optional<StoreUser> user;
  for (const char step : std::string_view("ollcllalcolcl")) {
    try {
      if (step == 'o' || !user) user.emplace(disk);
      if (step == 'l') user->learn_two();
      if (step == 'c') user->store.checkpoint(*user->state);
      if (step == 'a') user->amend();
      done = {user->position(), user->state->model.head.restarts};
    } catch (const Failure& failure) {
      REQUIRE(std::string(failure.what()) == "no space left on the fake disk");
      if (disk.fail_until == SIZE_MAX) break;
    }
  }
  return done;
}

std::string unbroken_run(std::uint64_t position, std::uint64_t amendments) {
  State state = small_state();
  for (const Batch& batch : std::span(stored_batches()).first(position))
    Learner(state).apply(batch);
  state.model.head.restarts = amendments;
  return bytes_of(state);
}

void check_recovery(FakeDisk& disk, Acknowledged done) {
  disk.fail_from = SIZE_MAX;
  const StoreUser user(disk);
  const std::uint64_t amendments = user.state->model.head.restarts;
  REQUIRE(user.position() >= done.position);
  REQUIRE(amendments >= done.amendments);
  REQUIRE((bytes_of(*user.state) == unbroken_run(user.position(), amendments)));
}

FakeDisk copy_of(const FakeDisk& disk) {
  FakeDisk copy;
  for (const auto& [name, file] : disk.names)
    copy.names[name] = std::make_shared<FakeDisk::Inode>(*file);
  return copy;
}

std::size_t steps_of_a_run() {
  FakeDisk disk;
  REQUIRE(use_store(disk).position == stored_batches().size());
  return disk.steps;
}

TEST_CASE("losing power at any step loses nothing that was acknowledged") {
  for (std::size_t step = 0, steps = steps_of_a_run(); step <= steps; ++step) {
    for (std::uint64_t seed = 0; seed < 3; ++seed) {
      INFO("step ", step, ", seed ", seed);
      FakeDisk disk{.fail_from = step};
      const Acknowledged done = use_store(disk);
      Random random = Random::seeded(step << 8 | seed);
      disk.lose_power(random);
      check_recovery(disk, done);
    }
  }
}

TEST_CASE("a disk that fails for a while at any step loses nothing either") {
  for (std::size_t step = 0, steps = steps_of_a_run(); step < steps; ++step) {
    for (const std::size_t length : {1, 2, 4}) {
      INFO("step ", step, ", length ", length);
      FakeDisk disk{.fail_from = step, .fail_until = step + length};
      const Acknowledged done = use_store(disk);
      CHECK(done.position >= stored_batches().size() - 2 * length);
      Random random = Random::seeded(step);
      disk.lose_power(random);
      check_recovery(disk, done);
    }
  }
}

TEST_CASE("a changed byte in any file is made up for or refused, and never served") {
  FakeDisk disk;
  const Acknowledged done = use_store(disk);
  std::size_t refused = 0;
  for (const auto& [name, inode] : disk.names) {
    for (std::size_t at = 0; at < inode->data.size(); at += 1 + inode->data.size() / 12) {
      INFO(name, " at ", at);
      FakeDisk copy = copy_of(disk);
      copy.names[name]->data[at] ^= 4;
      try {
        check_recovery(copy, done);
      } catch (const Failure& failure) {
        CHECK(name == disk.names.rbegin()->first);  // Only the newest log has no stand-in.
        // A changed version looks like a later one.
        const bool in_version = at >= journal_format.magic.size() && at < journal_format.size();
        const char* advice = in_version ? "the release that wrote it" : "--model fake/checkpoint-";
        CHECK(std::string(failure.what()).find(advice) != std::string::npos);
        ++refused;
      }
    }
  }
  CHECK(refused > 0);
}

TEST_CASE("a missing file is made up for or refused, wherever the daemon had stopped") {
  FakeDisk disk;
  StoreUser user(disk);
  std::size_t refused = 0;
  for (const char step : std::string_view("llclalac")) {
    if (step == 'l') user.learn_two();
    if (step == 'c') user.store.checkpoint(*user.state);
    if (step == 'a') user.amend();
    for (const auto& missing : disk.names) {
      INFO(missing.first, " after ", user.position(), " batches");
      FakeDisk copy = copy_of(disk);
      copy.names.erase(missing.first);
      try {
        check_recovery(copy, {user.position(), user.state->model.head.restarts});
      } catch (const Failure& failure) {
        CHECK(std::string(failure.what()).starts_with("fake is damaged"));
        ++refused;
      }
    }
  }
  CHECK(refused > 0);
}

TEST_CASE("an older checkpoint cannot stand in for a rollback") {
  FakeDisk disk;
  {
    StoreUser user(disk);
    user.learn_two();
    user.amend();
  }
  disk.names.at(checkpoint_name(4))->data.pop_back();
  CHECK_THROWS_WITH(StoreUser{disk}, doctest::Contains("the journal does not cover it"));
}

TEST_CASE("old checkpoints and their log are deleted") {
  FakeDisk disk;
  use_store(disk);
  FakeDirectory directory(disk);
  const auto [checkpoints, logs, witnesses, waiting, kept, sound] = Catalog::of(directory);
  CHECK(witnesses.size() <= 2);
  CHECK(checkpoints.size() == 2);
  CHECK(logs.begin()->first == checkpoints.begin()->first);
}

TEST_CASE("a spool gives back in order what has overflowed to the disk") {
  const std::vector<Batch>& batches = stored_batches();
  DiskSpool spool(std::filesystem::temp_directory_path(), 2 * batches[0].examples.bytes());
  const auto open_files = [] {
    return std::distance(std::filesystem::directory_iterator("/proc/self/fd"), {});
  };
  const auto before = open_files();
  for (const Batch& batch : batches) spool.push(batch.examples);
  CHECK(open_files() == before + 1);

  std::size_t seen = 0;
  spool.for_each([&](const ExampleList& chunk) {
    CHECK(chunk.features.hashes == batches[seen++].examples.features.hashes);
  });
  CHECK(seen == batches.size());
  for (const Batch& batch : batches)
    CHECK(spool.pop().features.hashes == batch.examples.features.hashes);
  CHECK(spool.empty());
}

}  // namespace
}  // namespace clickodds
