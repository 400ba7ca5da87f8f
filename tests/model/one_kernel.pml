// The exchange in one kernel: `run_exchange` and `run_flagged` in device/cuda/tile_kernels.cuh,
// with blocks.cuh.
//
// Two ranks share a GPU that holds fewer blocks than they launch. It starts blocks in any order,
// and a block keeps its slot until it returns. A block's wait may time out at any moment.
//
//   BLOCKS, LATER_TILES  of each kernel; `launch` gives each later tile a block of its own
//   SLOTS, STEPS         blocks that the GPU holds, and kernels that each rank launches
//   WITHOUT_BOUND        a block waits for as long as it takes
//   WITHOUT_VERDICT      a block may time out after the last one has set `complete_state`
//   FLAGGED              the last block to start rings before it packs, and the words carry flags
//   WITHOUT_FLAGS        a tile reads its words as soon as the doorbell has rung
//   WITHOUT_CLEARING     a tile leaves its words in the inbox
//   WITHOUT_COUNT        the first block to start rings
//   WITHOUT_STATE_POLL   blocks watch only the doorbell, which the last block clears

#include "property.pml"

mtype:property = { fresh_data, every_tile_runs_once };

#define TIMED_OUT 2
#define complete_state(step) (2 * (step) + 1)

typedef Rank {
  byte step;  // These three are `Counters`.
  byte counted_blocks;
  byte timeouts[LATER_TILES];
  bool half[2];
  byte inbox[2 * BLOCKS];  // For each parity, the step that each of the peer's tiles packed, or 0.
  byte unpacked;           // A bit for each later tile of the running kernel.
  byte returned;           // Blocks of the running kernel.
  byte kernels_done
};
Rank ranks[2];
byte free_slots = SLOTS;

#define own ranks[_pid / BLOCKS]
#define peer ranks[1 - _pid / BLOCKS]
#define index (_pid % BLOCKS)
#define has_rung own.half[step % 2]
#define word(of) own.inbox[step % 2 * BLOCKS + (of)]

// A later tile reads the words of every `LATER_TILES`th of the peer's tiles.
inline run_later_tile(tile) {
  i = tile;
  do
  :: i >= BLOCKS -> break
  :: i < BLOCKS ->
    d_step {
#if defined(FLAGGED) && !defined(WITHOUT_FLAGS)
      word(i) != 0;
#endif
      require(fresh_data, word(i) == step);
#if defined(FLAGGED) && !defined(WITHOUT_CLEARING)
      word(i) = 0;
#endif
      i = i + LATER_TILES
    }
  od;
  atomic {
    i = 0;
    require(every_tile_runs_once, (own.unpacked & (1 << (tile))) == 0);
    own.unpacked = own.unpacked | (1 << (tile))
  }
}

inline wait_with_timeout() {
  if
  :: has_rung -> run_later_tile(index)
#if defined(FLAGGED) && !defined(WITHOUT_STATE_POLL)
  :: own.timeouts[index] == complete_state(step) -> run_later_tile(index)
#endif
#if defined(WITHOUT_VERDICT)
  :: !has_rung -> own.timeouts[index] = TIMED_OUT
#elif !defined(WITHOUT_BOUND)
  :: !has_rung ->
    if
    :: d_step { own.timeouts[index] != complete_state(step) -> own.timeouts[index] = TIMED_OUT }
#ifdef WITHOUT_STATE_POLL
    :: own.timeouts[index] == complete_state(step) && has_rung -> run_later_tile(index)
#else
    :: own.timeouts[index] == complete_state(step) -> run_later_tile(index)
#endif
    fi
#endif
  fi
}

inline count_block() {
  d_step {
#ifdef WITHOUT_COUNT
    is_last = own.counted_blocks == 0;
#else
    is_last = own.counted_blocks == BLOCKS - 1;
#endif
    own.counted_blocks = (own.counted_blocks + 1) % BLOCKS
  };
  if
  :: is_last ->
#ifndef FLAGGED
    own.half[(step - 1) % 2] = false;
#endif
    peer.half[step % 2] = true
  :: else
  fi
}

inline finish_as_last_block() {
  has_rung;
#ifdef FLAGGED
  has_rung = false;
#endif
  d_step {
    for (i : 0 .. LATER_TILES - 1) {
      left = left | ((own.timeouts[i] == TIMED_OUT || i == index) << i);
      own.timeouts[i] = complete_state(step)
    };
    i = 0
  };
  for (other : 0 .. LATER_TILES - 1) {
    if
    :: left & (1 << other) -> run_later_tile(other)
    :: else
    fi
  }
}

// The stream starts the next kernel when every block of this one has returned.
inline leave_gpu() {
  d_step {
    free_slots++;
    launches++;
    own.returned++;
    if
    :: own.returned == BLOCKS ->
      require(every_tile_runs_once, own.unpacked == (1 << LATER_TILES) - 1);
      own.step = step;
      own.unpacked = 0;
      own.returned = 0;
      own.kernels_done++
    :: else
    fi;
    step = 0;
    left = 0;
    other = 0;
    is_last = false
  }
}

active [2 * BLOCKS] proctype block() {
  byte launches, step, left, other, i;
  bool is_last;
  do
  :: launches == STEPS -> break
  :: d_step {
      launches < STEPS && launches == own.kernels_done && free_slots > 0 ->
      free_slots--;
      step = own.step + 1
    };
#ifdef FLAGGED
    count_block();
    peer.inbox[step % 2 * BLOCKS + index] = step;
#else
    peer.inbox[step % 2 * BLOCKS + index] = step;
    count_block();
#endif
    if
    :: is_last -> finish_as_last_block()
    :: !is_last && index < LATER_TILES -> wait_with_timeout()
    :: else
    fi;
    leave_gpu()
  od
}
