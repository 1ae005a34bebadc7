// What the plugin's files share. They only translate: every decision is the library's.
#ifndef WAVESCHED_SHIM_H
#define WAVESCHED_SHIM_H

#include "wavesched.h"

#include "llvm/ADT/ArrayRef.h"
#include "llvm/ADT/STLFunctionalExtras.h"
#include "llvm/ADT/StringRef.h"

namespace llvm {
class AAResults;
class LiveIntervals;
class MachineFunction;
class MachineInstr;
class Pass;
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
