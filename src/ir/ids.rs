//! The numbers by which the parts of a function name each other.

index_vec::define_index_type! {
    /// A block, by its place in the layout.
    pub struct BlockId = u32;
}

index_vec::define_index_type! {
    /// A virtual register. Ids are dense, and unrelated to the numbers in any text.
    pub struct VirtualId = u32;
}

index_vec::define_index_type! {
    /// An instruction's place in the table of whatever read it: the way back to its text, or to the
    /// compiler's own object. Distinct within a function as read; a rematerialised copy shares its original's.
    pub struct Origin = u32;
}

index_vec::define_index_type! {
    /// A pointer in [`AliasFacts`](super::AliasFacts).
    pub struct PointerId = u32;
}

index_vec::define_index_type! {
    /// A set of alias scopes and a type in [`AliasFacts`](super::AliasFacts).
    pub struct TagsId = u32;
}
