#pragma once

// How Python calls the library. A wait takes the GIL now and then, to run signal handlers, and may
// hold the library's locks meanwhile. So no thread may enter the library while it has the GIL.

#include "bindings/untyped.hpp"
#include "core/interruption.hpp"
#include "core/non_copyable.hpp"

#include <nanobind/nanobind.h>
#include <nanobind/stl/optional.h>
#include <nanobind/stl/pair.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/tuple.h>
#include <nanobind/stl/vector.h>

#include <unistd.h>

#include <atomic>
#include <chrono>
#include <cstdint>
#include <optional>
#include <thread>
#include <utility>

namespace halolink::python {

namespace nb = nanobind;
using Untyped = detail::Access::Untyped;

/// Of an array or a stream.
using Address = std::uintptr_t;

inline void* pointer_at(Address address) { return reinterpret_cast<void*>(address); }
inline Stream stream_at(Address address) { return reinterpret_cast<Stream>(address); }

/// Python's main thread, which alone runs signal handlers, and ends the interpreter.
inline unsigned long main_thread = 0;

/// Whether the caller is a daemon thread, and the interpreter is ending.
inline bool is_left_over() {
  return Py_IsInitialized() == 0 && PyThread_get_thread_ident() != main_thread;
}

/// Leaves a handler's exception set on the main thread. Other threads must leave MPI at the end.
inline bool is_interrupted() {
  if (PyThread_get_thread_ident() != main_thread) return is_left_over();
  const nb::gil_scoped_acquire gil;
  return PyErr_CheckSignals() != 0;
}

/// Releases the GIL for a block.
class WithoutGil : NonCopyable {
 public:
  WithoutGil() { ++count; }
  /// Python would end a thread that asks for the GIL this late, and so abort the process.
  ~WithoutGil() {
    --count;
    while (is_left_over()) pause();
  }

  /// It must come between the end of the interpreter and `MPI_Finalize`.
  static void await_daemon_threads() {
    constexpr std::chrono::milliseconds interval{10};
    for (int tries = 1000; count > 0 && tries > 0; --tries) std::this_thread::sleep_for(interval);
  }

 private:
  static inline std::atomic<int> count{0};

  nb::gil_scoped_release release_;
};

/// Runs `call` without the GIL. If a signal handler raises meanwhile, this throws that exception.
template <class Call>
auto unlocked(Call call) {
  const Interruption interruption(is_interrupted);
  const auto run = [&] {
    const WithoutGil release;
    return call();
  };
  try {
    if constexpr (std::is_void_v<decltype(call())>) {
      run();
      if (!interruption.is_due()) return;
    } else {
      auto result = run();
      if (!interruption.is_due()) return result;
    }
  } catch (const Error&) {
    if (!interruption.is_due()) throw;
  }
  throw nb::python_error();
}

/// The same for a call of a plan or a reduction, of which the process may make one at a time.
class PlanCall : NonCopyable {
 public:
  template <class Call>
  static void run(Call call) {
    const PlanCall only;
    unlocked(call);
  }

 private:
  PlanCall() {
    if (!is_running.exchange(true)) return;
    fail("another thread is in a call of a plan, or in allreduce. Make these one at a time.");
  }
  ~PlanCall() { is_running = false; }

  static inline std::atomic<bool> is_running{false};
};

/// An object of the library's that Python owns. It is destroyed without the GIL.
template <class T>
class Held {
 public:
  explicit Held(T value) : value_(std::move(value)) {}
  Held(Held&& other) noexcept : value_(std::exchange(other.value_, std::nullopt)) {}
  Held& operator=(Held&&) = delete;
  ~Held() {
    if (!value_) return;
    const WithoutGil release;
    value_.reset();
  }

  T& operator*() { return *value_; }
  T* operator->() { return &*value_; }

 private:
  std::optional<T> value_;
};

/// What `make` returns, which runs without the GIL.
template <class Make>
auto held(Make make) {
  return Held<decltype(make())>(unlocked(make));
}

void bind_arrays(nb::module_& module);
void bind_communicator(nb::module_& module);
void bind_domains(nb::module_& module);
void bind_plans(nb::module_& module);
void bind_shortcut(nb::module_& module);

}  // namespace halolink::python
