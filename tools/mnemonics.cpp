// Shows how LLVM prints each instruction of one CPU. tools/mnemonics.py builds and runs this.
//
// A row has the opcode's name in MIR and a sample of its assembly, then a cell for each operand: what it
// may hold (v, a, s or i, and its width in 16-bit halves, after = if it is a result or tied to one), and
// the sample again with that operand changed.
#include "llvm/ADT/StringExtras.h"
#include "llvm/CodeGen/TargetInstrInfo.h"
#include "llvm/CodeGen/TargetSubtargetInfo.h"
#include "llvm/IR/Module.h"
#include "llvm/MC/MCInst.h"
#include "llvm/MC/MCInstPrinter.h"
#include "llvm/MC/TargetRegistry.h"
#include "llvm/Target/TargetMachine.h"

using namespace llvm;

extern "C" void LLVMInitializeAMDGPUTargetInfo(), LLVMInitializeAMDGPUTarget(),
    LLVMInitializeAMDGPUTargetMC();

// In no installed header, and only in the static libraries.
namespace llvm {
struct SIInstrInfo { int pseudoToMCOpcode(int) const; };
} // namespace llvm

static std::string holds(const TargetRegisterInfo &TRI, const TargetRegisterClass *RC, const MCOperandInfo &Op) {
  if (!RC) return "i";
  auto has = [&](const char *Prefix) {
    return any_of(*RC, [&](MCPhysReg R) { return !strncmp(TRI.getName(R), Prefix, 4); });
  };
  std::string Kinds = std::string(has("VGPR"), 'v') + std::string(has("AGPR"), 'a');
  std::string Width = Kinds.empty() ? "" : utostr(TRI.getRegSizeInBits(*RC) / 16);
  if (has("SGPR") || Kinds.empty()) Kinds += 's';
  if (Op.OperandType >= MCOI::OPERAND_FIRST_TARGET) Kinds += 'i';
  return Kinds + Width;
}

// The compiler never selects a few gfx9 instructions, so nothing but their names leads to their encodings.
static int unmappedEncoding(const StringMap<unsigned> &Opcodes, StringRef Name) {
  bool Long = Name.consume_back("_e64");
  std::vector<std::string> Guesses;
  if (Name.ends_with("_dpp") && !Long) Guesses = {Name.str() + "_vi", Name.str() + "_gfx9"};
  if (Name.ends_with("16_gfx9")) Guesses = {Name.str() + "_gfx9"};
  for (const std::string &Guess : Guesses)
    if (auto Found = Opcodes.find(Guess); Found != Opcodes.end()) return Found->second;
  return -1;
}

int main(int Argc, char **Argv) {
  if (Argc != 2) {
    errs() << "usage: mnemonics CPU\n";
    return 2;
  }
  LLVMInitializeAMDGPUTargetInfo();
  LLVMInitializeAMDGPUTarget();
  LLVMInitializeAMDGPUTargetMC();
  Triple TT("amdgcn-amd-amdhsa");
  std::string Error;
  const Target *T = TargetRegistry::lookupTarget(TT, Error);
  TargetMachine *TM = T->createTargetMachine(TT, Argv[1], "", TargetOptions(), std::nullopt);
  LLVMContext Context;
  Module M("mnemonics", Context);
  Function *F = Function::Create(FunctionType::get(Type::getVoidTy(Context), false),
                                 Function::ExternalLinkage, "f", M);
  const TargetSubtargetInfo &ST = *TM->getSubtargetImpl(*F);
  const TargetInstrInfo &TII = *ST.getInstrInfo();
  const TargetRegisterInfo &TRI = *ST.getRegisterInfo();
  MCInstPrinter *Printer = T->createMCInstPrinter(TT, 0, *TM->getMCAsmInfo(), TII, TRI);
  auto print = [&](const MCInst &Inst) {
    std::string Text;
    raw_string_ostream Out(Text);
    Printer->printInst(&Inst, 0, "", ST, Out);
    std::replace(Text.begin(), Text.end(), '\t', ' ');
    return StringRef(Text).trim().str();
  };

  StringMap<unsigned> Opcodes;
  for (unsigned Opcode = 0; Opcode < TII.getNumOpcodes(); ++Opcode) Opcodes[TII.getName(Opcode)] = Opcode;
  for (unsigned Opcode = 0; Opcode < TII.getNumOpcodes(); ++Opcode) {
    // Image opcodes have no pseudo form. Those of gfx10 and later are left out.
    StringRef Name = TII.getName(Opcode);
    if (!TII.get(Opcode).isPseudo() && !(Name.starts_with("IMAGE_") && !Name.contains("_gfx1"))) continue;
    int Real = reinterpret_cast<const SIInstrInfo &>(TII).pseudoToMCOpcode(Opcode);
    if (Real < 0 && ST.getCPU().starts_with("gfx9")) Real = unmappedEncoding(Opcodes, Name);
    if (Real < 0 || TII.get(Real).isPseudo()) continue;
    MCInst Sample;
    Sample.setOpcode(Real);
    std::vector<std::pair<std::string, MCOperand>> Others;
    for (const MCOperandInfo &Op : TII.get(Real).operands()) {
      const TargetRegisterClass *RC = Op.RegClass < 0 ? nullptr : TRI.getRegClass(TII.getOpRegClassID(Op));
      Sample.addOperand(RC ? MCOperand::createReg(*RC->begin()) : MCOperand::createImm(0));
      unsigned Index = Others.size();
      bool FreeUse = Index >= TII.get(Real).getNumDefs() && TII.get(Real).getOperandConstraint(Index, MCOI::TIED_TO) < 0;
      Others.emplace_back((FreeUse ? "" : "=") + holds(TRI, RC, Op),
                          RC ? MCOperand::createReg(RC->getRegister(RC->getNumRegs() > 1)) : MCOperand::createImm(1));
    }
    outs() << Name << '\t' << print(Sample);
    for (auto [Index, Other] : enumerate(Others)) {
      MCInst Changed = Sample;
      Changed.getOperand(Index) = Other.second;
      outs() << '\t' << Other.first << ' ' << print(Changed);
    }
    outs() << '\n';
  }
}
