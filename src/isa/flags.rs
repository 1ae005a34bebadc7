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
        /// Control never falls through it. This is LLVM's sense, and has nothing to do with `S_BARRIER`.
        const BARRIER = 1 << 7;
        /// Its result depends on which lanes run it together.
        const CONVERGENT = 1 << 8;
        /// LLVM may compute it again in place of keeping its result.
        const REMAT = 1 << 9;
        /// May raise a floating-point exception.
        const FP_EXCEPTION = 1 << 10;
        /// A comparison.
        const COMPARE = 1 << 11;
        /// A debug value or label.
        const DEBUG = 1 << 12;
        /// A label or a call-frame directive.
        const POSITION = 1 << 13;
        /// Runs on the scalar unit.
        const SALU = 1 << 14;
        /// Runs on the vector unit. LLVM counts matrix instructions and LDS DMA too.
        const VALU = 1 << 15;
        /// Scalar program control.
        const SOPP = 1 << 16;
        /// Vector, long encoding.
        const VOP3 = 1 << 17;
        /// Vector, packed.
        const VOP3P = 1 << 18;
        /// Interpolation.
        const VINTRP = 1 << 19;
        /// Selects parts of its operands.
        const SDWA = 1 << 20;
        /// Reads other lanes.
        const DPP = 1 << 21;
        /// Transcendental.
        const TRANS = 1 << 22;
        /// Untyped buffer access.
        const MUBUF = 1 << 23;
        /// Typed buffer access.
        const MTBUF = 1 << 24;
        /// Scalar memory access.
        const SMRD = 1 << 25;
        /// Image access, in any encoding.
        const IMAGE = 1 << 26;
        /// Export.
        const EXP = 1 << 27;
        /// Flat, global or scratch access.
        const FLAT = 1 << 28;
        /// Flat access to global memory only.
        const GLOBAL = 1 << 29;
        /// Flat access to scratch memory only.
        const SCRATCH = 1 << 30;
        /// LDS or GDS access, or a permutation through the LDS unit.
        const DS = 1 << 31;
        /// Global wave sync.
        const GWS = 1 << 32;
        /// An MFMA, an SMFMAC or a move to or from an AGPR.
        const MAI = 1 << 33;
        /// A dot product.
        const DOT = 1 << 34;
        /// A dense wave matrix multiplication.
        const WMMA = 1 << 35;
        /// A sparse wave matrix multiplication.
        const SWMMAC = 1 << 36;
        /// A double-precision MFMA.
        const DGEMM = 1 << 37;
        /// An MFMA that runs on the XDL unit from gfx940 on.
        const GFX940_XDL = 1 << 38;
        /// A WMMA that runs on gfx1250's XDL unit.
        const WMMA_XDL = 1 << 39;
        /// An MFMA, SMFMAC, WMMA or SWMMAC.
        const MATRIX = 1 << 40;
        /// Moves data between memory and LDS with no register in between, async and tensor forms included.
        const LDS_DMA = 1 << 41;
        /// LLVM will replace it, by any number of instructions, before its hazard pass.
        const UNEXPANDED = 1 << 42;
        /// Any vector memory access.
        const VMEM = Self::MUBUF.bits() | Self::MTBUF.bits() | Self::IMAGE.bits() | Self::FLAT.bits();
    }
}
