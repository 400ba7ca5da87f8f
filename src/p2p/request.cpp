#include "device/trace.hpp"
#include "p2p/states.hpp"

#include <halolink/request.hpp>

#include <chrono>
#include <exception>
#include <utility>

namespace halolink {
namespace {

using detail::Access;
using detail::RequestState;

const Settings& settings_of(const RequestState& state) {
  return state.communicator->context.settings();
}

/// Under the progress lock.
bool is_complete(const RequestState& state) {
  if (state.operation->complete()) return true;
  if (mpi::running()) return false;
  state.communicator->engine->give_up(
      state.operation, std::make_exception_ptr(Error(
                           message_prefix() + "MPI was finalized while a request was pending. "
                                              "Wait for every request first.")));
  return true;
}

/// Under the progress lock. Returns a mark for the alarm.
std::uint64_t examine(RequestState& state, bool blocks) {
  Interruption::fail_if_due();
  p2p::MessageEngine& engine = *state.communicator->engine;
  engine.examine(state.operation, state.waiting, blocks);
  return engine.chunks_moved(state.operation->end.peer);
}

void await(RequestState& state) {
  const device::Trace trace(state.operation->is_send ? "halolink: wait for send"
                                                     : "halolink: wait for receive");
  // One scope for the whole wait spares each poll its own.
  const device::Scope scope(state.communicator->context.device().get());
  Progress::instance().wait_until(
      settings_of(state), [&] { return is_complete(state); },
      [&] { return state.operation->describe(); }, [&] { return examine(state, true); });
}

Status outcome(const RequestState& state) {
  const p2p::Operation& operation = *state.operation;
  if (operation.error) std::rethrow_exception(operation.error);
  return {operation.is_send ? state.communicator->context.all().rank() : operation.end.peer,
          operation.tag, operation.end.bytes / operation.element_size};
}

/// Ends a request without depending on its peer. Data that is on its way gets a moment to land,
/// since neither MPI nor a copy engine can be cancelled, and the array is about to go.
void abandon(const RequestState& state) {
  const auto start = std::chrono::steady_clock::now();
  Progress::instance().wait_until(
      settings_of(state),
      [&] {
        if (state.operation->complete()) return true;
        if (mpi::running() && !state.communicator->engine->prepare_to_give_up(
                                  state.operation, std::chrono::steady_clock::now() - start)) {
          return false;
        }
        state.communicator->engine->give_up(
            state.operation, std::make_exception_ptr(Error(
                                 message_prefix() + "the request was dropped by an exception.")));
        return true;
      },
      [&] { return state.operation->describe(); });
}

void drop(std::unique_ptr<RequestState> state) noexcept {
  if (state == nullptr) return;
  try {
    if (std::uncaught_exceptions() > 0) {
      abandon(*state);
    } else {
      await(*state);
      outcome(*state);
    }
  } catch (const std::exception& error) {
    settings_of(*state).log.warn("a request that nobody waited for failed: ", cause_of(error));
  }
}

}  // namespace

Request::Request() noexcept = default;
Request::~Request() { drop(std::move(state_)); }
Request::Request(Request&& other) noexcept = default;

Request& Request::operator=(Request&& other) noexcept {
  if (this != &other) drop(std::exchange(state_, std::move(other.state_)));
  return *this;
}

Status Request::wait() {
  if (state_ == nullptr) return {};
  await(*state_);
  return outcome(*std::exchange(state_, nullptr));
}

std::optional<Status> Request::test() {
  {
    const ProgressLock lock;
    Progress::instance().poll();
    if (state_ == nullptr) return Status{};
    if (!is_complete(*state_)) {
      if (!state_->testing) state_->testing = Alarm::lenient(settings_of(*state_));
      state_->testing->note_movement(examine(*state_, false));
      Progress::keep_mpi_moving();
      state_->testing->check([&] { return "in test, " + state_->operation->describe(); });
      return std::nullopt;
    }
  }
  return outcome(*std::exchange(state_, nullptr));
}

std::vector<Status> wait_all(std::vector<Request>& requests) {
  std::vector<Status> statuses(requests.size());
  std::exception_ptr first_error;
  for (std::size_t i = 0; i < requests.size(); ++i) {
    try {
      statuses[i] = requests[i].wait();
    } catch (const Error&) {
      if (!first_error) first_error = std::current_exception();
    }
  }
  if (first_error) std::rethrow_exception(first_error);
  return statuses;
}

std::optional<Completion> wait_any(std::vector<Request>& requests) {
  // A search begins where the last one ended, so a loop over many requests passes each only once.
  thread_local std::size_t latest = 0;
  const auto find = [&](const auto& is_wanted) -> std::optional<std::size_t> {
    for (std::size_t step = 0; step < requests.size(); ++step) {
      const std::size_t index = (latest + step) % requests.size();
      if (requests[index].pending() && is_wanted(*Access::state(requests[index]))) return index;
    }
    return std::nullopt;
  };
  const std::optional<std::size_t> first = find([](const RequestState& /*any*/) { return true; });
  if (!first) return std::nullopt;
  const RequestState& awaited = *Access::state(requests[latest = *first]);
  std::optional<std::size_t> done;
  Progress::instance().wait_until(
      settings_of(awaited),
      [&] {
        done = find([](const RequestState& state) { return state.operation->complete(); });
        if (!done && is_complete(awaited)) done = first;
        return done.has_value();
      },
      [&] { return "in wait_any, " + awaited.operation->describe(); },
      [&] {
        std::uint64_t mark = 0;
        for (Request& request : requests) {
          if (request.pending()) mark += examine(*Access::state(request), false);
        }
        return mark;
      });
  latest = *done;
  return Completion{*done, requests[*done].wait()};
}

}  // namespace halolink
