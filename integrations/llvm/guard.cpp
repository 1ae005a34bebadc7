// The two passes around LLVM's waits and padding: one learns what the fences demand, and the other adds what the
// finished code lacks.

#include "shim.h"

#include "llvm/Analysis/AliasAnalysis.h"
#include "llvm/CodeGen/MachineFunctionPass.h"
#include "llvm/CodeGen/TargetPassConfig.h"

using namespace llvm;

namespace wavesched {
namespace {

/// From the first pass to the second. A function goes through both before the next one starts.
using Handover = std::shared_ptr<Demands>;

class GuardPass : public MachineFunctionPass {
public:
  GuardPass(char &ID, Handover Shared)
      : MachineFunctionPass(ID), Shared(std::move(Shared)) {}

  void getAnalysisUsage(AnalysisUsage &Usage) const final {
    Usage.addRequired<AAResultsWrapperPass>();
    Usage.setPreservesAll();
    MachineFunctionPass::getAnalysisUsage(Usage);
  }

protected:
  Handover Shared;

  AAResults &aliases() { return getAnalysis<AAResultsWrapperPass>().getAAResults(); }
};

struct DemandReader final : GuardPass {
  static inline char ID = 0;
  explicit DemandReader(Handover Shared) : GuardPass(ID, std::move(Shared)) {}

  StringRef getPassName() const override { return "wavesched demands"; }

  bool runOnMachineFunction(MachineFunction &MF) override {
    *Shared = hasModel(MF) ? readDemands(MF, aliases()) : nullptr;
    return false;
  }
};

struct Guard final : GuardPass {
  static inline char ID = 0;
  explicit Guard(Handover Shared) : GuardPass(ID, std::move(Shared)) {}

  StringRef getPassName() const override { return "wavesched guard"; }

  bool runOnMachineFunction(MachineFunction &MF) override {
    Demands Own = std::move(*Shared);
    if (!hasModel(MF) || !guard(MF, aliases(), Own.get()))
      return false;
    // What replaces an instruction needs waits and padding too.
    guard(MF, aliases(), Own.get());
    return true;
  }
};

} // namespace

void addGuard(TargetPassConfig &Config, const void *Legalizer, const void *HazardPass) {
  Handover Shared = std::make_shared<Demands>();
  Config.insertPass(Legalizer, new DemandReader(Shared));
  Config.insertPass(HazardPass, new Guard(Shared));
}

} // namespace wavesched
