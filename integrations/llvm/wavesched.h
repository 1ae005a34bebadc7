/* The C interface to wavesched: a compiler describes one machine function, and gets back what to change.
 *
 * The library copies what it keeps, calls back only on the calling thread, and lets no panic out.
 * src/ffi/types.rs mirrors these types. Both are built from one source tree, so there is no versioning. */
#ifndef WAVESCHED_H
#define WAVESCHED_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

/* An array that its owner lends for one call. */
#define WS_LIST(Type)                                                                                        \
  struct {                                                                                                   \
    const Type *data;                                                                                        \
    size_t size;                                                                                             \
  }

#define WS_NONE UINT32_MAX

typedef struct WsText {
  const char *data;
  size_t size;
} WsText;

/* ---- Options ---- */

typedef enum WsStrategy { WS_AS_ASKED, WS_MAX_OCCUPANCY, WS_COEXEC } WsStrategy;
typedef enum WsSolver { WS_EXACT, WS_GREEDY, WS_ILP } WsSolver;

typedef struct WsOptions {
  uint32_t strategy; /* WsStrategy */
  uint32_t solver;   /* WsSolver */
  bool max_effort;
  bool cycles_only;
  bool ignore_pressure;
  bool no_remat;
} WsOptions;

/* ---- The function ---- */

typedef enum WsOperandKind { WS_OTHER, WS_VIRTUAL, WS_PHYSICAL, WS_IMMEDIATE, WS_BLOCK } WsOperandKind;

enum WsOperandFlags {
  WS_DEF = 1,
  WS_IMPLICIT = 2,
  WS_UNDEF = 4,
  WS_DEAD = 8,
  WS_KILLED = 16,
  WS_EARLY_CLOBBER = 32,
  WS_INTERNAL = 64,
};

typedef struct WsOperand {
  int64_t value;        /* An index into `classes`, a register's number, an integer, or a block's number. */
  uint32_t subregister; /* 0 for the whole register. */
  uint8_t kind;         /* WsOperandKind */
  uint8_t flags;        /* WsOperandFlags */
} WsOperand;

enum WsAccessFlags {
  WS_LOAD = 1,
  WS_STORE = 2,
  WS_VOLATILE = 4,
  WS_ATOMIC = 8,
  WS_UNORDERED_ATOMIC = 16,
  WS_INVARIANT = 32,
  WS_DEREFERENCEABLE = 64,
};

typedef struct WsAccess {
  uint64_t bytes; /* 0 if unknown. */
  uint32_t address_space;
  uint8_t flags;    /* WsAccessFlags */
  bool is_constant; /* A constant pool, or the like. */
} WsAccess;

/* Its index among the function's instructions is its origin. */
typedef struct WsInstruction {
  WsText assembly; /* The template of inline assembly, else null. */
  WsText fence;    /* A fence's scope, then each address space that it is confined to after a blank; else null. */
  uint32_t opcode;
  uint32_t operands; /* How many of the function's operands are its own, following the last one's. */
  uint32_t accesses; /* Likewise. */
  bool is_bundled;   /* With the instruction above. */
  bool is_boundary;  /* The compiler lets nothing pass it. */
  bool no_fp_exception;
} WsInstruction;

typedef struct WsBlock {
  uint32_t number;
  uint32_t instructions; /* A count, as above. */
  uint32_t successors;   /* Likewise. */
} WsBlock;

typedef struct WsTarget {
  WsText cpu;
  WsText features;
  WsText strategy; /* The `amdgpu-sched-strategy` in force. */
} WsTarget;

typedef struct WsFunction {
  WsText name;
  WsTarget target;
  WsText attributes; /* As LLVM prints them: "key"="value" ... */
  WS_LIST(WsBlock) blocks;
  WS_LIST(uint32_t) successors; /* Blocks' numbers. */
  WS_LIST(WsInstruction) instructions;
  WS_LIST(WsOperand) operands;
  WS_LIST(WsAccess) accesses;
  WS_LIST(uint32_t) classes; /* Of each virtual register; WS_NONE for one that nothing names. */
  uint32_t lds_bytes;
  uint32_t occupancy; /* 0 if unknown. */
  bool is_allocated;
} WsFunction;

/* ---- The result ---- */

/* An operand that differs from the original's. */
typedef struct WsEdit {
  uint32_t placement; /* An index into `placements`. */
  uint32_t operand;
  uint32_t virtual_register; /* WS_NONE keeps the register. */
  uint8_t flags;             /* Only WS_UNDEF, WS_DEAD and WS_KILLED change. */
  bool is_cleared;           /* A debug value that now names nothing. */
} WsEdit;

/* A new instruction, such as a wait. */
typedef struct WsAddition {
  int64_t immediate; /* Its only explicit operand, if it has one. */
  uint32_t opcode;
} WsAddition;

/* New text for a statement of inline assembly. Any other instruction becomes one, with the same registers. */
typedef struct WsTemplate {
  WsText text;
  uint32_t placement;
} WsTemplate;

typedef struct WsChanges {
  /* The origin of every instruction, in the new order. A second mention is a copy, and none a deletion. */
  WS_LIST(uint32_t) placements;
  WS_LIST(uint32_t) block_sizes;   /* In layout order. */
  WS_LIST(uint32_t) new_registers; /* Numbered after `classes`: the register whose class each has. */
  WS_LIST(WsEdit) edits;
  WS_LIST(WsAddition) additions; /* One for each placement that is WS_NONE. */
  WS_LIST(WsTemplate) templates;
  uint32_t occupancy;
} WsChanges;

/* ---- The compiler's side ---- */

typedef enum WsNameKind { WS_OPCODE, WS_REGISTER, WS_CLASS, WS_SUBREGISTER } WsNameKind;
typedef enum WsMessageKind { WS_FILLED, WS_UNFILLED, WS_ANALYSIS, WS_WARNING } WsMessageKind;

typedef struct WsCompiler {
  void *context;
  /* LLVM's name for a number. Asked once for each. */
  WsText (*name)(void *context, WsNameKind kind, uint32_t number);
  /* The number of an opcode that has at most one operand, or WS_NONE. Asked once for each. */
  uint32_t (*opcode)(void *context, WsText name);
  /* Whether two plain accesses, by origin, may touch the same memory. */
  bool (*may_alias)(void *context, uint32_t earlier, uint32_t later);
  /* About an instruction, or with WS_NONE the function. Never called after `apply`. */
  void (*tell)(void *context, WsMessageKind kind, uint32_t origin, WsText message);
  /* Called at most once, and only if something changes. */
  void (*apply)(void *context, const WsChanges *changes);
} WsCompiler;

/* ---- Calls ---- */

/* Options, and the report so far. Threads may share one. */
typedef struct WsSession WsSession;

WsSession *wavesched_open(const WsOptions *options);
void wavesched_close(WsSession *session);

/* Whether there is a model of the CPU, and a strategy like the one asked for. */
bool wavesched_accepts(const WsSession *session, const WsTarget *target);

/* On false nothing was applied, a message has said why, and the compiler should schedule for itself. */
bool wavesched_schedule(const WsSession *session, const WsFunction *function, const WsCompiler *compiler);

/* Whether there is a model of the CPU. The next calls need no more. */
bool wavesched_has_model(const WsTarget *target);

/* What a function's fences and loads to LDS demand of its waits. */
typedef struct WsDemands WsDemands;

/* For a function that has been through the memory legalizer, and not the wait pass. On null a message has said why. */
WsDemands *wavesched_demands(const WsFunction *function, const WsCompiler *compiler);
void wavesched_drop_demands(WsDemands *demands);

/* Adds the waits and the padding that the function still lacks after the hazard pass. Returns whether there were any. */
bool wavesched_guard(const WsFunction *function, const WsDemands *demands, const WsCompiler *compiler);

/* Passes the JSON report to `take`, unless no function has been scheduled. */
void wavesched_report(const WsSession *session, void *context, void (*take)(void *context, WsText json));

#ifdef __cplusplus
}
#endif
#endif
