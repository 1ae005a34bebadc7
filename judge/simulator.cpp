// One gfx9 compute unit whose waves all repeat one list of instructions. Time is in slots of 4 clocks.
//
// Reads a Setup and then Instructions from standard input, as numbers in the order of their fields (timing.py writes
// them). Prints the slots that a SIMD spends on one wave's trip, and the same if only the busiest shared unit counted.
// Registers are not tracked: the code's own waits and nops say when a result is needed.
//
// README.md names the sources [timing] and [traces].

#include <algorithm>
#include <cstdio>
#include <deque>
#include <iostream>
#include <random>
#include <vector>

namespace {

constexpr int SIMDS = 4;
constexpr int LANES = 64;
constexpr int CLOCKS_PER_SLOT = 4;

constexpr int VALU_TO_MEMORY = 3;    // [traces] From any VALU instruction to an LDS or memory one.
constexpr int SGPR_TO_SALU = 5;      // [traces] From a VALU instruction that writes an SGPR to any SALU one.
constexpr int BARRIER_SLOTS = 2;     // [traces] The shortest barrier seen.
constexpr int LDS_LATENCY = 14;      // [timing] 50 to 70 clocks. [traces] 13.4 slots.
constexpr int SCALAR_LATENCY = 14;   // Not measured: a hit in the scalar cache is taken to cost as much as LDS.
constexpr size_t LDS_QUEUE = 8;      // [timing] Entries for each pair of SIMDs.
constexpr double LDS_LEAST_BUSY = 0.5;  // [timing] Inferred: the LDS takes two instructions a slot at most.
constexpr size_t MEMORY_QUEUE = 12;  // [timing] Entries for the compute unit.
constexpr int WIDE_SERVICE = 4;      // [timing] Slots for an access of more than a dword a lane; a dword takes one.
constexpr int BYTES_IN_FLIGHT = 32768;  // [timing] For the compute unit.
constexpr size_t MOST_VMCNT = 63;    // The counters' widths. A wave whose counter is full stalls.
constexpr size_t MOST_LGKMCNT = 15;

// Chosen, not measured. Under a constant latency, work-groups can stay locked in whatever phase they started in, so
// the latency is drawn again now and then.
constexpr double LATENCY_SPREAD = 0.1;
constexpr int LATENCY_PERIOD = 256;
constexpr int WARM_UP_TRIPS = 4;

enum Kind { SALU, SCALAR_LOAD, VALU, MATRIX, LDS_READ, LDS_WRITE, MEMORY, WAIT, IDLE, BARRIER, PRIORITY };

// A SIMD issues one instruction a slot on each port, each from another wave.
enum Port { NO_PORT = 0, SCALAR_PORT = 1, VECTOR_PORT = 2, LDS_PORT = 4, MEMORY_PORT = 8 };

struct Setup {
  int groups, group_waves;
  int staggered;  // Whether the second half of each group runs one barrier behind the first.
  int lds_bytes_per_clock, memory_latency;
  int trips, first_seed, seeds;
};

struct Instruction {
  int kind;
  int slots;        // How long it holds its unit, or for IDLE and LDS, its wave.
  int bytes;        // LDS and MEMORY: for each lane.
  int to_valu;      // MATRIX: slots until the SIMD's next VALU instruction,
  int to_memory;    // until the wave's next LDS or memory instruction,
  int to_packed;    // and until the SIMD's next packed f32 instruction.
  int packed;       // VALU: whether it is packed f32,
  int writes_sgpr;  // and whether it writes an SGPR.
  int on_lgkmcnt;   // MEMORY: whether it counts there too. It should not, but LLVM 22 writes waits as if it did.
  int vmcnt, lgkmcnt;  // WAIT: what it leaves in flight.
  int priority;
};

std::istream &operator>>(std::istream &in, Setup &s) {
  return in >> s.groups >> s.group_waves >> s.staggered >> s.lds_bytes_per_clock >> s.memory_latency >> s.trips >>
         s.first_seed >> s.seeds;
}

std::istream &operator>>(std::istream &in, Instruction &i) {
  return in >> i.kind >> i.slots >> i.bytes >> i.to_valu >> i.to_memory >> i.to_packed >> i.packed >> i.writes_sgpr >>
         i.on_lgkmcnt >> i.vmcnt >> i.lgkmcnt >> i.priority;
}

Port port_of(const Instruction &instruction) {
  switch (instruction.kind) {
    case SALU: case SCALAR_LOAD: return SCALAR_PORT;
    case VALU: case MATRIX: return VECTOR_PORT;
    case LDS_READ: case LDS_WRITE: return LDS_PORT;
    case MEMORY: return MEMORY_PORT;
    default: return NO_PORT;
  }
}

double lds_busy(const Setup &setup, const Instruction &access) {
  return std::max(LDS_LEAST_BUSY, double(LANES * access.bytes) / (setup.lds_bytes_per_clock * CLOCKS_PER_SLOT));
}

int memory_busy(const Instruction &access) { return access.bytes > 4 ? WIDE_SERVICE : 1; }

// The times at which things that finish in order finish.
class Queue {
 public:
  void push(double time) { times.push_back(times.empty() ? time : std::max(time, times.back())); }

  size_t size_after(double now) {
    while (!times.empty() && times.front() <= now) times.pop_front();
    return times.size();
  }

 private:
  std::deque<double> times;
};

struct Wave {
  size_t position = 0;
  int priority = 0;
  bool at_barrier = false;
  long ready = 0, memory_ready = 0, salu_ready = 0;
  Queue memory, lds, scalar_loads;
};

struct Simd {
  std::vector<int> waves;  // In the order that they are offered a slot: by priority, then oldest first.
  long valu_free = 0, matrix_free = 0, packed_free = 0;
};

struct SimdPair {
  Queue lds_queue;
  double write_bus_free = 0;
};

struct Flight {
  double returns;
  int bytes;
};

class ComputeUnit {
 public:
  ComputeUnit(const Setup &setup, const std::vector<Instruction> &code, int seed)
      : setup(setup), code(code), waves(setup.groups * setup.group_waves), random(seed) {
    long start = 0;
    for (int index = 0; index < int(waves.size()); index++) {
      int in_group = index % setup.group_waves;
      if (index > 0 && in_group == 0) start = uniform() * 2 * code.size();
      waves[index].ready = start;
      waves[index].at_barrier = setup.staggered && in_group >= setup.group_waves / 2;
      simds[index % SIMDS].waves.push_back(index);
    }
  }

  double slots_per_trip() {
    long round = waves.size() * code.size();
    while (issued < WARM_UP_TRIPS * round) step();
    long start = now, issued_before = issued;
    while (issued < (WARM_UP_TRIPS + setup.trips) * round) step();
    double trips = double(issued - issued_before) / code.size();
    return (now - start) * SIMDS / trips;
  }

 private:
  double uniform() { return (random() + 0.5) / 4294967296.0; }

  void step() {
    if (now % LATENCY_PERIOD == 0) latency = setup.memory_latency * (1 + LATENCY_SPREAD * (2 * uniform() - 1));
    for (int turn = 0; turn < SIMDS; turn++) offer_slot(simds[(now + turn) % SIMDS]);
    now++;
  }

  void offer_slot(Simd &simd) {
    int used_ports = 0;
    bool priorities_changed = false;
    for (int index : simd.waves) {
      Wave &wave = waves[index];
      if (wave.at_barrier || wave.ready > now) continue;
      const Instruction &instruction = code[wave.position];
      if (used_ports & port_of(instruction) || !can_issue(index, instruction)) continue;
      used_ports |= port_of(instruction);
      priorities_changed |= instruction.kind == PRIORITY;
      issue(index, instruction);
    }
    if (priorities_changed) sort_by_priority(simd.waves);
  }

  void sort_by_priority(std::vector<int> &order) {
    auto key = [&](int index) { return std::pair(-waves[index].priority, index); };
    std::sort(order.begin(), order.end(), [&](int a, int b) { return key(a) < key(b); });
  }

  Simd &simd_of(int index) { return simds[index % SIMDS]; }
  SimdPair &pair_of(int index) { return pairs[index % SIMDS / 2]; }

  // A wait may issue in the slot before the last access returns, so that the next instruction has the data.
  size_t vmcnt(Wave &wave) { return wave.memory.size_after(now + 1); }
  size_t lgkmcnt(Wave &wave) { return wave.lds.size_after(now + 1) + wave.scalar_loads.size_after(now + 1); }

  bool can_issue(int index, const Instruction &instruction) {
    Wave &wave = waves[index];
    Simd &simd = simd_of(index);
    switch (instruction.kind) {
      case SALU: return wave.salu_ready <= now;
      case SCALAR_LOAD: return wave.salu_ready <= now && lgkmcnt(wave) < MOST_LGKMCNT;
      case VALU: return simd.valu_free <= now && (!instruction.packed || simd.packed_free <= now);
      case MATRIX: return simd.valu_free <= now && simd.matrix_free <= now;
      case LDS_READ: case LDS_WRITE:
        return wave.memory_ready <= now && lgkmcnt(wave) < MOST_LGKMCNT &&
               pair_of(index).lds_queue.size_after(now) < LDS_QUEUE;
      case MEMORY:
        return wave.memory_ready <= now && vmcnt(wave) < MOST_VMCNT && memory_queue.size_after(now) < MEMORY_QUEUE;
      case WAIT: return int(vmcnt(wave)) <= instruction.vmcnt && int(lgkmcnt(wave)) <= instruction.lgkmcnt;
      default: return true;
    }
  }

  void issue(int index, const Instruction &instruction) {
    Wave &wave = waves[index];
    wave.ready = now + 1;
    wave.position = (wave.position + 1) % code.size();
    issued++;
    switch (instruction.kind) {
      case SCALAR_LOAD: wave.scalar_loads.push(now + SCALAR_LATENCY); break;
      case VALU: issue_valu(wave, simd_of(index), instruction); break;
      case MATRIX: issue_matrix(wave, simd_of(index), instruction); break;
      case LDS_READ: case LDS_WRITE: issue_lds(wave, pair_of(index), instruction); break;
      case MEMORY: issue_memory(wave, instruction); break;
      case IDLE: wave.ready = now + instruction.slots; break;
      case BARRIER: arrive_at_barrier(index); break;
      case PRIORITY: wave.priority = instruction.priority; break;
    }
  }

  void issue_valu(Wave &wave, Simd &simd, const Instruction &instruction) {
    simd.valu_free = now + instruction.slots;
    wave.memory_ready = simd.valu_free - 1 + VALU_TO_MEMORY;
    if (instruction.writes_sgpr) wave.salu_ready = now + SGPR_TO_SALU;
  }

  void issue_matrix(Wave &wave, Simd &simd, const Instruction &instruction) {
    simd.matrix_free = now + instruction.slots;
    simd.valu_free = now + instruction.to_valu;
    simd.packed_free = now + instruction.to_packed;
    wave.memory_ready = now + instruction.to_memory;
  }

  void issue_lds(Wave &wave, SimdPair &pair, const Instruction &access) {
    double data_arrives = now, busy = lds_busy(setup, access);
    if (access.kind == LDS_WRITE) {
      data_arrives = std::max(data_arrives, pair.write_bus_free);
      pair.write_bus_free = data_arrives + access.slots;
    }
    lds_free = std::max(lds_free, double(now)) + busy;
    double leaves = std::max(lds_free, data_arrives + busy);
    pair.lds_queue.push(leaves);
    wave.lds.push(leaves - busy + LDS_LATENCY + access.slots - 1);
    wave.ready = now + access.slots;
  }

  void issue_memory(Wave &wave, const Instruction &access) {
    int bytes = LANES * access.bytes;
    double start = make_room(std::max(memory_free, double(now)), bytes);
    memory_free = start + memory_busy(access);
    memory_queue.push(memory_free);
    last_return = std::max(last_return, start + latency);
    flights.push_back({last_return, bytes});
    bytes_in_flight += bytes;
    wave.memory.push(last_return);
    if (access.on_lgkmcnt) wave.lds.push(now);
  }

  // The first time from `start` at which `bytes` more may be in flight.
  double make_room(double start, int bytes) {
    while (!flights.empty() && (flights.front().returns <= start || bytes_in_flight + bytes > BYTES_IN_FLIGHT)) {
      start = std::max(start, flights.front().returns);
      bytes_in_flight -= flights.front().bytes;
      flights.pop_front();
    }
    return start;
  }

  void arrive_at_barrier(int index) {
    waves[index].at_barrier = true;
    auto first = waves.begin() + index / setup.group_waves * setup.group_waves, last = first + setup.group_waves;
    if (!std::all_of(first, last, [](const Wave &wave) { return wave.at_barrier; })) return;
    for (auto wave = first; wave != last; ++wave) {
      wave->at_barrier = false;
      wave->ready = now + BARRIER_SLOTS;
    }
  }

  const Setup &setup;
  const std::vector<Instruction> &code;
  std::vector<Wave> waves;  // Wave n is on SIMD n % 4.
  std::mt19937 random;
  Simd simds[SIMDS];
  SimdPair pairs[SIMDS / 2];
  Queue memory_queue;
  std::deque<Flight> flights;
  double latency = 0, lds_free = 0, memory_free = 0, last_return = 0;
  long now = 0, issued = 0, bytes_in_flight = 0;
};

// The slots of a trip on the busiest unit. The LDS and the memory path serve four SIMDs.
double busiest_unit(const Setup &setup, const std::vector<Instruction> &code) {
  double scalar = 0, vector = 0, matrix = 0, lds = 0, memory = 0, in_flight = 0;
  for (const Instruction &instruction : code) {
    switch (instruction.kind) {
      case SALU: case SCALAR_LOAD: scalar += 1; break;
      case VALU: vector += instruction.slots; break;
      case MATRIX:
        matrix += instruction.slots;
        vector += instruction.to_valu;
        break;
      case LDS_READ: case LDS_WRITE: lds += SIMDS * lds_busy(setup, instruction); break;
      case MEMORY:
        memory += SIMDS * memory_busy(instruction);
        in_flight += double(SIMDS * LANES * instruction.bytes) * setup.memory_latency / BYTES_IN_FLIGHT;
        break;
    }
  }
  return std::max({scalar, vector, matrix, lds, memory, in_flight});
}

}  // namespace

int main() {
  Setup setup;
  std::vector<Instruction> code;
  std::cin >> setup;
  for (Instruction instruction; std::cin >> instruction;) code.push_back(instruction);
  if (code.empty() || !std::cin.eof()) {
    std::fputs("expected a setup and instructions\n", stderr);
    return 1;
  }
  double total = 0;
  for (int seed = 0; seed < setup.seeds; seed++) {
    total += ComputeUnit(setup, code, setup.first_seed + seed).slots_per_trip();
  }
  std::printf("%f %f\n", total / setup.seeds, busiest_unit(setup, code));
}
