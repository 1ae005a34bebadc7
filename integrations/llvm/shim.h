// What the plugin's files share. They only translate: every decision is the library's.
#ifndef WAVESCHED_SHIM_H
#define WAVESCHED_SHIM_H

#include "wavesched.h"

#include "llvm/ADT/ArrayRef.h"
#include "llvm/ADT/STLFunctionalExtras.h"
#include "llvm/ADT/StringRef.h"

#include <memory>

namespace llvm {
class AAResults;
class LiveIntervals;
class MachineFunction;
class MachineInstr;
class Pass;
class TargetPassConfig;
} // namespace llvm

namespace wavesched {

inline WsText lend(llvm::StringRef Text) { return {Text.data(), Text.size()}; }
inline llvm::StringRef borrow(WsText Text) { return {Text.data, Text.size}; }

// plugin.cpp

/// Whether -misched=wavesched was given.
bool isSelected();

// describe.cpp

/// Whether the library has a model and a strategy for this function.
bool accepts(const WsSession *Session, const llvm::MachineFunction &MF);

/// Schedules the whole function, or returns false and leaves it untouched. `LIS` is null after allocation.
bool schedule(const WsSession *Session, llvm::MachineFunction &MF, llvm::AAResults &AA,
              llvm::LiveIntervals *LIS);

/// Whether the library has a model of this function's CPU.
bool hasModel(const llvm::MachineFunction &MF);

struct DropDemands {
  void operator()(WsDemands *Own) const { wavesched_drop_demands(Own); }
};
using Demands = std::unique_ptr<WsDemands, DropDemands>;

Demands readDemands(llvm::MachineFunction &MF, llvm::AAResults &AA);

/// Adds the waits and the padding that finished code lacks. Returns whether there were any.
bool guard(llvm::MachineFunction &MF, llvm::AAResults &AA, const WsDemands *Owed);

// guard.cpp

/// The arguments identify the passes that the two are to follow.
void addGuard(llvm::TargetPassConfig &Config, const void *Legalizer, const void *HazardPass);

// apply.cpp

/// Rebuilds the blocks. `Originals` holds the instructions by origin.
void apply(const WsChanges &Changes, llvm::MachineFunction &MF,
           llvm::ArrayRef<llvm::MachineInstr *> Originals, llvm::LiveIntervals *LIS);

// function_info.cpp

struct FunctionInfo {
  uint32_t LdsBytes = 0;
  uint32_t Occupancy = 0;
};

FunctionInfo readFunctionInfo(const llvm::MachineFunction &MF);
void setOccupancy(llvm::MachineFunction &MF, uint32_t Waves);

// debug_values.cpp

/// Runs a pass while each debug value has a real instruction right below it. Returns the pass's result.
bool withSingleDebugValues(llvm::MachineFunction &MF, llvm::function_ref<bool()> RunPass);

// link_warning.cpp

llvm::Pass *createLinkWarningRemover();

} // namespace wavesched
#endif
