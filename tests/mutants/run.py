#!/usr/bin/env python3
"""Breaks the library in one way at a time, and checks that the suite notices each.

It edits the sources in place and restores them, so run nothing else on them meanwhile.
"""

import argparse
import json
import re
import subprocess
import sys
from pathlib import Path
from typing import NamedTuple

SOURCES = Path(__file__).resolve().parents[2] / "src"


class Mutant(NamedTuple):
    name: str
    file: str
    right: str
    wrong: str
    run: str = "simulated.np2"


MUTANTS = [
    Mutant("a plan's calls are not ordered across streams", "plan/call_order.cpp",
           "  follow(stream, capture);\n  // CUDA", "  // CUDA"),
    Mutant("the caller's stream does not wait for the unpack", "plan/device_plan.cpp",
           "if (worker != stream) order_.follow(stream, call.capture);", ""),
    Mutant("attached ghosts are written before they are free", "plan/device_plan.cpp",
           "if (is_direct) await_free_ghosts(call, stream);", "static_cast<void>(is_direct);"),
    Mutant("a host plan does not wait for its stream", "plan/host_plan.cpp",
           "    await_stream(stream);\n    step_ =", "    step_ ="),
    Mutant("a sender takes no credit", "plan/doorbells.hpp",
           "if (!link.has_doorbell()) continue;",
           "if (!link.has_doorbell() || (link.in_capacity == 0 && (++place, true))) continue;",
           "host.np2"),
    Mutant("odd steps have no inbox of their own", "transport/mapped/mapped_channel.hpp",
           "static_cast<std::int64_t>(link->in_capacity)};", "0};"),
    Mutant("MPI starts before packing is over", "plan/transfer_progress.cpp",
           "if (packed_ != nullptr && !device_->reached(packed_)) return true;", ""),
    Mutant("corners are left out", "halo/overlaps.cpp",
           "if (whole.points.empty()) continue;",
           "if (whole.points.empty() || (shift[0] != 0 && shift[1] != 0)) continue;"),
    Mutant("a mirror on nodes lies half a cell off", "halo/walls.cpp",
           "nodes + rule->shift - 1;", "rule->shift - 1;"),
    Mutant("a constant wall keeps the signs of earlier axes", "halo/walls.cpp",
           "transform = {rule->value, {}};", "transform.constant = rule->value;"),
    Mutant("a transposition leaves out its last block", "plan/loops.cpp",
           "if (rest.loops.front().extent > 0) emit(rest, model, lists, moves);", ""),
    Mutant("a chunk is sent before it is copied", "transport/pipeline.cpp",
           " && in_flight(in_second_stage_).copy.done()", ""),
    Mutant("a received chunk is released before it is copied", "transport/pipeline.cpp",
           " && in_flight(done_).copy.done()", ""),
    Mutant("a slot is given back before it is read", "transport/mapped/mapped_transport.cpp",
           "return chunk.index < chunks_read_;", "return chunk.index <= chunks_read_;"),
    Mutant("a dropped plan's storage is reused too soon", "memory/reclaimer.cpp",
           "if (ranks == node.size())", "if (ranks > 0)"),
    Mutant("a receive does not wait for its stream", "p2p/message_engine_receives.cpp",
           "  mark_stream(*receive, stream);\n", "static_cast<void>(stream);"),
    Mutant("a send does not wait for its stream", "p2p/message_engine_sends.cpp",
           "if (!asks_first && !follows_stream) mark_stream(*send, stream);", ""),
    Mutant("an early copy that timed out counts as done", "transport/mapped/early_sends.cpp",
           "if (of_part == FlaggedCopy::timed_out) outcome = FlaggedCopy::timed_out;", "",
           "simulated.np2.liveness"),
    Mutant("isend returns before its payload is with MPI", "p2p/message_engine_sends.cpp",
           "send->send.detaches = transport::is_host_driven(route);", "",
           "simulated.np2.liveness"),
    Mutant("a stalled send never completes from its copy", "p2p/message_engine_waits.cpp",
           "state.is_stalled = state.detaches = true;", "state.detaches = true;",
           "simulated.np2.liveness"),
    Mutant("a withdrawn receive leaves those behind it posted", "p2p/announcer.cpp",
           "if (is_new) receive->receive.is_revoked = true;", "static_cast<void>(is_new);",
           "host.np4.liveness"),
    Mutant("a pooled block is reused while its stream is busy", "p2p/pool_state.cpp",
           "if (block->stream_id != id) continue;", ""),
    Mutant("a communicator is freed with messages in flight", "core/peer_monitor.cpp",
           "return nothing_is_in_flight_ && drains_.empty()", "return drains_.empty()", "host.np2"),
    Mutant("headers are not compared", "transport/mpi/mpi_schedule.cpp",
           "if (has_header(request)) sequence_->", "if (request.bytes < 0) sequence_->",
           "host.np2"),
    Mutant("a dropped plan's messages are left to the next", "transport/mpi/mpi_drain.cpp",
           "connection.received < sent;", "connection.received < sent && sent == 0;", "host.np2"),
    Mutant("a failed call returns while MPI has its array", "plan/departure.cpp",
           "exit.has_failed && uses_arrays", "exit.has_failed && uses_arrays && drains.empty()",
           "host.np2"),
    Mutant("a launch is not ordered with other calls", "device/stream_order.cpp",
           "graphs_may_record_ = true;", ""),
    Mutant("rings on a graph's branches are not chained", "plan/call_order.cpp",
           "if (chains_rings_) context_.captured_rings().follow(stream, capture);", ""),
    Mutant("another thread's default stream is taken for this one's", "device/kept_stream.hpp",
           "thread_ != thread_number();", "thread_ == 0;"),
    Mutant("the hosts do not sync without a helper thread", "plan/call_tracker.cpp",
           "_syncing_ && Progress::instance().has_mpi_helper();", "_syncing_;",
           "simulated.np3.one-queue"),
    Mutant("a wait goes on the stream beside other threads", "plan/call_tracker.cpp",
           "(!is_helped || has_other_application_threads())", "!is_helped"),
    Mutant("a ring waits for the hosts to sync", "plan/call_tracker.cpp",
           "sync_hosts(1, std::chrono::microseconds(1000))", "sync_hosts(1, std::nullopt)",
           "simulated.np3.one-queue"),
    Mutant("the hosts sync only for an attached call's first step", "plan/call_tracker.cpp",
           "is_in_second_step_ = true;", "", "simulated.np3.one-queue"),
    Mutant("a reduction leaves its flags in the inbox", "device/run_reduction.hpp",
           "store_relaxed(word, FlaggedWord{0});", ""),
    Mutant("an exchange leaves its flags in the inbox", "device/run_flagged_tile.hpp",
           "store_relaxed(flagged, Flagged{});", ""),
    Mutant("a plain call gives MPI device memory beside a proxy", "plan/proxy.cpp",
           "header.is_from_proxy = 1;", ""),
    Mutant("a call over nccl does not compare its headers", "plan/stream_transfers.cpp",
           "plan << 32U | signature", "plan << 32U | (signature != 0 ? 1 : 0)",
           "sabotage.nccl-other-call.simulated"),
    Mutant("a kernel of NCCL's goes ahead of pending copies", "plan/stream_transfers.cpp",
           "!progress.has_host_driven_work() || tracker_.has_graphs()", "!tracker_.has_graphs()",
           "simulated.np3.one-queue"),
    Mutant("a reduction passes on a NaN's own bits", "device/run_reduction.hpp",
           "return static_cast<Number>(NAN);", "return result;", "host.np2"),
    Mutant("a reduction reads a host array ahead of its stream", "reduce/direct.cpp",
           "device::wait_for_stream(*device_, context().settings(), stream);", ""),
    Mutant("a leader drops the probes of ranks that it owes", "core/peer_monitor.cpp",
           "return !sequence->withholds(call, probe.source) &&", "return",
           "simulated.np3.hopeless"),
    Mutant("a plain call overtakes the proxy", "plan/transfer_progress.cpp",
           "if (!sequence.has_proxy) post_transfer();", "post_transfer();"),
    Mutant("a graph does not keep its plan's channels", "plan/collective.cpp",
           "if (!has_proxy() && ", "if (has_proxy() || "),
]


def fails(name: str, build: Path) -> bool:
    """Runs a ctest entry of the suite, up to its first failure."""
    listing = subprocess.check_output(
        ["ctest", "--test-dir", build, "--show-only=json-v1", "-R", f"^{name}$"], text=True)
    (test,) = json.loads(listing[listing.index("{"):])["tests"]
    properties = {entry["name"]: entry["value"] for entry in test["properties"]}
    command = ["env", *properties["ENVIRONMENT"], *test["command"], "--abort", "--watchdog", "20"]
    output = subprocess.run(command, check=False, capture_output=True, text=True)
    first_failure = re.search(r"\w+_test\.cpp:\d+: FAILED|ending the job.*",
                              output.stdout + output.stderr)
    if first_failure:
        print("   ", first_failure.group())
    return output.returncode != 0


def is_caught(mutant: Mutant, build: Path) -> bool:
    path = SOURCES / mutant.file
    original = path.read_text()
    if original.count(mutant.right) != 1:
        sys.exit(f"{mutant.file} has changed. Update the mutant: {mutant.name}")
    path.write_text(original.replace(mutant.right, mutant.wrong))
    try:
        subprocess.run(["cmake", "--build", build, "--target", "halolink-tests"],
                       check=True, stdout=subprocess.DEVNULL)
    finally:
        path.write_text(original)
    return fails(mutant.run, build)


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("build", type=Path, help="a build whose suite passes")
    parser.add_argument("words", nargs="*", help="only the mutants whose names have one of these")
    arguments = parser.parse_args()
    survivors = 0
    for mutant in MUTANTS:
        if arguments.words and not any(word in mutant.name for word in arguments.words):
            continue
        caught = is_caught(mutant, arguments.build)
        survivors += not caught
        print("caught  " if caught else "SURVIVED", mutant.name, flush=True)
    print("Build again to be rid of the last mutant.")
    return 1 if survivors else 0


if __name__ == "__main__":
    sys.exit(main())
