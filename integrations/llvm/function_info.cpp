// Reads and writes the AMDGPU target's record of a function. LLVM installs no header for it, and does not
// export its methods, so the way in is the YAML form that MIR files use.

#include "shim.h"

#include "llvm/AsmParser/SlotMapping.h"
#include "llvm/CodeGen/MIRParser/MIParser.h"
#include "llvm/CodeGen/MIRYamlMapping.h"
#include "llvm/CodeGen/MachineFunction.h"
#include "llvm/Support/SourceMgr.h"
#include "llvm/Target/TargetMachine.h"

using namespace llvm;

namespace wavesched {
namespace {

using Record = std::unique_ptr<yaml::MachineFunctionInfo>;

std::string print(const MachineFunction &MF) {
  Record Info(MF.getTarget().convertFuncInfoToYAML(MF));
  std::string Text;
  raw_string_ostream Stream(Text);
  yaml::Output Output(Stream);
  Output << Info;
  return Text;
}

/// The value of a top-level key, as a part of `Text`. A key that has its default value, 0, is left out.
StringRef field(StringRef Text, StringRef Key) {
  return Text.split(("\n" + Key + ":").str()).second.split('\n').first.trim();
}

uint32_t number(StringRef Text, StringRef Key) {
  uint32_t Value;
  return field(Text, Key).getAsInteger(10, Value) ? 0 : Value;
}

} // namespace

FunctionInfo readFunctionInfo(const MachineFunction &MF) {
  std::string Text = print(MF);
  return {number(Text, "ldsSize"), number(Text, "occupancy")};
}

void setOccupancy(MachineFunction &MF, uint32_t Waves) {
  std::string Text = print(MF);
  StringRef Old = field(Text, "occupancy");
  if (Old.empty() || !field(Text, "scavengeFI").empty())
    return;
  // The target copies the plain fields, then checks this stack slot, then adds the argument registers to
  // those that it has. A slot that does not exist stops it before it counts them twice.
  Text.replace(Old.data() - Text.data(), Old.size(),
               std::to_string(Waves) + "\nscavengeFI: '%stack.2147483647'");

  const TargetMachine &TM = MF.getTarget();
  Record Info(TM.createDefaultFuncInfoYAML());
  yaml::Input Input(Text);
  Input.setContext(&Input);
  Input >> Info;
  if (Input.error())
    return;

  SourceMgr Sources;
  Sources.AddNewSourceBuffer(MemoryBuffer::getMemBuffer(Text), SMLoc());
  SlotMapping Slots;
  PerTargetMIParsingState Target(MF.getSubtarget());
  PerFunctionMIParsingState State(MF, Sources, Slots, Target);
  SMDiagnostic Expected;
  SMRange Range;
  TM.parseMachineFunctionInfo(*Info, State, Expected, Range);
}

} // namespace wavesched
