//! What kind of instruction an opcode is.

bitflags::bitflags! {
    /// LLVM's instruction properties and AMDGPU instruction classes.
    #[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
    pub struct OpcodeFlags: u64 {
        /// May read memory.
        const MAY_LOAD = 1;
        /// May write memory.
        const MAY_STORE = 1 << 1;
        /// Has effects that its operands do not show.
        const SIDE_EFFECTS = 1 << 2;
        /// Emits no code.
        const META = 1 << 3;
        /// Stands at the end of a block.
        const TERMINATOR = 1 << 4;
        /// A branch.
        const BRANCH = 1 << 5;
        /// A call.
        const CALL = 1 << 6;
        /// A return.
        const RETURN = 1 << 7;
        /// Control never falls through it. This is LLVM's sense, and has nothing to do with `S_BARRIER`.
        const BARRIER = 1 << 8;
        /// Its result depends on which lanes run it together.
        const CONVERGENT = 1 << 9;
        /// LLVM may compute it again in place of keeping its result.
        const REMAT = 1 << 10;
        /// May raise a floating-point exception.
        const FP_EXCEPTION = 1 << 11;
        /// Takes any number of operands.
        const VARIADIC = 1 << 12;
        /// A comparison.
        const COMPARE = 1 << 13;
        /// A debug value or label.
        const DEBUG = 1 << 14;
        /// A label or a call-frame directive.
        const POSITION = 1 << 15;
        /// Runs on the scalar unit.
        const SALU = 1 << 16;
        /// Runs on the vector unit. LLVM counts matrix instructions and LDS DMA too.
        const VALU = 1 << 17;
        /// Scalar, one input.
        const SOP1 = 1 << 18;
        /// Scalar, two inputs.
        const SOP2 = 1 << 19;
        /// Scalar comparison.
        const SOPC = 1 << 20;
        /// Scalar, with a 16-bit constant.
        const SOPK = 1 << 21;
        /// Scalar program control.
        const SOPP = 1 << 22;
        /// Vector, one input, short encoding.
        const VOP1 = 1 << 23;
        /// Vector, two inputs, short encoding.
        const VOP2 = 1 << 24;
        /// Vector comparison, short encoding.
        const VOPC = 1 << 25;
        /// Vector, long encoding.
        const VOP3 = 1 << 26;
        /// Vector, packed.
        const VOP3P = 1 << 27;
        /// Interpolation, before gfx11.
        const VINTRP = 1 << 28;
        /// Interpolation, from gfx11.
        const VINTERP = 1 << 29;
        /// Selects parts of its operands.
        const SDWA = 1 << 30;
        /// Reads other lanes.
        const DPP = 1 << 31;
        /// Transcendental.
        const TRANS = 1 << 32;
        /// Untyped buffer access.
        const MUBUF = 1 << 33;
        /// Typed buffer access.
        const MTBUF = 1 << 34;
        /// Scalar memory access.
        const SMRD = 1 << 35;
        /// Image access, in any encoding.
        const IMAGE = 1 << 36;
        /// Export.
        const EXP = 1 << 37;
        /// Flat, global or scratch access.
        const FLAT = 1 << 38;
        /// Flat access to global memory only.
        const GLOBAL = 1 << 39;
        /// Flat access to scratch memory only.
        const SCRATCH = 1 << 40;
        /// LDS or GDS access, or a permutation through the LDS unit.
        const DS = 1 << 41;
        /// Direct LDS read.
        const LDSDIR = 1 << 42;
        /// Global wave sync.
        const GWS = 1 << 43;
        /// Counted by `vmcnt`.
        const VM_CNT = 1 << 44;
        /// Counted by `expcnt`.
        const EXP_CNT = 1 << 45;
        /// Counted by `lgkmcnt`.
        const LGKM_CNT = 1 << 46;
        /// An atomic that returns nothing.
        const ATOMIC = 1 << 47;
        /// An atomic that returns the old value.
        const ATOMIC_RET = 1 << 48;
        /// A floating-point atomic.
        const FPATOMIC = 1 << 49;
        /// An MFMA, an SMFMAC or a move to or from an AGPR.
        const MAI = 1 << 50;
        /// A dot product.
        const DOT = 1 << 51;
        /// A dense wave matrix multiplication.
        const WMMA = 1 << 52;
        /// A sparse wave matrix multiplication.
        const SWMMAC = 1 << 53;
        /// A double-precision MFMA.
        const DGEMM = 1 << 54;
        /// An MFMA that runs on the XDL unit from gfx940 on.
        const GFX940_XDL = 1 << 55;
        /// A WMMA that runs on gfx1250's XDL unit.
        const WMMA_XDL = 1 << 56;
        /// An MFMA, SMFMAC, WMMA or SWMMAC.
        const MATRIX = 1 << 57;
        /// Moves data between memory and LDS with no register in between, async and tensor forms included.
        const LDS_DMA = 1 << 58;
        /// Any vector memory access.
        const VMEM = Self::MUBUF.bits() | Self::MTBUF.bits() | Self::IMAGE.bits() | Self::FLAT.bits();
    }
}
