// Applies the library's changes to a machine function, and leaves its live intervals valid.

#include "shim.h"

#include "llvm/ADT/BitVector.h"
#include "llvm/ADT/SetVector.h"
#include "llvm/CodeGen/LiveIntervals.h"
#include "llvm/CodeGen/MachineFunction.h"
#include "llvm/CodeGen/MachineInstrBuilder.h"
#include "llvm/CodeGen/MachineRegisterInfo.h"
#include "llvm/CodeGen/TargetInstrInfo.h"

using namespace llvm;

namespace wavesched {
namespace {

template <typename List> auto items(const List &Lent) { return ArrayRef(Lent.data, Lent.size); }

/// The instruction for each placement: a new one, the original the first time, then copies. Marks the
/// originals used.
std::vector<MachineInstr *> resolve(const WsChanges &Changes, MachineFunction &MF,
                                    ArrayRef<MachineInstr *> Originals, BitVector &Used) {
  const TargetInstrInfo &TII = *MF.getSubtarget().getInstrInfo();
  const WsAddition *Next = Changes.additions.data;
  std::vector<MachineInstr *> Placed;
  Placed.reserve(Changes.placements.size);
  for (uint32_t Origin : items(Changes.placements)) {
    if (Origin == WS_NONE) {
      MachineInstrBuilder New = BuildMI(MF, DebugLoc(), TII.get(Next->opcode));
      Placed.push_back(New->getDesc().getNumOperands() ? New.addImm(Next->immediate) : New);
      ++Next;
      continue;
    }
    Placed.push_back(Used[Origin] ? MF.CloneMachineInstr(Originals[Origin]) : Originals[Origin]);
    Used.set(Origin);
  }
  return Placed;
}

/// Sends each instruction in turn to the end of its block. A bundle's members travel with its head.
void place(ArrayRef<MachineInstr *> Placed, ArrayRef<uint32_t> Sizes, MachineFunction &MF) {
  for (auto [MBB, Size] : zip_equal(MF, Sizes)) {
    for (MachineInstr *MI : Placed.take_front(Size)) {
      if (!MI->getParent())
        MBB.push_back(MI);
      else if (!MI->isBundledWithPred())
        MBB.splice(MBB.end(), MI->getParent(), MI);
    }
    Placed = Placed.drop_front(Size);
  }
}

/// The statement with new text, or one in place of another kind of instruction.
MachineInstr *withText(MachineInstr &MI, const char *Text) {
  if (MI.isInlineAsm()) {
    MI.getOperand(0).ChangeToES(Text);
    return &MI;
  }
  const MCInstrDesc &Assembly = MI.getMF()->getSubtarget().getInstrInfo()->get(TargetOpcode::INLINEASM);
  MachineInstrBuilder New = BuildMI(*MI.getParent(), MI, MI.getDebugLoc(), Assembly);
  New.addExternalSymbol(Text).addImm(InlineAsm::Extra_HasSideEffects);
  for (const MachineOperand &MO : MI.operands())
    if (MO.isReg())
      New.addReg(MO.getReg(), getRegState(MO) | RegState::Implicit);
  MI.eraseFromParent();
  return New;
}

void edit(MachineOperand &MO, const WsEdit &Edit) {
  if (Edit.is_cleared) {
    MO.setReg(Register());
    MO.setSubReg(0);
    return;
  }
  if (Edit.virtual_register != WS_NONE)
    MO.setReg(Register::index2VirtReg(Edit.virtual_register));
  MO.setIsUndef(Edit.flags & WS_UNDEF);
  if (MO.isDef())
    MO.setIsDead(Edit.flags & WS_DEAD);
  else
    MO.setIsKill(Edit.flags & WS_KILLED);
}

/// Nearly every instruction has moved, so one pass over all costs less than an update for each.
void recompute(LiveIntervals &LIS, MachineFunction &MF, ArrayRef<Register> Edited) {
  LIS.getSlotIndexes()->reanalyze(MF);
  LIS.reanalyze(MF);
  // A new `undef` can cut a register's life in two, and the allocator wants one register for each part.
  for (Register Reg : Edited) {
    SmallVector<LiveInterval *> Parts;
    if (LIS.hasInterval(Reg))
      LIS.splitSeparateComponents(LIS.getInterval(Reg), Parts);
  }
}

} // namespace

void apply(const WsChanges &Changes, MachineFunction &MF, ArrayRef<MachineInstr *> Originals,
           LiveIntervals *LIS) {
  for (uint32_t Like : items(Changes.new_registers))
    MF.getRegInfo().cloneVirtualRegister(Register::index2VirtReg(Like));

  BitVector Used(Originals.size());
  std::vector<MachineInstr *> Placed = resolve(Changes, MF, Originals, Used);
  place(Placed, items(Changes.block_sizes), MF);
  for (unsigned Origin : Used.flip().set_bits())
    Originals[Origin]->eraseFromBundle();

  for (const WsTemplate &New : items(Changes.templates))
    Placed[New.placement] = withText(*Placed[New.placement], MF.createExternalSymbolName(borrow(New.text)));

  SetVector<Register> Edited;
  for (const WsEdit &Edit : items(Changes.edits)) {
    MachineOperand &MO = Placed[Edit.placement]->getOperand(Edit.operand);
    if (MO.getReg().isVirtual())
      Edited.insert(MO.getReg());
    edit(MO, Edit);
  }
  if (LIS)
    recompute(*LIS, MF, Edited.getArrayRef());
}

} // namespace wavesched
