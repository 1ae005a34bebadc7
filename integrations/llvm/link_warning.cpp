// Under -fgpu-rdc and the like, a compile ends with bitcode and a later link generates the code. The compile
// cannot know whether that link will load the plugin. So it leaves a function whose assembly is a warning, and
// a code generator with the plugin removes it.

#include "shim.h"

#include "llvm/IR/IRBuilder.h"
#include "llvm/IR/InlineAsm.h"
#include "llvm/IR/Module.h"
#include "llvm/Pass.h"
#include "llvm/Passes/PassBuilder.h"
#include "llvm/Plugins/PassPlugin.h"
#include "llvm/Transforms/Utils/ModuleUtils.h"

using namespace llvm;

namespace wavesched {
namespace {

constexpr StringLiteral Carrier = "__wavesched_not_scheduled";
constexpr StringLiteral Warning =
    ".warning \"wavesched: nothing is scheduled, because this step generates the code and lacks the plugin; "
    "give it the output of `wavesched plugin flags` too\"";

struct AddWarning : PassInfoMixin<AddWarning> {
  PreservedAnalyses run(Module &M, ModuleAnalysisManager &) {
    if (!M.getTargetTriple().isAMDGCN() || all_of(M, std::mem_fn(&Function::isDeclaration)) ||
        M.getNamedValue(Carrier))
      return PreservedAnalyses::all();
    IRBuilder<> Builder(M.getContext());
    FunctionType *Type = FunctionType::get(Builder.getVoidTy(), /*isVarArg=*/false);
    // A link that merges its inputs keeps one copy, so it warns once.
    Function *F = Function::Create(Type, GlobalValue::LinkOnceODRLinkage, Carrier, M);
    F->setVisibility(GlobalValue::HiddenVisibility);
    F->setDoesNotThrow();
    Builder.SetInsertPoint(BasicBlock::Create(M.getContext(), "", F));
    Builder.CreateCall(InlineAsm::get(Type, Warning, "", /*hasSideEffects=*/true));
    Builder.CreateRetVoid();
    appendToCompilerUsed(M, F);
    return PreservedAnalyses::none();
  }
};

struct RemoveWarning final : ImmutablePass {
  static inline char ID = 0;

  RemoveWarning() : ImmutablePass(ID) {}

  StringRef getPassName() const override { return "wavesched link warning"; }

  bool doInitialization(Module &M) override {
    Function *F = M.getFunction(Carrier);
    if (!F)
      return false;
    removeFromUsedLists(M, [F](Constant *Used) { return Used == F; });
    F->removeDeadConstantUsers();
    F->eraseFromParent();
    return true;
  }
};

void registerPasses(PassBuilder &Builder) {
  Builder.registerOptimizerLastEPCallback(
      [](ModulePassManager &Passes, OptimizationLevel Level, ThinOrFullLTOPhase) {
        if (Level != OptimizationLevel::O0 && isSelected())
          Passes.addPass(AddWarning());
      });
}

} // namespace

Pass *createLinkWarningRemover() { return new RemoveWarning(); }

} // namespace wavesched

/// What -fpass-plugin looks for.
extern "C" [[gnu::visibility("default")]] PassPluginLibraryInfo llvmGetPassPluginInfo() {
  return {LLVM_PLUGIN_API_VERSION, "wavesched", "", wavesched::registerPasses};
}
