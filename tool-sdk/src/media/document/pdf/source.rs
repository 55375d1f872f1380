//! One page as it is read, with resources that are parsed once for all the pages that share them.

use std::collections::HashMap;

use hayro::hayro_syntax::object::{Array, Dict, ObjRef, Stream};
use hayro::hayro_syntax::page::{Page, Resources};

use super::selection::{Selected, Selection};

/// A shorter dictionary is quicker to parse again than to keep.
const SHORTEST_KEPT: usize = 1_000;
const MOST_KEPT: usize = 64;

pub(super) struct PageSource<'a> {
    /// It has the page's size and its annotations.
    pub frame: &'a Page<'a>,
    pub entries: Dict<'a>,
    pub resources: Resources<'a>,
}

impl PageSource<'_> {
    /// Its instructions. hayro would keep those of every page for as long as the file is open.
    pub(super) fn content(&self) -> Vec<u8> {
        let several = self
            .entries
            .get::<Array<'_>>("Contents")
            .unwrap_or_default();
        let streams = self.entries.get::<Stream<'_>>("Contents").into_iter();
        let by_reference = several.raw_iter().filter_map(|item| {
            self.frame
                .xref()
                .get::<Stream<'_>>(item.as_obj_ref()?.into())
        });
        let mut content = Vec::new();
        for decoded in streams
            .chain(by_reference)
            .filter_map(|stream| stream.decoded_data().ok())
        {
            content.reserve_exact(decoded.len() + 1);
            content.extend_from_slice(&decoded);
            content.push(b'\n');
        }
        content
    }
}

/// Where a dictionary is.
#[derive(PartialEq, Eq, Hash)]
enum Address {
    Object(ObjRef),
    /// Under this key of the dictionary whose text starts at this place in memory.
    Within(*const u8, &'static str),
}

#[derive(Default)]
pub(super) struct SharedLists<'a>(HashMap<Address, Dict<'a>>);

impl<'a> SharedLists<'a> {
    pub(super) fn source_of(
        &mut self,
        page: &Selected,
        selection: &'a Selection,
    ) -> PageSource<'a> {
        let frame = &selection.pdf.pages()[page.stand_in];
        let Some(leaf) = page.leaf else {
            return PageSource {
                frame,
                entries: frame.raw().clone(),
                resources: frame.resources().clone(),
            };
        };
        let mut object =
            |id: ObjRef| self.kept(Address::Object(id), || frame.xref().get(id.into()));
        let (entries, owner) = (object(leaf.page), object(leaf.owner_of_resources));
        let all = self.entry(&owner, "Resources");
        let resources = Resources {
            ext_g_states: self.entry(&all, "ExtGState"),
            fonts: self.entry(&all, "Font"),
            properties: self.entry(&all, "Properties"),
            color_spaces: self.entry(&all, "ColorSpace"),
            x_objects: self.entry(&all, "XObject"),
            patterns: self.entry(&all, "Pattern"),
            shadings: self.entry(&all, "Shading"),
        };
        PageSource {
            frame,
            entries,
            resources,
        }
    }

    fn entry(&mut self, owner: &Dict<'a>, key: &'static str) -> Dict<'a> {
        let address = owner
            .get_ref(key)
            .map_or(Address::Within(owner.data().as_ptr(), key), Address::Object);
        self.kept(address, || owner.get(key))
    }

    fn kept(&mut self, address: Address, parse: impl FnOnce() -> Option<Dict<'a>>) -> Dict<'a> {
        if let Some(known) = self.0.get(&address) {
            return known.clone();
        }
        let parsed = parse().unwrap_or_default();
        if parsed.data().len() >= SHORTEST_KEPT {
            if self.0.len() == MOST_KEPT {
                self.0.clear();
            }
            self.0.insert(address, parsed.clone());
        }
        parsed
    }
}
