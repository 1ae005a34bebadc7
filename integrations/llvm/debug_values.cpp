// Keeps debug values out of the way of LLVM's whole-wave pass.
//
// That pass asks for the slot index of whatever follows a change of mode. A debug value has none, and the
// look-up steps over just one. A second, or the end of the block, makes it read outside its table.

#include "shim.h"

#include "llvm/CodeGen/MachineFunction.h"

using namespace llvm;

namespace wavesched {
namespace {

/// A debug value that is out of its block, and where it returns.
struct Parked {
  MachineInstr *Value;
  /// The last of its run, which stays. Null for a run that ends its block.
  MachineInstr *Anchor;
  /// The pass may split a block, so its end is known by the block that follows.
  MachineFunction::iterator NextBlock;
};

void park(MachineBasicBlock &MBB, SmallVectorImpl<Parked> &All) {
  for (auto Run = MBB.begin(); Run != MBB.end();) {
    auto End = skipDebugInstructionsForward(Run, MBB.end());
    if (End == Run) {
      ++Run;
      continue;
    }
    MachineInstr *Anchor = End == MBB.end() ? nullptr : &*std::prev(End);
    for (MachineInstr &Value : make_early_inc_range(make_range(Run, End)))
      if (&Value != Anchor)
        All.push_back({Value.removeFromParent(), Anchor, std::next(MBB.getIterator())});
    Run = End;
  }
}

void restore(const Parked &One) {
  MachineBasicBlock &MBB = One.Anchor ? *One.Anchor->getParent() : *std::prev(One.NextBlock);
  MBB.insert(One.Anchor ? MachineBasicBlock::iterator(One.Anchor) : MBB.getFirstTerminator(), One.Value);
}

} // namespace

bool withSingleDebugValues(MachineFunction &MF, function_ref<bool()> RunPass) {
  SmallVector<Parked> All;
  for (MachineBasicBlock &MBB : MF)
    park(MBB, All);
  bool Changed = RunPass();
  for_each(All, restore);
  return Changed;
}

} // namespace wavesched
