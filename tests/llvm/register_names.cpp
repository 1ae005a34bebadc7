// Prints every subregister index, register class and register that LLVM has for AMDGPU, as MIR spells them.

#include "llvm/CodeGen/TargetRegisterInfo.h"
#include "llvm/CodeGen/TargetSubtargetInfo.h"
#include "llvm/IR/Module.h"
#include "llvm/MC/TargetRegistry.h"
#include "llvm/Support/TargetSelect.h"
#include "llvm/Target/TargetMachine.h"

using namespace llvm;

int main() {
  LLVMInitializeAMDGPUTargetInfo();
  LLVMInitializeAMDGPUTarget();
  LLVMInitializeAMDGPUTargetMC();
  Triple Gpu("amdgcn-amd-amdhsa");
  std::string Error;
  TargetMachine *TM = TargetRegistry::lookupTarget(Gpu, Error)->createTargetMachine(Gpu, "gfx942", "", {}, {});
  LLVMContext Context;
  Module M("", Context);
  auto *F =
      Function::Create(FunctionType::get(Type::getVoidTy(Context), false), Function::ExternalLinkage, "", M);
  const TargetRegisterInfo &TRI = *TM->getSubtargetImpl(*F)->getRegisterInfo();

  for (unsigned Index = 1; Index < TRI.getNumSubRegIndices(); ++Index)
    outs() << "index " << TRI.getSubRegIndexName(Index) << " "
           << TRI.getSubRegIndexLaneMask(Index).getAsInteger() << "\n";
  for (const TargetRegisterClass *Class : TRI.regclasses())
    outs() << "class " << StringRef(TRI.getRegClassName(Class)).lower() << " "
           << TRI.getRegSizeInBits(*Class) << "\n";
  for (unsigned Register = 1; Register < TRI.getNumRegs(); ++Register)
    outs() << "register " << StringRef(TRI.getName(Register)).lower() << " " << Register << "\n";
}
