// The plugin's options, and its places in LLVM's pipeline. Without -misched=wavesched it does nothing, and
// every function that the library does not accept goes through LLVM's own passes.

#include "shim.h"

#include "llvm/Analysis/AliasAnalysis.h"
#include "llvm/CodeGen/MachineFunctionPass.h"
#include "llvm/CodeGen/MachineInstrBuilder.h"
#include "llvm/CodeGen/MachineScheduler.h"
#include "llvm/CodeGen/Passes.h"
#include "llvm/CodeGen/TargetInstrInfo.h"
#include "llvm/CodeGen/TargetPassConfig.h"
#include "llvm/IR/LegacyPassManager.h"
#include "llvm/IR/Module.h"
#include "llvm/PassInfo.h"
#include "llvm/PassRegistry.h"
#include "llvm/Support/CommandLine.h"
#include "llvm/Target/RegisterTargetPassConfigCallback.h"

#include <mutex>

using namespace llvm;

namespace wavesched {
namespace {

// ---- Options ----

enum class Effort { Default, Max };
enum class Objective { Hints, Cycles };

cl::OptionCategory Category("wavesched options");

cl::opt<WsSolver> SolverOption("wavesched-solver", cl::desc("Who fills the pipelines"), cl::cat(Category),
                               cl::values(clEnumValN(WS_EXACT, "exact", "Search and prove (default)"),
                                          clEnumValN(WS_GREEDY, "greedy", "A few greedy passes"),
                                          clEnumValN(WS_ILP, "ilp", "The whole integer program alone")));
cl::opt<Effort> EffortOption("wavesched-effort", cl::desc("The work budget"), cl::cat(Category),
                             cl::values(clEnumValN(Effort::Default, "default", "Milliseconds for a loop"),
                                        clEnumValN(Effort::Max, "max", "Up to seconds for a loop")));
cl::opt<Objective>
    ObjectiveOption("wavesched-objective", cl::desc("What an order is chosen for"), cl::cat(Category),
                    cl::values(clEnumValN(Objective::Hints, "hints", "Slots, then cycles (default)"),
                               clEnumValN(Objective::Cycles, "cycles", "Cycles alone")));
cl::opt<WsStrategy>
    StrategyOption("wavesched-strategy", cl::desc("Overrides amdgpu-sched-strategy"), cl::cat(Category),
                   cl::values(clEnumValN(WS_MAX_OCCUPANCY, "max-occupancy", "Reach the most waves"),
                              clEnumValN(WS_COEXEC, "coexec", "Spend registers on overlap within a wave")));
cl::opt<bool> IgnorePressure("wavesched-ignore-pressure", cl::cat(Category),
                             cl::desc("Fill slots whatever it costs in registers"));
cl::opt<bool> NoRemat("wavesched-no-remat", cl::cat(Category),
                      cl::desc("Keep every instruction in its block"));
cl::opt<std::string> ReportPath("wavesched-report", cl::cat(Category), cl::value_desc("OUT.json"),
                                cl::desc("Write the figures of every region as JSON; {cpu} is replaced"));

/// Whether the user has given one of LLVM's own switches this value.
bool isSwitched(StringRef Name, bool Value) {
  auto *Switch = static_cast<cl::opt<bool> *>(cl::getRegisteredOptions().lookup(Name));
  return Switch && Switch->getNumOccurrences() && Switch->getValue() == Value;
}

const WsSession *session() {
  static const std::unique_ptr<WsSession, decltype(&wavesched_close)> Session = [] {
    bool Greedy = !SolverOption.getNumOccurrences() && isSwitched("amdgpu-igrouplp-exact-solver", false);
    WsOptions Options{uint32_t(StrategyOption.getValue()),
                      uint32_t(Greedy ? WS_GREEDY : SolverOption.getValue()),
                      EffortOption == Effort::Max,
                      ObjectiveOption == Objective::Cycles,
                      IgnorePressure,
                      NoRemat};
    return decltype(Session)(wavesched_open(&Options), wavesched_close);
  }();
  return Session.get();
}

// ---- Before register allocation ----

/// The function in hand, if the library left it to LLVM. It then gets LLVM's later passes too, since it may be right
/// only in the order that they give it.
thread_local const Function *LeftToLlvm = nullptr;

/// LLVM walks the regions with this, after the whole function has been scheduled.
struct Finished final : ScheduleDAGInstrs {
  explicit Finished(MachineSchedContext &Context) : ScheduleDAGInstrs(*Context.MF, Context.MLI) {}
  void schedule() override {}
};

ScheduleDAGInstrs *createScheduler(MachineSchedContext *Context) {
  if (Context->TM->getTargetTriple().isAMDGCN()) {
    // That pipeline gets here, but has none of the stand-ins below.
    if (isSwitched("enable-new-pm", true))
      reportFatalUsageError("wavesched: the plugin does not work under -enable-new-pm; leave that option out");
    LeftToLlvm = nullptr;
    if (schedule(session(), *Context->MF, *Context->AA, Context->LIS))
      return new Finished(*Context);
    LeftToLlvm = &Context->MF->getFunction();
  }
  ScheduleDAGInstrs *Stock = Context->TM->createMachineScheduler(Context);
  return Stock ? Stock : createSchedLive(Context);
}

MachineSchedRegistry Registration("wavesched", "Exact pipelines and few stalls on AMD GPUs", createScheduler);

// ---- Passes that stand in for LLVM's ----

/// Takes a stock pass's place and identity, so that the choice between the two is made for each function, and
/// options such as -stop-after still find it.
class StandIn : public MachineFunctionPass {
public:
  explicit StandIn(const PassInfo &Stock)
      : MachineFunctionPass(*static_cast<char *>(const_cast<void *>(Stock.getTypeInfo()))), Stock(Stock) {}

  void getAnalysisUsage(AnalysisUsage &Usage) const final { createStock()->getAnalysisUsage(Usage); }

  bool runOnMachineFunction(MachineFunction &MF) final {
    return applies(MF) && !skipFunction(MF.getFunction()) ? runInstead(MF) : runStock(MF);
  }

protected:
  /// A cure for a fault of LLVM's holds whoever schedules.
  virtual bool applies(const MachineFunction &MF) const { return hasModel(MF); }
  virtual bool runInstead(MachineFunction &MF) = 0;

  bool runStock(MachineFunction &MF) {
    std::unique_ptr<FunctionPass> Pass = createStock();
    Pass->setResolver(new AnalysisResolver(*getResolver()));
    Pass->doInitialization(*MF.getFunction().getParent());
    return Pass->runOnFunction(MF.getFunction());
  }

private:
  const PassInfo &Stock;

  std::unique_ptr<FunctionPass> createStock() const {
    return std::unique_ptr<FunctionPass>(static_cast<FunctionPass *>(Stock.createPass()));
  }
};

/// LLVM 22 sinks a load past a fence in its own block, because a fence does not count as a store. So each
/// fence has a store beside it while the pass runs.
struct FencedSinking final : StandIn {
  using StandIn::StandIn;

  bool runInstead(MachineFunction &MF) override {
    const TargetInstrInfo &TII = *MF.getSubtarget().getInstrInfo();
    SmallVector<MachineInstr *> Stores;
    for (MachineBasicBlock &MBB : MF)
      for (MachineInstr &MI : MBB)
        if (MI.hasUnmodeledSideEffects() && TII.getName(MI.getOpcode()) == "ATOMIC_FENCE")
          Stores.push_back(BuildMI(MBB, MI, DebugLoc(), TII.get(TargetOpcode::INLINEASM))
                               .addExternalSymbol("")
                               .addImm(InlineAsm::Extra_HasSideEffects | InlineAsm::Extra_MayStore));
    bool Changed = runStock(MF);
    for (MachineInstr *Store : Stores)
      Store->eraseFromParent();
    return Changed;
  }
};

struct WholeWave final : StandIn {
  using StandIn::StandIn;

  bool runInstead(MachineFunction &MF) override {
    return withSingleDebugValues(MF, [&] { return runStock(MF); });
  }
};

/// A stand-in for one of the passes that go with LLVM's scheduler.
struct SchedulingStandIn : StandIn {
  using StandIn::StandIn;

  bool applies(const MachineFunction &MF) const final {
    return accepts(session(), MF) && LeftToLlvm != &MF.getFunction();
  }
};

/// The bundles only shield runs of accesses from LLVM's post-RA scheduler. Ours times each access for itself.
struct NoBundler final : SchedulingStandIn {
  using SchedulingStandIn::SchedulingStandIn;

  bool runInstead(MachineFunction &) override { return false; }
};

struct Rescheduler final : SchedulingStandIn {
  using SchedulingStandIn::SchedulingStandIn;

  bool runInstead(MachineFunction &MF) override {
    if (isSwitched("enable-post-misched", false))
      return false;
    return schedule(session(), MF, getAnalysis<AAResultsWrapperPass>().getAAResults(), nullptr) ||
           runStock(MF);
  }
};

/// Writes the report when the module is finished.
class ReportWriter final : public ImmutablePass {
public:
  explicit ReportWriter(StringRef Cpu) : ImmutablePass(ID), Path(ReportPath) {
    constexpr StringLiteral Placeholder = "{cpu}";
    if (size_t At = Path.find(Placeholder); At != std::string::npos)
      Path.replace(At, Placeholder.size(), Cpu);
  }

  StringRef getPassName() const override { return "wavesched report"; }

  bool doFinalization(Module &M) override {
    Context = &M.getContext();
    wavesched_report(session(), this,
                     [](void *Self, WsText Json) { static_cast<ReportWriter *>(Self)->write(Json); });
    return false;
  }

private:
  static inline char ID = 0;
  std::string Path;
  LLVMContext *Context = nullptr;

  void write(WsText Json) {
    Error Failure = writeToOutput(Path, [&](raw_ostream &Out) {
      Out << borrow(Json);
      return Error::success();
    });
    if (Failure)
      Context->emitError("wavesched: cannot write the report: " + toString(std::move(Failure)));
  }
};

const PassInfo &stockPass(StringRef Name) {
  if (const PassInfo *Stock = PassRegistry::getPassRegistry()->getPassInfo(Name))
    return *Stock;
  reportFatalUsageError("wavesched: this LLVM has no pass `" + Name + "`, which the plugin needs");
}

template <typename Pass>
void replace(TargetPassConfig &Config, StringRef StockName, AnalysisID Slot = nullptr) {
  const PassInfo &Stock = stockPass(StockName);
  Config.substitutePass(Slot ? Slot : Stock.getTypeInfo(), new Pass(Stock));
}

/// No substitution reaches a pass that the target inserts after another: it is made straight from the registry.
/// So its entry there changes, once for the process.
template <typename Pass> void replaceInserted(StringRef StockName) {
  static PassInfo &Entry = const_cast<PassInfo &>(stockPass(StockName));
  static const PassInfo Stock(Entry.getPassName(), Entry.getPassArgument(), Entry.getTypeInfo(),
                              Entry.getNormalCtor(), Entry.isCFGOnlyPass(), Entry.isAnalysis());
  static std::once_flag Once;
  std::call_once(Once, [] { Entry.setNormalCtor([]() -> llvm::Pass * { return new Pass(Stock); }); });
}

RegisterTargetPassConfigCallback Pipeline([](TargetMachine &TM, PassManagerBase &Passes,
                                             TargetPassConfig *Config) {
  if (!TM.getTargetTriple().isAMDGCN() || !isSelected())
    return;
  Passes.add(createLinkWarningRemover());
  if (TM.getOptLevel() == CodeGenOptLevel::None)
    return;
  replace<FencedSinking>(*Config, "machine-sink");
  replaceInserted<WholeWave>("si-wqm");
  replace<NoBundler>(*Config, "si-post-ra-bundler");
  replace<Rescheduler>(*Config, "postmisched", &PostRASchedulerID);
  addGuard(*Config, stockPass("si-memory-legalizer").getTypeInfo(), stockPass("post-RA-hazard-rec").getTypeInfo());
  if (!ReportPath.empty())
    Passes.add(new ReportWriter(TM.getTargetCPU()));
});

} // namespace

bool isSelected() {
  using Choice =
      cl::opt<MachineSchedRegistry::ScheduleDAGCtor, false, RegisterPassParser<MachineSchedRegistry>>;
  return static_cast<Choice *>(cl::getRegisteredOptions().lookup("misched"))->getValue() == createScheduler;
}

} // namespace wavesched
