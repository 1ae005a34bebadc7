// Stops a program whose LLVM is not the one that the plugin was built for, before any other code of the plugin
// runs. `plugin build` makes every reference to LLVM weak, so that the loader gets this far with any LLVM.

#include "llvm/Config/llvm-config.h"

#include <cerrno>
#include <cstdio>
#include <cstring>
#include <dlfcn.h>
#include <link.h>
#include <string>
#include <unistd.h>

namespace wavesched {
namespace {

Dl_info self() {
  Dl_info Info{};
  dladdr(_DYNAMIC, &Info);
  return Info;
}

/// A table of the plugin's dynamic section. Some loaders relocate its address, and some do not.
template <typename Entry> const Entry *table(ElfW(Sxword) Tag) {
  auto Base = reinterpret_cast<ElfW(Addr)>(self().dli_fbase);
  for (const ElfW(Dyn) *Row = _DYNAMIC; Row->d_tag != DT_NULL; ++Row)
    if (ElfW(Addr) Address = Row->d_un.d_ptr; Row->d_tag == Tag)
      return reinterpret_cast<const Entry *>(Address < Base ? Base + Address : Address);
  return nullptr;
}

/// One of LLVM's symbols that the plugin needs and the program lacks, or null.
const char *missingSymbol() {
  const auto *Symbols = table<ElfW(Sym)>(DT_SYMTAB);
  const auto *Names = table<char>(DT_STRTAB);
  const auto *Hash = table<uint32_t>(DT_GNU_HASH);
  // The undefined symbols come first, and the hash table's second word says where they end.
  for (uint32_t Index = 0; Hash && Index < Hash[1]; ++Index)
    if (const char *Name = Names + Symbols[Index].st_name; strstr(Name, "4llvm") && !dlsym(RTLD_DEFAULT, Name))
      return Name;
  return nullptr;
}

/// A constructor cannot fail, and exit handlers would tear down an LLVM that is still at work.
[[noreturn]] void stop(const std::string &Fault) {
  fprintf(stderr, "wavesched: error: %s was built for LLVM " LLVM_VERSION_STRING ", but %s\n", self().dli_fname,
          Fault.c_str());
  _exit(1);
}

/// The priority puts this before the constructors that register the options and passes.
[[gnu::constructor(101)]] void checkHost() {
  using std::to_string;
  using GetVersion = void(unsigned *, unsigned *, unsigned *);
  unsigned Major = LLVM_VERSION_MAJOR, Minor = LLVM_VERSION_MINOR, Patch = 0;
  if (auto *Ask = reinterpret_cast<GetVersion *>(dlsym(RTLD_DEFAULT, "LLVMGetVersion")))
    Ask(&Major, &Minor, &Patch);
  std::string Program = program_invocation_short_name;
  std::string Cure =
      "; use the tools of that LLVM, or run `wavesched plugin build` with the llvm-config of this one";
  // Patch releases keep the binary interface.
  if (Major != LLVM_VERSION_MAJOR || Minor != LLVM_VERSION_MINOR)
    stop(Program + " has LLVM " + to_string(Major) + "." + to_string(Minor) + "." + to_string(Patch) + Cure);
  if (const char *Name = missingSymbol())
    stop(Program + " does not export its symbol " + Name + Cure);
}

} // namespace
} // namespace wavesched
