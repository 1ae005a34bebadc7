//! Alias scopes and access types, from the metadata that memory operands name.

use std::sync::Arc;

use index_vec::IndexVec;
use rustc_hash::FxHashMap;

use super::{Metadata, metadata_number};
use crate::ir::{AliasScope, AliasTags, TagsId, TypeTag};
use crate::mir::cursor::{Cursor, split_commas};

/// How deeply types may nest. Only a cycle goes further.
const DEEPEST_TYPE: usize = 32;

/// The numbers after a memory operand's `!tbaa`, `!alias.scope` and `!noalias`.
#[derive(Clone, Copy, Default, PartialEq, Eq, Hash)]
pub(in crate::mir) struct TagNodes {
    pub tbaa: Option<u32>,
    pub scopes: Option<u32>,
    pub noalias: Option<u32>,
}

/// A type's name, and its fields with their offsets. A scalar's one field is its parent.
type TypeNode<'a> = (&'a str, Vec<(u32, u64)>);

pub(super) struct TagReader<'r, 'a> {
    metadata: Metadata<'r, 'a>,
    pub tags: IndexVec<TagsId, AliasTags>,
    ids: FxHashMap<TagNodes, TagsId>,
    scope_lists: FxHashMap<u32, Arc<[AliasScope]>>,
    scopes: FxHashMap<u32, Option<AliasScope>>,
    type_tags: FxHashMap<u32, Option<Arc<TypeTag>>>,
    /// LLVM merges nodes that say the same, so domains and types are numbered by what they say.
    domains: FxHashMap<&'a str, u32>,
    type_ids: FxHashMap<TypeNode<'a>, u32>,
    types_by_node: FxHashMap<u32, Option<u32>>,
    fields: Vec<Vec<(u32, u64)>>,
}

impl<'r, 'a> TagReader<'r, 'a> {
    pub fn new(metadata: Metadata<'r, 'a>) -> Self {
        Self {
            metadata,
            tags: IndexVec::new(),
            ids: FxHashMap::default(),
            scope_lists: FxHashMap::default(),
            scopes: FxHashMap::default(),
            type_tags: FxHashMap::default(),
            domains: FxHashMap::default(),
            type_ids: FxHashMap::default(),
            types_by_node: FxHashMap::default(),
            fields: Vec::new(),
        }
    }

    pub fn read(&mut self, nodes: TagNodes) -> Option<TagsId> {
        if nodes == TagNodes::default() {
            return None;
        }
        if let Some(id) = self.ids.get(&nodes) {
            return Some(*id);
        }
        let tags = AliasTags {
            scopes: nodes.scopes.map(|list| self.scope_list(list)).unwrap_or_default(),
            noalias: nodes.noalias.map(|list| self.scope_list(list)).unwrap_or_default(),
            type_tag: nodes.tbaa.and_then(|tag| self.type_tag(tag)),
        };
        Some(*self.ids.entry(nodes).or_insert(self.tags.push(tags)))
    }

    /// The items of a node `!{a, b}`.
    fn items(&self, node: u32) -> Option<impl Iterator<Item = &'a str> + use<'a>> {
        Cursor::over(self.metadata.node(node)?.strip_prefix('!')?).bracketed(b'{', b'}').map(split_commas)
    }

    /// Empty unless every scope is understood: a part of a list could seem excluded where the whole is not.
    fn scope_list(&mut self, list: u32) -> Arc<[AliasScope]> {
        if !self.scope_lists.contains_key(&list) {
            let items = self.items(list).into_iter().flatten();
            let scopes: Option<Vec<_>> = items.map(|item| self.scope(metadata_number(item)?)).collect();
            let mut scopes = scopes.unwrap_or_default();
            scopes.sort_unstable();
            self.scope_lists.insert(list, scopes.into());
        }
        self.scope_lists[&list].clone()
    }

    fn scope(&mut self, id: u32) -> Option<AliasScope> {
        if !self.scopes.contains_key(&id) {
            let domain = self.items(id).and_then(|mut items| metadata_number(items.nth(1)?));
            let domain = domain
                .and_then(|domain| Some(*self.domains.entry(self.metadata.node(domain)?).or_insert(domain)));
            self.scopes.insert(id, domain.map(|domain| AliasScope { domain, id }));
        }
        self.scopes[&id]
    }

    fn type_tag(&mut self, tag: u32) -> Option<Arc<TypeTag>> {
        if !self.type_tags.contains_key(&tag) {
            let read = self.read_type_tag(tag).map(Arc::new);
            self.type_tags.insert(tag, read);
        }
        self.type_tags[&tag].clone()
    }

    /// Reads `!{outermost type, accessed type, offset}`.
    fn read_type_tag(&mut self, tag: u32) -> Option<TypeTag> {
        let mut items = self.items(tag)?;
        let outermost = self.type_id(metadata_number(items.next()?)?, 0)?;
        let accessed = self.type_id(metadata_number(items.next()?)?, 0)?;
        let offset = typed_number(items.next()?)?;
        let parent = |&id: &u32| Some(self.fields[id as usize].first()?.0);
        let field_at = |&(id, offset): &(u32, u64)| {
            let fields = &self.fields[id as usize];
            let (field, start) = fields[fields.partition_point(|field| field.1 <= offset).checked_sub(1)?];
            Some((field, offset.checked_sub(start)?))
        };
        let ancestors: Vec<_> = std::iter::successors(Some(accessed), parent).take(DEEPEST_TYPE).collect();
        let path: Vec<_> =
            std::iter::successors(Some((outermost, offset)), field_at).take(DEEPEST_TYPE).collect();
        let ends_at_root = |id: u32| self.fields[id as usize].is_empty();
        (ends_at_root(*ancestors.last()?) && ends_at_root(path.last()?.0))
            .then_some(TypeTag { ancestors, path })
    }

    fn type_id(&mut self, node: u32, depth: usize) -> Option<u32> {
        if let Some(id) = self.types_by_node.get(&node) {
            return *id;
        }
        // Until it is read, so that a cycle ends here.
        self.types_by_node.insert(node, None);
        let mut items = self.items(node).filter(|_| depth < DEEPEST_TYPE)?;
        let name = items.next().filter(|name| name.starts_with("!\""))?;
        let mut fields = Vec::new();
        while let Some(field) = items.next() {
            fields.push((
                self.type_id(metadata_number(field)?, depth + 1)?,
                items.next().map_or(Some(0), typed_number)?,
            ));
        }
        let id = *self.type_ids.entry((name, fields)).or_insert_with_key(|(_, fields)| {
            self.fields.push(fields.clone());
            self.fields.len() as u32 - 1
        });
        self.types_by_node.insert(node, Some(id));
        Some(id)
    }
}

/// The 8 of `i64 8`.
fn typed_number(item: &str) -> Option<u64> {
    item.split_ascii_whitespace().nth(1)?.parse().ok()
}
