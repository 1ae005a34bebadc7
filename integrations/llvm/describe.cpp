// Describes a machine function to the library, and answers its questions.

#include "shim.h"

#include "llvm/Analysis/AliasAnalysis.h"
#include "llvm/CodeGen/MachineFunction.h"
#include "llvm/CodeGen/MachineOptimizationRemarkEmitter.h"
#include "llvm/CodeGen/MachineRegisterInfo.h"
#include "llvm/CodeGen/PseudoSourceValue.h"
#include "llvm/CodeGen/TargetInstrInfo.h"
#include "llvm/CodeGen/TargetSubtargetInfo.h"
#include "llvm/IR/DebugInfoMetadata.h"
#include "llvm/IR/DiagnosticInfo.h"
#include "llvm/IR/MemoryModelRelaxationAnnotations.h"
#include "llvm/Support/CommandLine.h"
#include "llvm/Support/StringSaver.h"

using namespace llvm;

namespace wavesched {
namespace {

constexpr const char *RemarkPass = "wavesched";

/// As in LLVM, the function's attribute wins over the option.
StringRef strategyOf(const Function &F) {
  constexpr StringLiteral Name = "amdgpu-sched-strategy";
  if (Attribute Own = F.getFnAttribute(Name); Own.isValid())
    return Own.getValueAsString();
  auto *Option = static_cast<cl::opt<std::string> *>(cl::getRegisteredOptions().lookup(Name));
  return Option ? StringRef(Option->getValue()) : StringRef();
}

WsTarget targetOf(const MachineFunction &MF) {
  const TargetSubtargetInfo &ST = MF.getSubtarget();
  return {lend(ST.getCPU()), lend(ST.getFeatureString()), lend(strategyOf(MF.getFunction()))};
}

constexpr uint8_t flag(bool IsSet, uint8_t Bit) { return IsSet ? Bit : 0; }

WsOperand describe(const MachineOperand &MO) {
  if (MO.isImm())
    return {MO.getImm(), 0, WS_IMMEDIATE, 0};
  if (MO.isMBB())
    return {MO.getMBB()->getNumber(), 0, WS_BLOCK, 0};
  if (!MO.isReg() || !MO.getReg())
    return {0, 0, WS_OTHER, 0};
  uint8_t Flags = flag(MO.isDef(), WS_DEF) | flag(MO.isImplicit(), WS_IMPLICIT) |
                  flag(MO.isUndef(), WS_UNDEF) | flag(MO.isDead(), WS_DEAD) | flag(MO.isKill(), WS_KILLED) |
                  flag(MO.isEarlyClobber(), WS_EARLY_CLOBBER) | flag(MO.isInternalRead(), WS_INTERNAL);
  if (MO.getReg().isVirtual())
    return {MO.getReg().virtRegIndex(), MO.getSubReg(), WS_VIRTUAL, Flags};
  return {MO.getReg().id(), 0, WS_PHYSICAL, Flags};
}

WsAccess describe(const MachineMemOperand &MMO, const MachineFrameInfo &Frame) {
  bool IsOrdered = isStrongerThanUnordered(MMO.getMergedOrdering());
  uint8_t Flags = flag(MMO.isLoad(), WS_LOAD) | flag(MMO.isStore(), WS_STORE) |
                  flag(MMO.isVolatile(), WS_VOLATILE) | flag(IsOrdered, WS_ATOMIC) |
                  flag(MMO.isAtomic() && !IsOrdered, WS_UNORDERED_ATOMIC) |
                  flag(MMO.isInvariant(), WS_INVARIANT) | flag(MMO.isDereferenceable(), WS_DEREFERENCEABLE);
  LocationSize Size = MMO.getSize();
  const PseudoSourceValue *Source = MMO.getPseudoValue();
  return {Size.hasValue() ? Size.getValue().getKnownMinValue() : 0, MMO.getAddrSpace(), Flags,
          Source && Source->isConstant(&Frame)};
}

/// Hints usually come from a small helper, whose own line says little.
std::string callers(const DILocation *Place) {
  std::string Text;
  for (const char *Lead = "; inlined at "; Place && (Place = Place->getInlinedAt()); Lead = ", ")
    Text += (Lead + Place->getFilename() + ":" + Twine(Place->getLine())).str();
  return Text;
}

std::string describeFence(const MachineInstr &Fence) {
  const LLVMContext &Context = Fence.getMF()->getFunction().getContext();
  std::string Text = Context.getSyncScopeName(Fence.getOperand(1).getImm()).value_or("unknown").str();
  for (auto [Key, Space] : MMRAMetadata(Fence.getMMRAMetadata()))
    Text += (" " + Space).str();
  return Text;
}

/// The LDS that a load to LDS fills, or null for any other instruction.
const MachineMemOperand *filledLds(const MachineInstr &MI) {
  constexpr unsigned Lds = 3;
  auto IsFill = [&](const MachineMemOperand *MMO) { return MMO->getAddrSpace() == Lds && !MMO->isLoad(); };
  auto Found = find_if(MI.memoperands(), IsFill);
  return MI.mayLoad() && MI.getNumMemOperands() == 2 && Found != MI.memoperands_end() ? *Found : nullptr;
}

/// How far a function has come. The order of a finished one is settled.
enum class Stage { Virtual, Allocated, Finished };

/// One call of the library, and everything that it is lent.
class Exchange {
public:
  Exchange(MachineFunction &MF, AAResults &AA, Stage Now, LiveIntervals *LIS = nullptr)
      : MF(MF), ST(MF.getSubtarget()), AA(AA), Now(Now), LIS(LIS) {}

  /// `Call` takes the function and the callbacks.
  template <typename Library> auto run(Library Call) {
    for (MachineBasicBlock &MBB : MF)
      add(MBB);
    if (LIS)
      addClasses();
    std::string Attributes = MF.getFunction().getAttributes().getFnAttrs().getAsString();
    FunctionInfo Info = Now == Stage::Finished ? FunctionInfo() : readFunctionInfo(MF);
    Occupancy = Info.Occupancy;
    WsFunction Function{lend(MF.getName()),
                        targetOf(MF),
                        lend(Attributes),
                        {Blocks.data(), Blocks.size()},
                        {Successors.data(), Successors.size()},
                        {Instructions.data(), Instructions.size()},
                        {Operands.data(), Operands.size()},
                        {Accesses.data(), Accesses.size()},
                        {Classes.data(), Classes.size()},
                        Info.LdsBytes,
                        Info.Occupancy,
                        /*is_allocated=*/!LIS};
    WsCompiler Compiler{this,
                        callback<&Exchange::name>,
                        callback<&Exchange::opcode>,
                        callback<&Exchange::mayAlias>,
                        callback<&Exchange::tell>,
                        callback<&Exchange::change>};
    return Call(&Function, &Compiler);
  }

private:
  MachineFunction &MF;
  const TargetSubtargetInfo &ST;
  BatchAAResults AA;
  Stage Now;
  LiveIntervals *LIS;
  BumpPtrAllocator Arena;
  StringSaver Texts{Arena};
  uint32_t Occupancy = 0;
  std::vector<MachineInstr *> Originals;
  std::vector<WsBlock> Blocks;
  std::vector<WsInstruction> Instructions;
  std::vector<WsOperand> Operands;
  std::vector<WsAccess> Accesses;
  std::vector<uint32_t> Successors, Classes;

  template <auto Method, typename Result, typename... Args>
  static Result callback(void *Self, Args... Given) {
    return (static_cast<Exchange *>(Self)->*Method)(Given...);
  }

  void add(MachineBasicBlock &MBB) {
    size_t Start = Originals.size();
    for (MachineInstr &MI : MBB.instrs())
      add(MI);
    for (const MachineBasicBlock *Next : MBB.successors())
      Successors.push_back(Next->getNumber());
    Blocks.push_back({uint32_t(MBB.getNumber()), uint32_t(Originals.size() - Start), MBB.succ_size()});
  }

  void add(MachineInstr &MI) {
    for (const MachineOperand &MO : MI.operands())
      Operands.push_back(describe(MO));
    for (const MachineMemOperand *MMO : MI.memoperands())
      Accesses.push_back(describe(*MMO, MF.getFrameInfo()));
    WsText Assembly = MI.isInlineAsm() ? lend(MI.getOperand(0).getSymbolName()) : WsText{};
    bool IsFence = MI.hasUnmodeledSideEffects() && ST.getInstrInfo()->getName(MI.getOpcode()) == "ATOMIC_FENCE";
    WsText Fence = IsFence ? lend(Texts.save(describeFence(MI))) : WsText{};
    bool IsBoundary = Now != Stage::Finished && !MI.isBundledWithPred() &&
                      (MI.isCall() || ST.getInstrInfo()->isSchedulingBoundary(MI, MI.getParent(), MF));
    Originals.push_back(&MI);
    Instructions.push_back({Assembly, Fence, MI.getOpcode(), MI.getNumOperands(), MI.getNumMemOperands(),
                            MI.isBundledWithPred(), IsBoundary, MI.getFlag(MachineInstr::NoFPExcept)});
  }

  void addClasses() {
    const MachineRegisterInfo &MRI = MF.getRegInfo();
    for (unsigned Index = 0; Index < MRI.getNumVirtRegs(); ++Index) {
      Register Reg = Register::index2VirtReg(Index);
      const TargetRegisterClass *Class = MRI.reg_empty(Reg) ? nullptr : MRI.getRegClassOrNull(Reg);
      Classes.push_back(Class ? Class->getID() : WS_NONE);
    }
  }

  WsText name(WsNameKind Kind, uint32_t Number) {
    const TargetRegisterInfo &TRI = *ST.getRegisterInfo();
    switch (Kind) {
    case WS_OPCODE:
      return lend(ST.getInstrInfo()->getName(Number));
    case WS_REGISTER:
      return lend(TRI.getName(Number));
    case WS_CLASS:
      return lend(TRI.getRegClassName(TRI.getRegClass(Number)));
    case WS_SUBREGISTER:
      return lend(TRI.getSubRegIndexName(Number));
    }
    return {};
  }

  uint32_t opcode(WsText Name) {
    const TargetInstrInfo &TII = *ST.getInstrInfo();
    for (unsigned Opcode = 0; Opcode < TII.getNumOpcodes(); ++Opcode)
      if (TII.get(Opcode).getNumOperands() <= 1 && TII.getName(Opcode) == borrow(Name))
        return Opcode;
    return WS_NONE;
  }

  bool mayAlias(uint32_t Earlier, uint32_t Later) {
    const MachineInstr &A = *Originals[Earlier], &B = *Originals[Later];
    return A.isBundled() || B.isBundled() || A.mayAlias(ST.useAA() ? &AA : nullptr, B, /*UseTBAA=*/true) ||
           fillReaches(A, B) || fillReaches(B, A);
  }

  /// LLVM takes a load to LDS to fill one word, and it fills a run of them for the whole wave.
  bool fillReaches(const MachineInstr &Fill, const MachineInstr &Other) {
    const MachineMemOperand *Filled = filledLds(Fill);
    if (!Filled || !Filled->getValue() || filledLds(Other))
      return false;
    auto Onwards = [](const MachineMemOperand *MMO) { return MemoryLocation::getAfter(MMO->getValue(), MMO->getAAInfo()); };
    return any_of(Other.memoperands(), [&](const MachineMemOperand *MMO) {
      return MMO->getValue() && !AA.isNoAlias(Onwards(Filled), Onwards(MMO));
    });
  }

  void tell(WsMessageKind Kind, uint32_t Origin, WsText Message) {
    const Function &F = MF.getFunction();
    const MachineInstr *MI = Origin == WS_NONE ? nullptr : Originals[Origin];
    const MachineBasicBlock *MBB = MI ? MI->getParent() : &MF.front();
    DiagnosticLocation Place = MI && MI->getDebugLoc() ? DiagnosticLocation(MI->getDebugLoc())
                                                       : DiagnosticLocation(F.getSubprogram());
    std::string Text = borrow(Message).str() + (MI ? callers(MI->getDebugLoc()) : "");
    auto Remark = [&](auto Empty) { MachineOptimizationRemarkEmitter(MF, nullptr).emit(Empty << Text); };
    switch (Kind) {
    case WS_FILLED:
      return Remark(MachineOptimizationRemark(RemarkPass, "Filled", Place, MBB));
    case WS_UNFILLED:
      return Remark(MachineOptimizationRemarkMissed(RemarkPass, "Unfilled", Place, MBB));
    case WS_ANALYSIS:
      return Remark(MachineOptimizationRemarkAnalysis(RemarkPass, "Summary", Place, MBB));
    case WS_WARNING:
      return F.getContext().diagnose(DiagnosticInfoOptimizationFailure(F, Place, "wavesched: " + Text));
    }
  }

  void change(const WsChanges *Changes) {
    apply(*Changes, MF, Originals, LIS);
    if (Changes->occupancy != Occupancy)
      setOccupancy(MF, Changes->occupancy);
  }
};

} // namespace

bool accepts(const WsSession *Session, const MachineFunction &MF) {
  WsTarget Target = targetOf(MF);
  return wavesched_accepts(Session, &Target);
}

bool schedule(const WsSession *Session, MachineFunction &MF, AAResults &AA, LiveIntervals *LIS) {
  return Exchange(MF, AA, LIS ? Stage::Virtual : Stage::Allocated, LIS).run([&](auto *Function, auto *Compiler) {
    return wavesched_schedule(Session, Function, Compiler);
  });
}

bool hasModel(const MachineFunction &MF) {
  WsTarget Target = targetOf(MF);
  return wavesched_has_model(&Target);
}

Demands readDemands(MachineFunction &MF, AAResults &AA) {
  return Demands(Exchange(MF, AA, Stage::Finished).run(wavesched_demands));
}

bool guard(MachineFunction &MF, AAResults &AA, const WsDemands *Owed) {
  return Exchange(MF, AA, Stage::Finished).run([&](auto *Function, auto *Compiler) {
    return wavesched_guard(Function, Owed, Compiler);
  });
}

} // namespace wavesched
