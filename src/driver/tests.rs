use super::assembly::Assembly;
use super::lost::Losses;
use super::{Fallback, Toolchain, fence, frame, mir_text, repair, scopes, setup, verdict};

fn words(line: &str) -> Vec<String> {
    line.split_whitespace().map(String::from).collect()
}

fn flags(ir: &str, cpu: Option<&str>, given: &str) -> Result<String, String> {
    let toolchain =
        Toolchain { cpu: cpu.map(|cpu| cpu.parse().unwrap()), flags: words(given), ..Toolchain::default() };
    setup::complete_flags(ir, &toolchain).map(|(flags, _)| flags.join(" "))
}

const HEADER: &str = "target triple = \"amdgcn-amd-amdhsa\"\nattributes #0 = { \"target-cpu\"=\"gfx942\" }\n";

#[test]
fn flags_are_completed_from_the_module() {
    assert_eq!(flags(HEADER, None, "").unwrap(), "-mcpu=gfx942 -O3");
    assert_eq!(flags(HEADER, Some("gfx942:xnack-"), "-O2").unwrap(), "-O2 -mcpu=gfx942 -mattr=-xnack");
    assert_eq!(flags("", None, "--mcpu gfx90a").unwrap(), "--mcpu gfx90a -mtriple=amdgcn-amd-amdhsa -O3");
}

#[test]
fn a_wrong_target_is_refused() {
    assert!(flags("", None, "").unwrap_err().contains("--cpu"));
    assert!(flags(HEADER, Some("gfx950"), "").unwrap_err().contains("both gfx950 and gfx942"));
    assert!(
        flags("target triple = \"x86_64-linux\"", Some("gfx942"), "").unwrap_err().contains("x86_64-linux")
    );
}

#[test]
fn only_flags_that_break_the_steps_are_refused() {
    for flag in ["-o out.s", "--stop-after=greedy", "-filetype obj", "-O0", "-enable-new-pm"] {
        assert!(setup::check_flags(&words(flag)).is_err(), "{flag}");
    }
    assert_eq!(
        setup::check_flags(&words("-O2 -optimize-regalloc -xcore-max-threads=1 -verify-machineinstrs")),
        Ok(())
    );
}

const LOAD: &str = "  %9:vgpr_32 = DS_READ_B32 %8:vgpr_32, 0, 0 :: (load (s32) from %ir.p, addrspace 3)\n";
const FENCE: &str = "  ATOMIC_FENCE 5, 2\n";

/// Blocks 0, 1 and 3 lie on a path, with block 2 beside it.
fn dump(pass: &str, blocks: [&str; 4]) -> String {
    let [entry, middle, aside, exit] = blocks;
    format!(
        "*** IR Dump After A pass ({pass}) on k ***\n# Machine code for function k: IsSSA\n\
         bb.0.a:\n  successors: %bb.1(0x40000000), %bb.2(0x40000000); %bb.1(50.00%), %bb.2(50.00%)\n{entry}\
         bb.1:\n  successors: %bb.3(0x80000000)\n{middle}bb.2:\n{aside}bb.3:\n{exit}\n\
         # End machine code for function k.\n\n"
    )
}

fn is_caught(before: [&str; 4], after: [&str; 4]) -> bool {
    let printed =
        format!("warning: one\n{}{}remark: two\n", dump("machine-cse", before), dump("machine-sink", after));
    let (dumps, messages) = fence::separate(&printed);
    assert_eq!(messages, "warning: one\nremark: two\n");
    fence::caught(&dumps).unwrap() == ["k"]
}

#[test]
fn a_load_is_caught_only_if_it_crosses_a_fence() {
    let (load_first, fence_first) = (format!("{LOAD}{FENCE}"), format!("{FENCE}{LOAD}"));
    assert!(is_caught([&load_first, "", "", ""], [FENCE, LOAD, "", ""]));
    assert!(is_caught([LOAD, "  S_BARRIER\n", "", ""], ["", "  S_BARRIER\n", "", LOAD]));
    assert!(!is_caught([&load_first, "", "", ""], [&load_first, "", "", ""]));
    assert!(!is_caught([&fence_first, "", "", ""], [FENCE, LOAD, "", ""]));
    assert!(!is_caught([LOAD, "", FENCE, FENCE], ["", "", FENCE, &load_first]));
    let constant = LOAD.replace("(load", "(dereferenceable invariant load");
    assert!(!is_caught([&format!("{constant}{FENCE}"), "", "", ""], [FENCE, &constant, "", ""]));
}

#[test]
fn a_function_that_is_printed_only_after_sinking_gets_no_verdict() {
    let (another, sunk) =
        (dump("machine-cse", [""; 4]).replace("function k", "function j"), dump("machine-sink", [""; 4]));
    assert_eq!(fence::caught(&fence::separate(&sunk).0), None);
    assert_eq!(fence::caught(&fence::separate(&format!("{another}{sunk}")).0), None);
    assert_eq!(fence::caught(&fence::separate(&another).0), Some(Vec::new()));
}

#[test]
fn repairs_touch_only_what_llc_cannot_read() {
    let kept = "    $vcc_lo = COPY $sgpr0, implicit $vcc_lo\n    $vcc_lo = V_CMP_EQ_U32_e64 0, $vcc_lo, implicit $exec\n";
    let narrow = "    %1 = V_DIV_FMAS_F32_e64 0, implicit killed $vcc_lo, implicit $exec\n";
    let repaired = repair::readable(&format!("{kept}{narrow}"));
    assert_eq!(repaired, format!("{kept}{}", narrow.replace("$vcc_lo", "$vcc")));

    assert_eq!(repair::readable("(load from `ptr poison`)"), "(load from `ptr undef`)");

    let fences = "ATOMIC_FENCE 5, 2, mmra !11\nATOMIC_FENCE 4, 2, mmra !11, debug-location !7\n";
    assert_eq!(
        repair::without_mmra(fences).unwrap(),
        "ATOMIC_FENCE 5, 2\nATOMIC_FENCE 4, 2, debug-location !7\n"
    );
    assert_eq!(repair::without_mmra(kept), None);
}

#[derive(Clone, Copy)]
struct Kernel {
    code: &'static str,
    occupancy: u32,
    spills: [u32; 2],
    user_sgprs: u32,
}

const PLAIN: Kernel = Kernel { code: "s_endpgm", occupancy: 4, spills: [2, 2], user_sgprs: 6 };

/// The kernels `a` and `b`.
fn assembly(kernels: [Kernel; 2]) -> String {
    let (mut text, mut metadata) =
        (String::new(), String::from("\t.amdgpu_metadata\n---\namdhsa.kernels:\n"));
    for (name, Kernel { code, occupancy, spills: [vector, scalar], user_sgprs }) in
        ["a", "b"].into_iter().zip(kernels)
    {
        text += &format!(
            "\t.text\n\t.globl\t{name} ; -- Begin function {name}\n{name}:\n\t{code}\n\t.amdhsa_kernel {name}\n\
             \t\t.amdhsa_user_sgpr_count {user_sgprs}\n\t\t.amdhsa_next_free_vgpr {}\n\
             ; Kernel info:\n; Occupancy: {occupancy}\n",
            512 / occupancy
        );
        metadata +=
            &format!("  - .name: {name}\n    .sgpr_spill_count: {scalar}\n    .vgpr_spill_count: {vector}\n");
    }
    text + &metadata + "amdhsa.version:\n  - 1\n...\n"
}

fn reasons(ours: Kernel, ignore_pressure: bool) -> Vec<String> {
    let (ours, stock) = (assembly([PLAIN, ours]), assembly([PLAIN, PLAIN]));
    let losses = Losses { widened_fences: true, ..Losses::default() };
    let fallbacks =
        verdict::fallbacks(&Assembly::parse(&ours), &Assembly::parse(&stock), ignore_pressure, &losses);
    fallbacks.into_iter().map(|fallback| format!("{}: {}", fallback.function, fallback.reason)).collect()
}

#[test]
fn a_function_falls_back_only_if_it_is_behind() {
    assert_eq!(reasons(Kernel { occupancy: 3, ..PLAIN }, false), ["b: its occupancy would be 3, not 4"]);
    assert_eq!(reasons(Kernel { spills: [3, 0], ..PLAIN }, false), ["b: it would spill 3 VGPRs, not 2"]);
    assert_eq!(reasons(Kernel { spills: [2, 3], ..PLAIN }, false), ["b: it would spill 3 SGPRs, not 2"]);
    assert_eq!(reasons(Kernel { code: "global_inv", ..PLAIN }, false).len(), 1);
    assert!(reasons(Kernel { occupancy: 5, spills: [1, 9], ..PLAIN }, false).is_empty());
    assert!(reasons(Kernel { occupancy: 3, ..PLAIN }, true).is_empty());
    let lost = ["b: MIR text does not keep its `.amdhsa_user_sgpr_count 6`"];
    assert_eq!(reasons(Kernel { user_sgprs: 2, ..PLAIN }, true), lost);
}

#[test]
fn registers_are_beyond_doubt_only_with_every_wave_and_no_spill() {
    let mir = "--- |\n...\n---\nname: a\nmachineFunctionInfo:\n  occupancy: 4\n...\n\
               ---\nname: 'b'\nmachineFunctionInfo:\n  occupancy: 5\n";
    let most_waves = mir_text::occupancies(mir).collect();
    let is_best = |occupancy, spills| {
        let ours = assembly([Kernel { spills: [0, 0], ..PLAIN }, Kernel { occupancy, spills, ..PLAIN }]);
        verdict::has_best_registers(&Assembly::parse(&ours), &most_waves)
    };
    assert!(is_best(5, [0, 0]));
    assert!(!is_best(4, [0, 0]));
    assert!(!is_best(6, [0, 0]), "more than the most shows that the most is wrong");
    assert!(!is_best(5, [1, 0]));
    assert!(!is_best(5, [0, 1]));
}

#[test]
fn a_kernel_is_exchanged_with_its_metadata() {
    let other = Kernel { code: "s_nop 0", occupancy: 2, spills: [130, 7], ..PLAIN };
    let (ours, stock) = (assembly([PLAIN; 2]), assembly([other; 2]));
    let (ours, stock) = (Assembly::parse(&ours), Assembly::parse(&stock));
    assert_eq!(ours.with_functions_of(&stock, &["a"]).unwrap(), assembly([other, PLAIN]));
    assert_eq!(ours.with_functions_of(&stock, &["b"]).unwrap(), assembly([PLAIN, other]));
    assert_eq!(ours.with_spill_counts_of(&stock), assembly([Kernel { spills: other.spills, ..PLAIN }; 2]));
}

#[test]
fn a_kernel_that_the_module_refers_into_is_not_exchanged() {
    for code in [".loc\t1 2 3", ".Lpost_getpc0:"] {
        let (ours, stock) = (assembly([Kernel { code, ..PLAIN }, PLAIN]), assembly([PLAIN; 2]));
        assert_eq!(Assembly::parse(&ours).with_functions_of(&Assembly::parse(&stock), &["a"]), None);
    }
}

#[test]
fn spill_counts_reach_an_object_if_they_fit() {
    let item = |scalar: u8, vector: u8| {
        [b"\xb1.sgpr_spill_count".as_slice(), &[scalar], b"\xb1.vgpr_spill_count", &[vector]].concat()
    };
    let written = |spills| {
        let mut object = item(0, 0).repeat(2);
        let counted = assembly([PLAIN, Kernel { spills, ..PLAIN }]);
        Assembly::parse(&counted).write_spill_counts(&mut object).map(|()| object)
    };
    assert_eq!(written([127, 5]), Some([item(2, 2), item(5, 127)].concat()));
    assert_eq!(written([128, 5]), None);
}

fn module(ir: &str, functions: &[(&str, &str)]) -> String {
    let documents = functions.iter().map(|(name, rest)| format!("---\nname: {name}\n{rest}...\n"));
    format!("--- |\n{ir}...\n{}", documents.collect::<String>())
}

fn definition(name: &str, body: &str) -> String {
    format!("  ; Function Attrs: of {name}\n  define void @{name}() {{\n    {body}\n  }}\n")
}

fn lost(losses: &Losses) -> Vec<String> {
    losses.fallbacks.iter().map(|lost| format!("{}: {}", lost.function, lost.reason)).collect()
}

#[test]
fn fields_are_read_at_any_depth_but_not_in_quotes() {
    let yaml = "a: -4\nb:\n  - { c: 'it''s: x, y', d: \"\\\" e: \",\n      f: [  ] }\n  - { g: '' }\n";
    let expected =
        [("a", "-4"), ("b", ""), ("c", "'it''s: x, y'"), ("d", "\"\\\" e: \""), ("f", "[  ]"), ("g", "''")];
    assert_eq!(mir_text::fields(yaml).collect::<Vec<_>>(), expected);
    assert_eq!(mir_text::with_field(yaml, "a", "16"), yaml.replace("-4", "16"));
}

#[test]
fn an_unknown_field_passes_only_if_it_holds_nothing() {
    let lost_with = |value: &str| {
        let record = format!("machineFunctionInfo:\n  novel: {value}\n  ldsSize: 64\nbody: |\n  bb.0:\n");
        lost(&Losses::before_scheduling(b"", &module("", &[("a", "body: |\n"), ("b", &record)])).1)
    };
    for value in ["false", "0", "''", "[]", "[  ]"] {
        assert_eq!(lost_with(value), [""; 0], "{value}");
    }
    for value in ["true", "3", "'$sgpr4'", "[ 0 ]", "\n    - '$vgpr1'", "\n    size: 0"] {
        assert_eq!(lost_with(value), ["b: MIR text may not keep its `novel`"], "{value}");
    }
}

/// Each object is its id, offset, alignment and offset in the local block.
fn stack(objects: &[[u32; 4]]) -> String {
    let items = objects.iter().map(|[id, offset, alignment, local]| {
        format!(
            "  - {{ id: {id}, offset: {offset}, alignment: {alignment}, \n      local-offset: {local} }}\n"
        )
    });
    format!("alignment: 1\nstack:\n{}constants: []\n", items.collect::<String>())
}

#[test]
fn the_first_local_object_is_aligned_as_the_block() {
    let block = |first| stack(&[[0, 0, first, 0], [1, 0, 16, 16], [2, 0, 8, 24]]);
    assert_eq!(frame::with_aligned_block(&block(4)), block(16));
    assert_eq!(frame::with_aligned_block(&block(32)), block(32));
}

#[test]
fn a_function_falls_back_if_its_local_objects_have_moved_apart() {
    let (kept, moved) = (stack(&[[0, 16, 16, 0], [1, 32, 16, 16]]), stack(&[[0, 4, 4, 0], [1, 16, 16, 16]]));
    let mut losses = Losses::default();
    losses.after_allocation(&module("", &[("a", &kept), ("b", &moved)]), &Assembly::parse(""));
    assert_eq!(lost(&losses), ["b: MIR text may not keep the layout of its local variables"]);
}

#[test]
fn the_emergency_slot_is_named_by_its_position() {
    let naming = |id| {
        format!(
            "{}  scavengeFI: '%stack.{id}'\nbody: |\n",
            stack(&[[0, 0, 4, 0], [3, 4, 4, 4], [4, 8, 4, 8]])
        )
    };
    assert_eq!(repair::readable(&module("", &[("k", &naming(3))])), module("", &[("k", &naming(1))]));
    assert_eq!(frame::with_scavenger_position(&naming(2)), None);
}

#[test]
fn a_far_branch_falls_back_only_with_spills_and_no_register_of_its_own() {
    let falls_back = |code, spills, reserved| {
        let record = format!("  hasSpilledVGPRs: {spills}\n  longBranchReservedReg: '{reserved}'\nbody: |\n");
        let (mut losses, code) = (Losses::default(), assembly([Kernel { code, ..PLAIN }, PLAIN]));
        losses.after_allocation(&module("", &[("a", &record)]), &Assembly::parse(&code));
        !losses.fallbacks.is_empty()
    };
    assert!(falls_back(".Lpost_getpc0:", true, ""));
    assert!(!falls_back(".Lpost_getpc0:", true, "$sgpr4_sgpr5"));
    assert!(!falls_back(".Lpost_getpc0:", false, ""));
    assert!(!falls_back("s_endpgm", true, ""));
}

#[test]
fn a_shared_slot_keeps_its_first_variable() {
    let slot = |variable: &str, expression: &str, location: &str| {
        format!(
            "\nstack:\n  - {{ id: 0, debug-info-variable: '{variable}', debug-info-expression: '{expression}', \n      \
             debug-info-location: '{location}' }}\n"
        )
    };
    let (expression, location) = ("!DIExpression(DW_OP_constu, 1)", "!DILocation(line: 1, scope: !3)");
    let single = slot("!24", expression, location);
    let shared = slot("!24!29!30", &expression.repeat(3), &format!("{location}!45!46"));
    assert_eq!(frame::with_one_variable_per_slot(&single), None);
    assert_eq!(frame::with_one_variable_per_slot(&shared), Some(single));
}

#[test]
fn scopes_are_numbered_as_llc_meets_them() {
    let text = r#"; fence syncscope("comment") release
        @s = constant [3 x i8] c"; /" /* syncscope("comment") */
        call void @syncscope("no scope")
        fence syncscope ( "agent" ) acquire
        fence syncscope("singlethread") acquire
        store atomic i32 0, ptr %p syncscope("workgroup") release, align 4
        fence syncscope("agent") release "unfinished"#;
    assert_eq!(scopes::numbering(text.as_bytes()), ["singlethread", "", "agent", "workgroup"]);
    assert_eq!(scopes::numbering(b"BC\xC0\xDE\x07\x0c"), ["singlethread", ""]);
}

#[test]
fn callees_go_first_and_fences_keep_their_scopes() {
    let (agent, workgroup) = ("fence syncscope(\"agent\") release", "fence syncscope(\"workgroup\") acquire");
    let (kernel, callee) = (definition("k", agent), definition("f", workgroup));
    let mir = |ir: &str, [of_callee, of_kernel]: [u32; 2]| {
        let in_callee = format!("body: |\n    ATOMIC_FENCE 4, {of_callee}, mmra !1\n");
        module(ir, &[("f", &in_callee), ("k", &format!("body: |\n    ATOMIC_FENCE 5, {of_kernel}\n"))])
    };
    let input = format!("fence syncscope(\"dead\") release\n{kernel}{callee}");
    let printed = |scopes| mir(&format!("{kernel}{callee}"), scopes);
    let (repaired, losses) = Losses::before_scheduling(input.as_bytes(), &printed([4, 3]));
    assert_eq!((repaired, lost(&losses)), (mir(&format!("{callee}{kernel}"), [2, 3]), vec![]));

    let (_, losses) = Losses::before_scheduling(input.as_bytes(), &printed([3, 3]));
    assert_eq!(lost(&losses), ["f: MIR text may not keep the scope of its fences"]);
}

#[test]
fn a_symbol_is_compared_unless_it_follows_from_the_order() {
    let falls_back = |ours, stock| {
        let [ours, stock] = [ours, stock].map(|code| assembly([PLAIN, Kernel { code, ..PLAIN }]));
        !verdict::fallbacks(&Assembly::parse(&ours), &Assembly::parse(&stock), true, &Losses::default())
            .is_empty()
    };
    assert!(falls_back(".set b.num_named_barrier, max(0, all)", ".set b.num_named_barrier, max(1, all)"));
    assert!(falls_back(".set .Lb.novel, 0", ".set .Lb.novel, 1"));
    assert!(!falls_back(".set b.num_vgpr, max(8, all)", ".set b.num_vgpr, max(9, all)"));
}

#[test]
fn a_loss_under_an_unknown_name_is_every_functions() {
    let text = assembly([PLAIN; 2]);
    let fallen = |name| {
        let losses = Losses { fallbacks: vec![Fallback::new(name, "lost")], ..Losses::default() };
        let fallbacks = verdict::fallbacks(&Assembly::parse(&text), &Assembly::parse(&text), true, &losses);
        fallbacks.into_iter().map(|fallback| fallback.function).collect::<Vec<_>>()
    };
    assert_eq!(fallen("b"), ["b"]);
    assert_eq!(fallen("\"\\x01b\""), ["a", "b"]);
}
